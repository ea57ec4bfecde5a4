/** The source of time and timers. Charts wait on it, so a test can replace it and control time. */
export interface Clock {
  /** The wall clock, in epoch milliseconds. It may be stepped either way. */
  now(): number;
  /**
   * Milliseconds from any origin, advancing with the timers and never jumping. Waits are measured
   * on it. Default: derived from `now` and from when the timers fire.
   */
  monotonic?(): number;
  setTimeout(callback: () => void, delayMs: number): unknown;
  clearTimeout(timer: unknown): void;
}

/** A clock that may be told which delayed event a chart's timer is for, such as `xstate.after.beat.presence.holding.resting`. */
export interface NamingClock extends Clock {
  setTimeout(callback: () => void, delayMs: number, name?: string): unknown;
}

/** Looks the globals up on each call, so fake timers installed after import are honoured. */
export const systemClock: Clock = {
  now: () => Date.now(),
  setTimeout: (callback, delayMs) => setTimeout(callback, delayMs),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
};

/** Node fires a longer timer after 1 ms. */
const MAX_DELAY_MS = 2_147_483_647;

/** Clamps a delay to the range that timers support. NaN, an unknown wait, becomes the longest. */
export function clampDelay(delayMs: number): number {
  return delayMs <= MAX_DELAY_MS ? Math.max(0, delayMs) : MAX_DELAY_MS;
}
