/** A chat that keeps history and delivers only while a bot is connected, and real runtimes on it. */
import { createRuntime, defineAdapter } from 'hawser';
import { postgresStore } from 'hawser/postgres';
import { sqliteStore } from 'hawser/sqlite';
import { describe, expect, onTestFinished } from 'vitest';
import { toLogger } from '../../src/core/logger.ts';
import { describeWithPostgres } from '../support/postgres.ts';

export const HOUR_MS = 3_600_000;

function createWorld(newStore) {
  const posted = [];
  let offsetMs = 0;
  let lastAt = 0;
  const clock = {
    now: () => Date.now() + offsetMs,
    monotonic: () => performance.now() + offsetMs,
    setTimeout: (callback: () => void, ms) => setTimeout(callback, ms),
    clearTimeout: (timer) => clearTimeout(timer),
  };

  async function read(request) {
    const { conversation, after, cursor = 0 } = request;
    world.reads.push(request);
    await world.beforeRead?.(request);
    const found = posted.filter(
      (each) =>
        each.conversation.id === conversation.id &&
        each.conversation.threadId === conversation.threadId &&
        each.timestamp >= after,
    );
    const end = Number(cursor) + world.pageSize;
    const page = {
      messages: found.slice(Number(cursor), end),
      next: end < found.length ? String(end) : undefined,
    };
    await world.afterRead?.(request);
    return page;
  }

  /** One host. It listens, as a webhook does, so that any number may admit at once. */
  async function startHost({ history = {}, endpoint = {}, ...options } = {}) {
    const chat = defineAdapter({
      id: 'chat',
      capabilities: ['inbound'],
      create(context) {
        host.ingress = context.ingress;
        context.ingress.scopeTo('bot');
        return {
          transport: { listens: true, connect: async () => ({}) },
          history: { maxAgeMs: HOUR_MS, paceMs: 0, read, ...history },
          ...endpoint,
        };
      },
    });
    const store = newStore();
    const host = {
      store,
      ingress: undefined,
      reload: () => host.runtime.reload({ adapters: [chat()] }),
      runtime: createRuntime({
        store,
        adapters: [chat()],
        clock,
        logger: toLogger((level, text) => level === 'warn' && world.warnings.push(text)),
        stopTimeoutMs: 0,
        onMessage: (message) => void world.heard.push(message),
        ...options,
      }),
    };
    host.runtime.events$.subscribe(({ type }) => world.reports.push(type));
    onTestFinished(() => host.runtime.stop());
    await host.runtime.start();
    return host;
  }

  const world = {
    clock,
    heard: [],
    reads: [],
    reports: [] as string[],
    warnings: [] as string[],
    pageSize: 2,
    host: undefined,
    beforeRead: undefined as ((request) => unknown) | undefined,
    afterRead: undefined as ((request) => unknown) | undefined,
    startHost,
    texts: (to?: string) =>
      world.heard.filter((each) => !to || each.conversation.id === to).map(({ text }) => text),
    gaps: () => world.reports.filter((type) => type === 'endpoint.gap').length,
    pass: (ms: number) => void (offsetMs += ms),
    /** Posts a message that the bot does not get. */
    miss(text: string, { to = 'room', threadId, ...rest } = {}) {
      lastAt = Math.max(lastAt + 1, clock.now());
      const message = { id: text, conversation: { id: to, threadId }, text, timestamp: lastAt };
      posted.push({ ...message, ...rest });
      return message;
    },
    /** Resolves once the message is stored. */
    say: (text: string, more?, host = world.host) => host.ingress.admit(world.miss(text, more)),
    reconnect: () => world.host.ingress.catchUp(),
    /** Stops any bot that runs, and starts another on the same store. */
    async start(options?) {
      await world.host?.runtime.stop();
      world.host = await startHost(options);
      await world.reconnect();
    },
    async idle() {
      const backlog = async () => (await world.host.store.accounts())[0]?.inbox.backlog ?? 0;
      await expect.poll(backlog).toBe(0);
    },
    /** Holds every read back until the returned function is called. */
    stall(when: 'beforeRead' | 'afterRead' = 'beforeRead') {
      let open!: () => void;
      const opened = new Promise<void>((resolve) => (open = resolve));
      world[when] = () => opened;
      return open;
    },
  };
  return world;
}

export type World = ReturnType<typeof createWorld>;

/** A store in memory that outlasts each bot. */
export function lastingStore() {
  const store = sqliteStore({ path: ':memory:' });
  onTestFinished(() => store.close());
  return { ...store, close: async () => {} };
}

export function onSqlite(): World {
  const store = lastingStore();
  return createWorld(() => store);
}

export function describeOnStores(
  title: string,
  suite: (create: () => World, isPostgres: boolean) => void,
) {
  describe(`${title} on SQLite`, () => suite(onSqlite, false));
  describeWithPostgres(`${title} on PostgreSQL`, (server) =>
    suite(() => {
      const place = server.fresh();
      return createWorld(() => postgresStore(place));
    }, true),
  );
}
