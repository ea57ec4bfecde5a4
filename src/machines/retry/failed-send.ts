/** The retry rules for a failed send, which the send chart applies. */
import { clampDelay } from '../../core/clock.ts';
import { codeOf, memberOf } from '../../core/errors.ts';
import { backoff } from '../shared/backoff.ts';

export const DEFAULT_SEND_RETRY = { maxAttempts: 8, baseMs: 1000, maxMs: 600_000 };

export type SendRetry = typeof DEFAULT_SEND_RETRY;

export interface RateLimit {
  waitMs: number;
  scope: 'destination' | 'account';
}

/**
 * What an adapter's error means. After `markup`, a part gets one more try as plain text.
 * A platform can ask for a wait and still leave the outcome `unknown`.
 */
export type SendFailure =
  | { kind: 'not_dispatched' | 'retryable' | 'markup' | 'refused'; limit?: undefined }
  | { kind: 'unknown'; limit?: RateLimit }
  | { kind: 'rate_limited'; limit: RateLimit };

/** A hint of zero, or one that is not a number, must not turn a rate limit into a tight loop. */
const MIN_RATE_WAIT_MS = 10;
const DEFAULT_RATE_WAIT_MS = 1000;

function toWaitMs(retryAfterMs: unknown): number {
  return typeof retryAfterMs === 'number' && retryAfterMs >= 0
    ? Math.max(clampDelay(retryAfterMs), MIN_RATE_WAIT_MS)
    : DEFAULT_RATE_WAIT_MS;
}

/** Goes by the error's code, so that errors from another copy of this package are understood too. */
export function classifySendError(error: unknown): SendFailure {
  const code = codeOf(error);
  const retryAfterMs = memberOf(error, 'retryAfterMs');
  if (code === 'platform_unavailable')
    return { kind: 'unknown', limit: { waitMs: toWaitMs(retryAfterMs), scope: 'account' } };
  if (code === 'message_not_dispatched') return { kind: 'not_dispatched' };
  if (code !== 'message_rejected') return { kind: 'unknown' };
  if (!memberOf(error, 'retryable'))
    return { kind: memberOf(error, 'markup') ? 'markup' : 'refused' };
  if (retryAfterMs === undefined) return { kind: 'retryable' };
  const scope = memberOf(error, 'scope') === 'account' ? 'account' : 'destination';
  return { kind: 'rate_limited', limit: { waitMs: toWaitMs(retryAfterMs), scope } };
}

/** Sending the same content again cannot succeed. */
export function isPermanent({ kind }: SendFailure): boolean {
  return kind === 'refused' || kind === 'markup';
}

/** `attempts` includes the one that has just failed. */
export function hasAttemptsLeft({ maxAttempts }: SendRetry, attempts: number): boolean {
  return attempts < maxAttempts;
}

/** The attempt after the last may still ask the platform whether a part arrived, but sends nothing. */
export function isWithinBudget({ maxAttempts }: SendRetry, attempts: number): boolean {
  return attempts <= maxAttempts;
}

export function retryDelayMs({ baseMs, maxMs }: SendRetry, attempts: number): number {
  return backoff(attempts - 1, baseMs, maxMs);
}
