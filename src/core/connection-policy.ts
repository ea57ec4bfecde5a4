/** The options of a connection as its chart reads them, and the arithmetic on them. */
import { z } from 'zod';
import { backoff } from './backoff.ts';
import { clampDelay } from './clock.ts';
import { connectionShape } from './connection-options.ts';
import { parseOptions } from './options.ts';
import type { ConnectionSettings, Polling } from './transport.ts';

const policySchema = z.object(connectionShape).omit({
  transport: true,
  handshake: true,
  intercept: true,
  receive: true,
  skip: true,
  beat: true,
  classify: true,
});

/** The limits and timings of a connection, with every default filled in. It holds no credential. */
export type ConnectionPolicy = z.output<typeof policySchema> & { polling?: Polling };

export function toPolicy(where: string, settings: Partial<ConnectionSettings>): ConnectionPolicy {
  const policy: ConnectionPolicy = parseOptions(where, policySchema, settings);
  const { listens, polling } = settings.transport ?? {};
  if (listens || polling) policy.heartbeat = { ...policy.heartbeat, intervalMs: 0 };
  if (!polling) return policy;
  // Connecting includes the first poll, which a server may hold like any other.
  const connectTimeoutMs =
    settings.connectTimeoutMs ?? Math.max(policy.connectTimeoutMs, polling.timeoutMs);
  return { ...policy, polling, connectTimeoutMs };
}

/** Whether a duration asks for a timer: zero and `Infinity` both mean never. */
export function isTimed(durationMs: number): boolean {
  return durationMs > 0 && durationMs < Infinity;
}

export function isWait(value: unknown): value is number {
  return typeof value === 'number' && value >= 0;
}

/** The wait after this many failed retries, given a random `draw` from 0 up to 1. */
export function retryWaitMs(
  policy: ConnectionPolicy['reconnect'],
  retries: number,
  draw: number,
): number {
  const waitMs = backoff(
    retries,
    policy.initialIntervalMs,
    policy.maxIntervalMs,
    policy.multiplier,
  );
  return clampDelay(
    policy.fullJitter
      ? Math.floor(draw * waitMs)
      : waitMs + Math.floor(draw * clampDelay(policy.jitterMs)),
  );
}
