import { createRuntime, type Message, type RuntimeReport, type RuntimeOptions } from 'hawser';
import { onebot, type OneBotClient } from 'hawser/adapters/onebot';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished } from 'vitest';
import type { AdapterEndpoint, AdapterInstance } from '../../src/core/adapter.ts';
import { toLogger } from '../../src/core/logger.ts';
import { startOneBot } from '../support/onebot-server.ts';

export const RKEY_URL = 'https://media.example/download?appid=1407&fileid=Eh_Q&rkey=CAQSecret-1';

/** Real time that a test can move ahead. A timer can be fired early. */
function steerableClock() {
  const timers = new Map<unknown, { delayMs: number; fire(): void }>();
  const clock = {
    aheadMs: 0,
    now: () => Date.now() + clock.aheadMs,
    setTimeout(callback: () => void, delayMs: number) {
      const fire = () => (clock.clearTimeout(timer), callback());
      const timer = setTimeout(fire, delayMs);
      timers.set(timer, { delayMs, fire });
      return timer;
    },
    clearTimeout(timer: unknown) {
      clearTimeout(timer as NodeJS.Timeout);
      timers.delete(timer);
    },
    /** Fires the newest timer of this length, once there is one. */
    async fire(delayMs: number) {
      const find = () => [...timers.values()].findLast((timer) => timer.delayMs === delayMs);
      await expect.poll(find).toBeDefined();
      find()!.fire();
    },
  };
  return clock;
}

interface Options extends Partial<RuntimeOptions> {
  server?: Parameters<typeof startOneBot>[0];
  config?: object;
  prepare?(this: void, server: Awaited<ReturnType<typeof startOneBot>>): void;
}

/** A runtime with one OneBot endpoint, and its server. */
export async function startQq({ server: flavour, config, prepare, ...options }: Options = {}) {
  const server = await startOneBot(flavour);
  prepare?.(server);
  const heard: Message[] = [];
  const log: string[] = [];
  const events: RuntimeReport[] = [];
  const clock = steerableClock();
  const instance = onebot({ ...server.config, ...config });
  let endpoint!: AdapterEndpoint;
  const watched: AdapterInstance = {
    ...instance,
    plan: async (logger) =>
      (await instance.plan(logger)).map((plan) => ({
        ...plan,
        create: async (context) => (endpoint = await plan.create(context)),
      })),
  };
  const runtime = createRuntime({
    store: sqliteStore({ path: ':memory:' }),
    adapters: [watched],
    clock,
    logger: toLogger((...record) => log.push(JSON.stringify(record))),
    ...options,
    onMessage(message, turn) {
      heard.push(message);
      return options.onMessage?.(message, turn);
    },
  });
  runtime.events$.subscribe((event) => events.push(event));
  onTestFinished(() => runtime.stop());
  await runtime.start();

  const status = () => runtime.status().endpoints[0]!;
  return {
    server,
    runtime,
    endpoint,
    client: endpoint.client as OneBotClient,
    clock,
    heard,
    log,
    status,
    texts: () => heard.map(({ text }) => text),
    reports: (type: RuntimeReport['type']) => events.filter((event) => event.type === type),
    /** Waits for this many messages, and gives the last. */
    hear: async (count = 1) => {
      await expect.poll(() => heard.length).toBeGreaterThanOrEqual(count);
      return heard[count - 1]!;
    },
    reconnect: async () => {
      const before = server.peers.length;
      server.cut();
      await expect.poll(() => server.peers.length > before && status().state).toBe('open');
    },
  };
}
