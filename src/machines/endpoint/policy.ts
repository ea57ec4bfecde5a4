/** The options of a connection as its chart reads them: their schema, defaults and backoff. */
import { z } from 'zod';
import { clampDelay } from '../../core/clock.ts';
import {
  callable,
  nonNegative,
  parseOptions,
  port,
  positive,
  strictOptions,
} from '../../core/options.ts';
import type { ConnectionSettings, Polling, Transport } from '../../core/transport.ts';
import { backoff } from '../shared/backoff.ts';

const MIB = 1024 * 1024;

const reconnectOptions = strictOptions({
  initialIntervalMs: nonNegative.default(5000),
  multiplier: nonNegative.default(2),
  maxIntervalMs: nonNegative.default(60_000),
  jitterMs: nonNegative.default(250),
  fullJitter: z.boolean().default(false),
  maxAttempts: nonNegative.default(Infinity),
  retryFirstConnect: z.boolean().default(false),
  maxRetryAfterMs: nonNegative.default(3_600_000),
  graceMs: nonNegative.default(600_000),
  delay: callable<(retries: number) => number>().optional(),
});

const policyShape = {
  reconnect: z.preprocess(
    (value = true) => (typeof value === 'boolean' ? { maxAttempts: value ? Infinity : 0 } : value),
    reconnectOptions,
  ),
  heartbeat: strictOptions({
    intervalMs: z.union([z.number(), nonNegative], 'must be a number').default(30_000),
    watchdogMisses: nonNegative.default(2),
    life: z.enum(['traffic', 'explicit']).default('traffic'),
  }).prefault({}),
  inbound: strictOptions({
    maxFrames: positive.default(1024),
    maxBytes: positive.default(16 * MIB),
    whenFull: z.enum(['pause', 'disconnect']).default('pause'),
    maxQueuedFrames: positive.default(65_536),
    maxQueuedBytes: positive.default(64 * MIB),
  }).prefault({}),
  connectTimeoutMs: nonNegative.default(20_000),
  minUptimeMs: nonNegative.default(5000),
  dataTimeoutMs: nonNegative.default(0),
  drainTimeoutMs: positive.default(30_000),
  catchesUp: z.boolean().default(false),
};
const policySchema = z.object(policyShape);

/** The schema of each connection setting, for each entry point to extend with its own options. */
export const connectionShape = {
  transport: port<Transport>('a transport, such as websocket({ url })', 'connect'),
  handshake: callable().optional(),
  intercept: callable().optional(),
  receive: callable().optional(),
  skip: callable().optional(),
  beat: callable().optional(),
  classify: callable().optional(),
  ...policyShape,
} satisfies Record<keyof ConnectionSettings, z.ZodType>;

export const CONNECTION_SETTINGS = Object.keys(connectionShape) as (keyof ConnectionSettings)[];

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
