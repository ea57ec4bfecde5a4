import { clampDelay } from '../../core/clock.ts';
import { codeOf, type PlatformMessageRejectedError } from '../../core/errors.ts';
import { UnavailableError } from '../../messages/http-failure.ts';

export interface RateLimit {
  waitMs: number;
  scope: 'destination' | 'account';
}

/** What an adapter's error says. A platform can ask for a wait and still leave the outcome `unknown`. */
export type Refusal =
  | { kind: 'not_dispatched' | 'retryable' | 'markup' | 'refused'; limit?: undefined }
  | { kind: 'unknown'; limit?: RateLimit }
  | { kind: 'rate_limited'; limit: RateLimit };

/** A hint of zero, or one that is not a number, must not turn a rate limit into a tight loop. */
const LEAST_RATE_WAIT_MS = 10;
const DEFAULT_RATE_WAIT_MS = 1000;

function toWaitMs(retryAfterMs: number): number {
  return retryAfterMs >= 0
    ? Math.max(clampDelay(retryAfterMs), LEAST_RATE_WAIT_MS)
    : DEFAULT_RATE_WAIT_MS;
}

/** Goes by code, so that errors from another copy of this package are understood too. */
export function sortError(error: unknown): Refusal {
  const code = codeOf(error);
  if (code === 'platform_unavailable' && error instanceof UnavailableError)
    return { kind: 'unknown', limit: { waitMs: toWaitMs(error.retryAfterMs), scope: 'account' } };
  if (code === 'message_not_dispatched') return { kind: 'not_dispatched' };
  if (code !== 'message_rejected') return { kind: 'unknown' };
  const { retryable, retryAfterMs, scope, markup } = error as PlatformMessageRejectedError;
  if (!retryable) return { kind: markup ? 'markup' : 'refused' };
  if (retryAfterMs === undefined) return { kind: 'retryable' };
  return { kind: 'rate_limited', limit: { waitMs: toWaitMs(retryAfterMs), scope } };
}
