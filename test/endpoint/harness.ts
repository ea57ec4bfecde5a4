import { createEndpoint, type Dial, type EndpointOptions, type EndpointReport } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { onTestFinished } from 'vitest';
import { toLogger } from '../../src/core/logger.ts';

export function recordLogs() {
  const logs: { level: string; message: string; fields?: Record<string, unknown> }[] = [];
  const logger = toLogger((level, message, fields) => logs.push({ level, message, fields }));
  const at = (level: string) => logs.filter((l) => l.level === level).map((l) => l.message);
  return { logs, logger, at };
}

/** A `createEndpoint` that records what it says, and is stopped when the test ends. */
export function observed(options: Omit<EndpointOptions, 'name'>) {
  const { logs, logger, at } = recordLogs();
  const endpoint = createEndpoint({ name: 'feed', logger, random: () => 0, ...options });
  const data: unknown[] = [];
  const reports: EndpointReport[] = [];
  endpoint.messages$.subscribe((frame) => data.push(frame.data));
  endpoint.events$.subscribe((report) => reports.push(report));
  onTestFinished(() => endpoint.stop());
  const gaps = () => reports.filter(({ type }) => type === 'endpoint.gap').length;
  return { endpoint, data, reports, gaps, logs, at };
}

/** A transport whose connections the test plays the peer of. */
export function scriptedTransport() {
  const wires: (Dial & { sent: unknown[]; pings: number; paused: boolean })[] = [];
  const script: { connect?: (dial: Dial) => unknown } = {};
  const transport = {
    async connect(dial: Dial) {
      const wire = { ...dial, sent: [] as unknown[], pings: 0, paused: false };
      wires.push(wire);
      await script.connect?.(dial);
      return {
        send: async (data: unknown) => void wire.sent.push(data),
        ping: () => void (wire.pings += 1),
        pause: () => void (wire.paused = true),
        resume: () => void (wire.paused = false),
      };
    },
  };
  return { transport, wires, script };
}

/** An endpoint on a scripted transport and a stepping clock. */
export function scripted(options: Omit<EndpointOptions, 'name' | 'transport'> = {}) {
  const clock = createSteppingClock();
  const { transport, wires, script } = scriptedTransport();
  const seen = observed({ transport, clock, ...options });
  async function open() {
    await seen.endpoint.start();
    await clock.advance(0);
  }
  const waitMs = () => seen.endpoint.status.nextRetryAt! - clock.now();
  return { ...seen, clock, wires, script, open, waitMs };
}

export function deferred<T = void>() {
  let resolve!: (value: T) => void;
  let reject!: (reason: unknown) => void;
  const promise = new Promise<T>((yes, no) => ([resolve, reject] = [yes, no]));
  return { promise, resolve, reject };
}

export const never = () => new Promise<never>(() => {});

export function fail(error: unknown = new Error('refused')): never {
  throw error;
}

/** Lets real sockets be read until `fact` holds, on every turn of the event loop. */
export async function until(fact: () => unknown) {
  const deadline = Date.now() + 30_000;
  while (!fact()) {
    if (Date.now() > deadline) throw new Error(`Never came true: ${String(fact)}`);
    await new Promise(setImmediate);
  }
}
