/** The options of a connection as its chart reads them: their rules, defaults and backoff. */
import { clampDelay } from '../../core/clock.ts';
import { OptionsError } from '../../core/option-errors.ts';
import { check, flag, hook, nonNegative, object, oneOf, optional } from '../../core/rules.ts';
import { port, positive, rule, type Checked, type Rule } from '../../core/rules.ts';
import type { ConnectionSettings, Polling, Transport } from '../../core/transport.ts';
import { backoff } from '../shared/backoff.ts';

const MIB = 1024 * 1024;

const reconnectOptions = object({
  initialIntervalMs: optional(nonNegative, 5000),
  multiplier: optional(nonNegative, 2),
  maxIntervalMs: optional(nonNegative, 60_000),
  jitterMs: optional(nonNegative, 250),
  fullJitter: optional(flag, false),
  maxAttempts: optional(nonNegative, Infinity),
  retryFirstConnect: optional(flag, false),
  maxRetryAfterMs: optional(nonNegative, 3_600_000),
  graceMs: optional(nonNegative, 600_000),
  delay: hook as Rule<((retries: number) => number) | undefined>,
});

const reconnect: typeof reconnectOptions = (value = true, refuse) =>
  reconnectOptions(
    typeof value === 'boolean' ? { maxAttempts: value ? Infinity : 0 } : value,
    refuse,
  );

/** A negative interval is off, like zero. */
const interval = rule<number>(
  'a number',
  (value) => typeof value === 'number' && value > -Infinity,
);

const policyShape = {
  reconnect,
  heartbeat: optional(
    object({
      intervalMs: optional(interval, 30_000),
      watchdogMisses: optional(nonNegative, 2),
      life: optional(oneOf('traffic', 'explicit'), 'traffic'),
    }),
    {},
  ),
  inbound: optional(
    object({
      maxFrames: optional(positive, 1024),
      maxBytes: optional(positive, 16 * MIB),
      whenFull: optional(oneOf('pause', 'disconnect'), 'pause'),
      maxQueuedFrames: optional(positive, 65_536),
      maxQueuedBytes: optional(positive, 64 * MIB),
    }),
    {},
  ),
  connectTimeoutMs: optional(nonNegative, 20_000),
  minUptimeMs: optional(nonNegative, 5000),
  dataTimeoutMs: optional(nonNegative, 0),
  drainTimeoutMs: optional(positive, 30_000),
  catchesUp: optional(flag, false),
};
const policyOptions = object(policyShape, 'ignored');

/** The rule for each connection setting, for each entry point to extend with its own options. */
export const connectionShape = {
  transport: port<Transport>('a transport, such as websocket({ url })', 'connect'),
  handshake: hook,
  intercept: hook,
  receive: hook,
  skip: hook,
  beat: hook,
  classify: hook,
  ...policyShape,
} satisfies Record<keyof ConnectionSettings, Rule<unknown>>;

export const CONNECTION_SETTINGS = /* @__PURE__ */ Object.keys(
  connectionShape,
) as (keyof ConnectionSettings)[];

/** The limits and timings of a connection, with every default filled in. It holds no credential. */
export type ConnectionPolicy = Checked<typeof policyShape> & { polling?: Polling };

export function toPolicy(where: string, settings: Partial<ConnectionSettings>): ConnectionPolicy {
  const policy: ConnectionPolicy = check(where, policyOptions, settings);
  const { listens, polling, isBrowserSocket } = settings.transport ?? {};
  if (isBrowserSocket && settings.inbound?.whenFull === 'pause') {
    throw new OptionsError(
      `${where}: inbound.whenFull: a browser cannot pause a WebSocket. Use "disconnect".`,
    );
  }
  // With no ping and no beat, a quiet peer would look frozen, so the watchdog must be asked for.
  const isUnwatched = isBrowserSocket && !settings.beat && !settings.heartbeat;
  if (listens || polling || isUnwatched) policy.heartbeat = { ...policy.heartbeat, intervalMs: 0 };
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
