import { clampDelay } from './clock.ts';

/** The wait after `failures` earlier failures: `baseMs × multiplier^failures`, at most `maxMs`. */
export function backoff(failures: number, baseMs: number, maxMs: number, multiplier = 2): number {
  // Zero times an overflowed power would be NaN.
  const grown = baseMs === 0 ? 0 : baseMs * multiplier ** failures;
  return clampDelay(Math.min(grown, maxMs));
}
