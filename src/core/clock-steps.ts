/** Detects jumps of the wall clock, so that a store can correct the dates of its waits and ages. */
import type { ClockStep, Timed } from './queue.ts';

/** A smaller difference is treated as rounding, or as a time service's gradual correction. */
export const MIN_CLOCK_STEP_MS = 250;

export interface ClockSteps {
  /** Checks for a clock step. Dates computed afterwards are on the corrected clock. */
  check(): void;
  /** Calls the store with the current time, and with the clock steps that it has not yet received. */
  call<T>(make: (time: Timed) => Promise<T>): Promise<T>;
  /** Calls `listener` with the size of each clock step. Returns a function that unsubscribes. */
  onStep(listener: (ms: number) => void): () => void;
}

export function createClockSteps(clock: { now(): number; monotonic(): number }): ClockSteps {
  const listeners = new Set<(ms: number) => void>();
  let unsent: ClockStep[] = [];
  let last: { wall: number; monotonic: number } | undefined;

  function check(): number {
    const [before, wall, monotonic] = [clock.monotonic(), clock.now(), clock.monotonic()];
    // A pause between the readings would look like a clock step.
    if (monotonic - before >= MIN_CLOCK_STEP_MS / 2) return check();
    const elapsedMs = last ? monotonic - last.monotonic : 0;
    const ms = last ? wall - last.wall - elapsedMs : 0;
    last = { wall, monotonic };
    if (Math.abs(ms) >= MIN_CLOCK_STEP_MS) {
      unsent = [...unsent, { ms, from: wall - elapsedMs, to: wall }];
      for (const listener of listeners) listener(ms);
    }
    return wall;
  }

  return {
    check,
    onStep(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    call(make) {
      const now = check();
      if (unsent.length === 0) return make({ now });
      const steps = unsent;
      return make({ now, steps }).then((result) => {
        unsent = unsent.filter((step) => !steps.includes(step));
        return result;
      });
    },
  };
}
