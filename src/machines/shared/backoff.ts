import { clampDelay } from '../../core/clock.ts';

/** The longest wait for a store that is failing. Work must resume within five seconds of its return. */
export const STORE_RETRY_MAX_MS = 4000;
/** The wait between tries of a queue's first call to the store. */
export const RECOVERY_RETRY_MS = 500;

/** The wait after `failures` earlier failures: `baseMs × multiplier^failures`, at most `maxMs`. */
export function backoff(failures: number, baseMs: number, maxMs: number, multiplier = 2): number {
  // Zero times an overflowed power would be NaN.
  const grown = baseMs === 0 ? 0 : baseMs * multiplier ** failures;
  return clampDelay(Math.min(grown, maxMs));
}
