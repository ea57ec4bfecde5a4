/**
 * The wall clock can be stepped, by an operator or a time service, while timers run true. So dates
 * are read from `now()`, and every span (a pace, a backoff, a timeout, an age) from `monotonic()`.
 */
import { clampDelay, systemClock, type Clock } from './clock.ts';

/** A clock that measures spans as well as telling the date. */
export type MonotonicClock = Required<Clock>;

/** Taken at import, to tell when a test has put fake timers in its place. */
const realSetTimeout = setTimeout;
/** How far two true clocks can disagree about one span, since each rounds. */
const ROUNDING_MS = 3;
/** A shorter span says nothing about how a clock runs. */
const TELLING_MS = 20;

let sharedSystemClock: MonotonicClock | undefined;

/**
 * Gives a clock a monotonic time, unless it has its own. Actors that compare times must share the result.
 *
 * The system clock's is `performance.now()`. Any other clock may be simulated, so its `now()` is
 * followed, except for a move that its timers contradict.
 */
export function withMonotonic(clock: Clock): MonotonicClock {
  if (clock.monotonic) return clock as MonotonicClock;
  // One for all, since a process may hold thousands of endpoints.
  return isSystem(clock) ? (sharedSystemClock ??= follow(clock)) : follow(clock);
}

function isSystem(clock: Clock): boolean {
  return clock === systemClock && setTimeout === realSetTimeout;
}

function follow(clock: Clock): MonotonicClock {
  /** The timers that have yet to fire, with their monotonic deadlines. */
  const deadlines = new Map<unknown, number>();
  let runs: 'unknown' | 'inRealTime' | 'simulated' = 'unknown';
  /** It has been seen to move as real time does, if only for a moment. */
  let hasTicked = false;
  let [time, lastWall, lastReal] = [0, clock.now(), performance.now()];

  /** No timer is overdue on a simulated clock, so a move past one is a step. */
  function passesTimer(spanMs: number): boolean {
    for (const deadline of deadlines.values()) if (time + spanMs > deadline) return true;
    return false;
  }

  /** How much time has passed, given how far the clock and real time have moved. */
  function judge(wallMs: number, realMs: number): number {
    const isTelling = realMs >= TELLING_MS;
    if (wallMs === 0) {
      if (isTelling) runs = 'simulated';
      return 0;
    }
    if (Math.abs(wallMs - realMs) <= ROUNDING_MS) {
      hasTicked = true;
      if (isTelling && runs === 'unknown') runs = 'inRealTime';
      return Math.max(0, wallMs);
    }
    if (runs !== 'inRealTime' && wallMs > 0 && !passesTimer(wallMs)) return wallMs;
    return hasTicked && runs !== 'simulated' ? realMs : 0;
  }

  function read(): number {
    const [wall, real] = [clock.now(), performance.now()];
    const realMs = Math.max(0, real - lastReal);
    // Fake timers that were left pending have gone with their test.
    if (deadlines.size > 0 && isSystem(clock)) deadlines.clear();
    time += isSystem(clock) ? realMs : judge(wall - lastWall, realMs);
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
        if (performance.now() < realDeadline - TELLING_MS) runs = 'simulated';
        // The timer is proof of the time, whatever a step has hidden since it was set.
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
