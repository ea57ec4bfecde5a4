import { clampDelay } from '../../core/clock.ts';
import { codeOf, type PlatformMessageRejectedError } from '../../core/errors.ts';

export interface RateLimit {
  kind: 'rate_limited';
  waitMs: number;
  scope: 'destination' | 'account';
}

export type Refusal =
  { kind: 'not_dispatched' | 'retryable' | 'markup' | 'refused' | 'unknown' } | RateLimit;

/** A hint of zero, or one that is not a number, must not turn a rate limit into a tight loop. */
const LEAST_RATE_WAIT_MS = 10;
const DEFAULT_RATE_WAIT_MS = 1000;

/** Goes by code, so that errors from another copy of this package are understood too. */
export function sortError(error: unknown): Refusal {
  const code = codeOf(error);
  if (code === 'message_not_dispatched') return { kind: 'not_dispatched' };
  if (code !== 'message_rejected') return { kind: 'unknown' };
  const { retryable, retryAfterMs, scope, markup } = error as PlatformMessageRejectedError;
  if (!retryable) return { kind: markup ? 'markup' : 'refused' };
  if (retryAfterMs === undefined) return { kind: 'retryable' };
  const waitMs =
    retryAfterMs >= 0
      ? Math.max(clampDelay(retryAfterMs), LEAST_RATE_WAIT_MS)
      : DEFAULT_RATE_WAIT_MS;
  return { kind: 'rate_limited', waitMs, scope };
}
