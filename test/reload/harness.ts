import { createRuntime, defineAdapter } from 'hawser';
import type { AdapterContext, AdapterEndpoint, RuntimeReport, RuntimeOptions } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { onTestFinished, vi } from 'vitest';
import { toLogger } from '../../src/core/logger.ts';

export function until(check: () => unknown) {
  return vi.waitFor(check, { timeout: 20_000, interval: 5 });
}

export function latch<T = void>() {
  let open!: (value: T) => void;
  const opened = new Promise<T>((resolve) => (open = resolve));
  return { open, opened };
}

/** A runtime on a store in memory, not yet started, with all that it says recorded. */
export function prepare(options: Partial<RuntimeOptions>) {
  const log: string[] = [];
  const heard: string[] = [];
  const events: RuntimeReport[] = [];
  const runtime = createRuntime({
    store: sqliteStore({ path: ':memory:' }),
    adapters: [],
    logger: toLogger((...record) => log.push(JSON.stringify(record))),
    onMessage: ({ text }) => void heard.push(text),
    ...options,
  });
  runtime.events$.subscribe((event) => events.push(event));
  onTestFinished(() => runtime.stop());
  return { runtime, log, heard, events };
}

export async function start(options: Partial<RuntimeOptions>) {
  const prepared = prepare(options);
  await prepared.runtime.start();
  return prepared;
}

type Extra = (context: AdapterContext) => AdapterEndpoint | Promise<AdapterEndpoint>;

/**
 * An adapter of hooks alone. `adapters('a1', 'b2')` configures the endpoint `a` at version 1 and `b`
 * at version 2, and `extras` adds to what those do. `calls` records each hook, such as `open a1`.
 */
export function hooked(extras: Record<string, AdapterEndpoint | Extra> = {}) {
  const calls: string[] = [];
  const contexts: Record<string, AdapterContext> = {};
  const adapter = defineAdapter({
    id: 'chat',
    capabilities: ['inbound', 'outbound'],
    async create(context) {
      const label = String(context.config.label);
      calls.push(`create ${label}`);
      contexts[label] = context;
      const given = extras[label] ?? {};
      const extra = typeof given === 'function' ? await given(context) : given;
      const record = <T>(call: string, then: () => T) => (calls.push(call), then());
      return {
        ...extra,
        start: (signal) => record(`start ${label}`, () => extra.start?.(signal)),
        open: () => record(`open ${label}`, () => extra.open?.()),
        close: () => record(`close ${label}`, () => extra.close?.()),
        stop: () => record(`stop ${label}`, () => extra.stop?.()),
        send: (request) =>
          record(`send ${label} ${request.payload.text}`, () => extra.send?.(request) ?? 'id'),
      };
    },
  });
  return {
    adapter,
    calls,
    contexts,
    adapters: (...labels: string[]) =>
      labels.length === 0
        ? []
        : [adapter({ endpoints: labels.map((label) => ({ name: label[0]!, label })) })],
    say: (label: string, text: string, cursor?: string) =>
      contexts[label]!.ingress.admit({ id: text, text, conversation: { id: 'room' } }, { cursor }),
  };
}

export const fail = (error: Error) => () => {
  throw error;
};
