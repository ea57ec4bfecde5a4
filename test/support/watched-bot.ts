import { inspect } from 'node:util';
import { createRuntime, type AdapterEndpoint, type AdapterInstance, type Message } from 'hawser';
import type { MessageHandler, RuntimeReport, RuntimeOptions, Store } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { onTestFinished } from 'vitest';
import { toLogger } from '../../src/core/logger.ts';

/** A running bot with a record of all that it let out, and a hand on its inbox's writes. */
export async function startWatchedBot(
  adapter: AdapterInstance,
  handler: MessageHandler = () => {},
  options: Partial<RuntimeOptions> = {},
) {
  const heard: Message[] = [];
  const events: RuntimeReport[] = [];
  const log: string[] = [];
  /** `before` runs ahead of each append to an inbox, and can delay it or make it fail. */
  const appends: { before?: () => unknown } = {};
  const real = sqliteStore({ path: ':memory:' });
  const queue: Store['queue'] = (address) => {
    const opened = real.queue(address);
    if (address.direction === 'out') return opened;
    return { ...opened, append: async (rows) => (await appends.before?.(), opened.append(rows)) };
  };
  const runtime = createRuntime({
    store: { ...real, queue },
    adapters: [adapter],
    logger: toLogger((...record) => log.push(JSON.stringify(record))),
    sending: { baseMs: 10 },
    onMessage: (message, turn) => (heard.push(message), handler(message, turn)),
    ...options,
  });
  runtime.events$.subscribe((event) => events.push(event));
  onTestFinished(() => runtime.stop());
  await runtime.start();
  return {
    runtime,
    heard,
    log,
    appends,
    texts: () => heard.map(({ text }) => text),
    status: () => runtime.status().endpoints[0],
    reports: (type: RuntimeReport['type']) =>
      events.filter((event) => event.type === type).map(Object),
    output: () =>
      inspect([log, events, heard, runtime.status()], { depth: null, maxArrayLength: null }),
  };
}

/** An adapter's endpoint with no runtime around it, for calling its ports directly. */
export async function createUnstarted(
  adapter: AdapterInstance,
): Promise<Required<AdapterEndpoint>> {
  const logger = toLogger(() => {});
  const [plan] = await adapter.plan(logger);
  const { signal } = new AbortController();
  const context = {
    ...plan,
    signal,
    logger,
    now: Date.now,
    monotonic: () => performance.now(),
    ingress: { scopeTo() {} },
  };
  return plan.create(context as never) as never;
}
