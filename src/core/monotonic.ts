/**
 * An operator or a time service can step the wall clock, while timers are unaffected. So dates are
 * read from `now()`, and every duration (a pace, a backoff, a timeout, an age) from `monotonic()`.
 */
import { clampDelay, systemClock, type Clock } from './clock.ts';

/** A clock that measures durations as well as dates. */
export type MonotonicClock = Required<Clock>;

/** Captured at import, to detect when a test has installed fake timers. */
const realSetTimeout = setTimeout;
/** How far two correct clocks can disagree about a duration, because each rounds. */
const ROUNDING_MS = 3;
/** A shorter interval cannot show whether a clock is real or simulated. */
const MIN_SAMPLE_MS = 20;

let sharedSystemClock: MonotonicClock | undefined;

/**
 * Adds `monotonic` to a clock that lacks it. Actors that compare times must share the result.
 *
 * The system clock uses `performance.now()`. Any other clock may be simulated, so the result
 * follows its `now()`, except for a jump that its timers show to be a clock step.
 */
export function withMonotonic(clock: Clock): MonotonicClock {
  if (clock.monotonic) return clock as MonotonicClock;
  // Shared, since a process may hold thousands of endpoints.
  return isSystem(clock) ? (sharedSystemClock ??= deriveMonotonic(clock)) : deriveMonotonic(clock);
}

function isSystem(clock: Clock): boolean {
  return clock === systemClock && setTimeout === realSetTimeout;
}

function deriveMonotonic(clock: Clock): MonotonicClock {
  /** The timers that have yet to fire, with their monotonic deadlines. */
  const deadlines = new Map<unknown, number>();
  let kind: 'unknown' | 'realTime' | 'simulated' = 'unknown';
  /** The clock has advanced at the rate of real time at least once. */
  let hasMatchedRealTime = false;
  let [time, lastWall, lastReal] = [0, clock.now(), performance.now()];

  /** A simulated clock fires its timers on time, so a jump past a pending one is a clock step. */
  function skipsTimer(spanMs: number): boolean {
    for (const deadline of deadlines.values()) if (time + spanMs > deadline) return true;
    return false;
  }

  /** How much time has passed, given how far the clock and real time have moved. */
  function elapsedMs(wallMs: number, realMs: number): number {
    const isLongEnough = realMs >= MIN_SAMPLE_MS;
    if (wallMs === 0) {
      if (isLongEnough) kind = 'simulated';
      return 0;
    }
    if (Math.abs(wallMs - realMs) <= ROUNDING_MS) {
      hasMatchedRealTime = true;
      if (isLongEnough && kind === 'unknown') kind = 'realTime';
      return Math.max(0, wallMs);
    }
    if (kind !== 'realTime' && wallMs > 0 && !skipsTimer(wallMs)) return wallMs;
    return hasMatchedRealTime && kind !== 'simulated' ? realMs : 0;
  }

  function read(): number {
    const [wall, real] = [clock.now(), performance.now()];
    const realMs = Math.max(0, real - lastReal);
    // Real timers are back, so any fake timers that a test left pending will never fire.
    if (deadlines.size > 0 && isSystem(clock)) deadlines.clear();
    time += isSystem(clock) ? realMs : elapsedMs(wall - lastWall, realMs);
    [lastWall, lastReal] = [wall, real];
    return time;
  }

  return {
    now: () => clock.now(),
    monotonic: () => Math.floor(read()),
    setTimeout(callback, delayMs) {
      if (isSystem(clock)) return clock.setTimeout(callback, delayMs);
      const deadline = read() + clampDelay(delayMs);
      const realDeadline = lastReal + clampDelay(delayMs);
      const timer = clock.setTimeout(() => {
        if (performance.now() < realDeadline - MIN_SAMPLE_MS) kind = 'simulated';
        // The timer fired, so its deadline has passed, even if a clock step hid that.
        time = Math.max(read(), deadline);
        deadlines.delete(timer);
        callback();
      }, delayMs);
      deadlines.set(timer, deadline);
      return timer;
    },
    clearTimeout(timer) {
      deadlines.delete(timer);
      clock.clearTimeout(timer);
    },
  };
}
