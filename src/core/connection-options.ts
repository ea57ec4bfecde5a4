/** The options of a connection, as an application writes them, and their schema. */
import { z } from 'zod';
import { callable, nonNegative, port, positive, strictOptions } from './options.ts';
import type { ConnectionSettings, Transport } from './transport.ts';

/** How long to wait between attempts, and when to give up. */
export interface ReconnectOptions {
  /** Milliseconds before the first retry. Default 5,000. */
  initialIntervalMs?: number | undefined;
  /** How much each failed retry lengthens the wait. Default 2. */
  multiplier?: number | undefined;
  /** The longest wait, in milliseconds, before jitter. Default 60,000. */
  maxIntervalMs?: number | undefined;
  /** Up to this many random milliseconds are added to each wait. Default 250. */
  jitterMs?: number | undefined;
  /** Waits a random part of the interval, in place of adding `jitterMs`. Default `false`. */
  fullJitter?: boolean | undefined;
  /** Failed retries in a row before giving up. Default `Infinity`. */
  maxAttempts?: number | undefined;
  /** Retries a first attempt that failed for a passing reason. Default `false`. */
  retryFirstConnect?: boolean | undefined;
  /** The longest `Retry-After`, or SSE `retry`, that is honoured, in milliseconds. Default one hour; 0 is off. */
  maxRetryAfterMs?: number | undefined;
  /** How long an address that has worked is retried after an answer such as 404, in milliseconds. Default 10 minutes. */
  graceMs?: number | undefined;
  /** Milliseconds to wait after this many failed retries, in place of interval and jitter. */
  delay?: ((retries: number) => number) | undefined;
}

/** How a frozen peer is found out. */
export interface HeartbeatOptions {
  /** Milliseconds between beats. Default 30,000; 0 is off. */
  intervalMs?: number | undefined;
  /** Beats that may go unanswered before the connection is replaced. Default 2; 0 is off. */
  watchdogMisses?: number | undefined;
  /** What answers a beat: any `traffic` (default), or only an `explicit` call of `link.alive`. */
  life?: 'traffic' | 'explicit' | undefined;
}

/** Bounds on the frames that have arrived and are not yet accepted. None is dropped silently. */
export interface InboundOptions {
  /** Frames that `receive` may be working on at once. Default 1,024. */
  maxFrames?: number | undefined;
  /** Their total size; text counts one byte a character. Default 16 MiB. */
  maxBytes?: number | undefined;
  /** With the window full: `pause` (default), or read on and `disconnect` if the queue fills too. */
  whenFull?: 'pause' | 'disconnect' | undefined;
  /** Frames that may wait behind a full window. Default 65,536. */
  maxQueuedFrames?: number | undefined;
  /** Their total size. Default 64 MiB. */
  maxQueuedBytes?: number | undefined;
}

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

/** The schema of each connection setting, for a face to extend with its own options. */
export const connectionShape = {
  transport: port<Transport>('a transport, such as websocket({ url })', 'connect'),
  handshake: callable().optional(),
  intercept: callable().optional(),
  receive: callable().optional(),
  skip: callable().optional(),
  beat: callable().optional(),
  classify: callable().optional(),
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
} satisfies Record<keyof ConnectionSettings, z.ZodType>;
