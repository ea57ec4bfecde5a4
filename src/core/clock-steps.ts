/** Stored waits and ages are dates, so a store must be told when the wall clock has been stepped. */
import type { ClockStep, Timed } from './queue.ts';

/** A smaller difference is taken for rounding, or for a time service's gentle correction. */
export const LEAST_STEP_MS = 250;

export interface ClockSteps {
  /** Looks for a step. Dates that are worked out afterwards belong to the stepped clock. */
  check(): void;
  /** Makes a call to the store, with the time and with the steps that the store has yet to hear of. */
  call<T>(make: (time: Timed) => Promise<T>): Promise<T>;
  /** Calls `listener` with the size of each step that is found, and returns a function that unsubscribes. */
  onStep(listener: (ms: number) => void): () => void;
}

export function createClockSteps(clock: { now(): number; monotonic(): number }): ClockSteps {
  const listeners = new Set<(ms: number) => void>();
  let untold: ClockStep[] = [];
  let last: { wall: number; monotonic: number } | undefined;

  function check(): number {
    const [before, wall, monotonic] = [clock.monotonic(), clock.now(), clock.monotonic()];
    // A pause between the readings would look like a step.
    if (monotonic - before >= LEAST_STEP_MS / 2) return check();
    const elapsedMs = last ? monotonic - last.monotonic : 0;
    const ms = last ? wall - last.wall - elapsedMs : 0;
    last = { wall, monotonic };
    if (Math.abs(ms) >= LEAST_STEP_MS) {
      untold = [...untold, { ms, from: wall - elapsedMs, to: wall }];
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
      if (untold.length === 0) return make({ now });
      const steps = untold;
      return make({ now, steps }).then((result) => {
        untold = untold.filter((step) => !steps.includes(step));
        return result;
      });
    },
  };
}
