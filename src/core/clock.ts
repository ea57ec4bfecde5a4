/** The source of time and timers. Charts wait on it, so a test can replace it and step through. */
export interface Clock {
  /** The wall clock, in epoch milliseconds. It may be stepped either way. */
  now(): number;
  /**
   * Milliseconds from any origin, at the rate of the timers, and never stepped. Waits are measured
   * on it. Default: worked out from `now` and from when the timers fire.
   */
  monotonic?(): number;
  setTimeout(callback: () => void, delayMs: number): unknown;
  clearTimeout(timer: unknown): void;
}

/** Looks the globals up on each call, so fake timers installed after import are honoured. */
export const systemClock: Clock = {
  now: () => Date.now(),
  setTimeout: (callback, delayMs) => setTimeout(callback, delayMs),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
};

/** Calls back in the event loop's next turn. Taken at import, so that fake timers cannot hold it back. */
export const nextTurn: (callback: () => void) => unknown = setImmediate;

/** Node fires a longer timer after 1 ms. */
const MAX_DELAY_MS = 2_147_483_647;

/** Brings a delay into the range that timers honour. NaN, an unknown wait, becomes the longest. */
export function clampDelay(delayMs: number): number {
  return delayMs <= MAX_DELAY_MS ? Math.max(0, delayMs) : MAX_DELAY_MS;
}
