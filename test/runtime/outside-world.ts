/** Runtimes that share one store: the bot, other hosts, and a web process that never starts. */
import { join } from 'node:path';
import { createRuntime, defineAdapter, PermanentError } from 'hawser';
import { local } from 'hawser/adapters/local';
import { postgresStore } from 'hawser/postgres';
import { sqliteStore } from 'hawser/sqlite';
import { describe, onTestFinished } from 'vitest';
import { accepted, sendMethods } from '../../src/adapter-kit/outbound.ts';
import { silentLogger } from '../../src/core/logger.ts';
import { tempFolder } from '../support/folder.ts';
import { describeWithPostgres } from '../support/postgres.ts';

export const ROOM = { endpoint: 'chat~default', id: 'room' };
export const CART = { endpoint: 'local~default', id: 'cart' };
export const WAIT = { waitMs: 30_000 };

export function createWorld(newStore) {
  const posts: { to: string; text: string; threadId?: string }[] = [];
  const hooks: string[] = [];
  const send = sendMethods(async ({ to, text, threadId }) =>
    accepted([String(posts.push({ to, text, threadId }))]),
  );
  const chat = defineAdapter({
    id: 'chat',
    capabilities: ['inbound', 'outbound'],
    create() {
      hooks.push('create');
      return {
        message: { id: 'chat', send },
        start: () => void hooks.push('start'),
        stop: () => void hooks.push('stop'),
      };
    },
  });

  /** By default its state lists each event's `data`, and it replies with the event's name. */
  function runtime(options = {}) {
    const made = createRuntime({
      store: newStore(),
      adapters: [chat(), local()],
      logger: silentLogger,
      stopTimeoutMs: 1000,
      onEvent(event, turn) {
        if (event.kind !== 'app' && event.kind !== 'timer') return;
        if (event.name === 'doomed') throw new PermanentError('The card was declined.');
        turn.state = [...(turn.state ?? []), event.data ?? null];
        turn.reply(event.name);
      },
      ...options,
    });
    onTestFinished(() => made.stop());
    return made;
  }

  return {
    posts,
    hooks,
    chat,
    runtime,
    texts: () => posts.map(({ text }) => text),
    async start(options = {}) {
      const bot = runtime(options);
      await bot.start();
      return bot;
    },
  };
}

export function onSqlite() {
  const path = join(tempFolder(), 'bot.db');
  return { ...createWorld(() => sqliteStore({ path })), path };
}

export function onPostgres(server) {
  const place = server.fresh();
  return createWorld(() => postgresStore(place));
}

export function describeOnStores(
  title: string,
  suite: (newWorld: () => ReturnType<typeof createWorld>) => void,
) {
  describe(`${title} on SQLite`, () => suite(onSqlite));
  describeWithPostgres(`${title} on PostgreSQL`, (server) => suite(() => onPostgres(server)));
}
