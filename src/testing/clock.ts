import { z } from 'zod';
import { clampDelay, type Clock } from '../core/clock.ts';
import { onNextLoopIteration } from '../core/event-loop.ts';
import { HawserError } from '../core/errors.ts';
import { OptionsError, parseOptions, strictOptions } from '../core/options.ts';

/** Timers that may fire without time moving before the clock calls it a loop. */
const MAX_TIMERS_AT_ONE_INSTANT = 100_000;
const MAX_TICKS = 100_000;

/** The options of `createSteppingClock`. */
export interface SteppingClockOptions {
  /** The time to start at, in epoch milliseconds. Default: midnight UTC on 1 January 2030. */
  now?: number | undefined;
}

/** A clock that moves only when told to. It also serves as the `clock` of an XState actor. */
export interface SteppingClock extends Clock {
  /** The timers' time, which `stepWall` does not change. */
  monotonic(): number;
  /** Sets `now()` forward by `ms`, or back if it is negative, as a time service might. No timer moves. */
  stepWall(ms: number): void;
  /** How many timers are waiting. */
  readonly armed: number;
  /** @internal When the next timer fires, on `monotonic()`. Infinity if none is armed. */
  readonly nextAt: number;
  /**
   * Moves time on by `ms`, firing timers in order of deadline, and those with equal deadlines in
   * the order they were set. Promises and `setImmediate` chains run out before each timer and
   * after the last, so a timer set along the way fires too. `advance(0)` only does that, and fires
   * what is due. Real I/O is not waited for.
   */
  advance(ms: number): Promise<void>;
  /** Moves to the earliest deadline and fires what is due then. False if no timer is armed. */
  next(): Promise<boolean>;
}

const schema = strictOptions({
  now: z.number('must be a number of epoch milliseconds').default(Date.UTC(2030, 0, 1)),
});

interface Timer {
  readonly deadline: number;
  readonly callback: () => void;
}

// Shared, because two separate waits would each see the other's immediate and never end.
let flushing: Promise<void> | undefined;

/** Resolves once every promise and `setImmediate` chain has run out. It does not wait for I/O. */
function flushTasks(): Promise<void> {
  return (flushing ??= new Promise((resolve, reject) => {
    let ticks = 0;
    const check = (): void => {
      const busy = process.getActiveResourcesInfo().includes('Immediate');
      if (busy && ++ticks < MAX_TICKS) return void onNextLoopIteration(check);
      flushing = undefined;
      if (!busy) return resolve();
      const problem = `Work was still being scheduled after ${MAX_TICKS} turns of the event loop.`;
      const remedy = 'Look for a setImmediate loop that never waits on the clock.';
      reject(new HawserError('never_settles', problem, remedy));
    };
    onNextLoopIteration(check);
  }));
}

export function checkSpan(ms: number): void {
  if (!Number.isFinite(ms) || ms < 0) {
    throw new OptionsError(
      `advance: ms must be a finite number, zero or more, but was ${ms}. To reach the next timer, call next().`,
    );
  }
}

/**
 * A clock that stands still until a test moves it.
 *
 * @example
 * const clock = createSteppingClock();
 * const actor = createActor(machine, { clock }).start();
 * await clock.advance(5_000);
 */
export function createSteppingClock(options: SteppingClockOptions = {}): SteppingClock {
  let { now } = parseOptions('createSteppingClock', schema, options);
  let wallOffset = 0;
  const live = new Set<unknown>();
  // Latest first, so that the next to fire is popped.
  const timers: Timer[] = [];
  let moving: Promise<unknown> = Promise.resolve();

  /** The index of the first timer due at or before `deadline`. */
  function position(deadline: number): number {
    let [low, high] = [0, timers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (timers[middle]!.deadline > deadline) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  async function fireUntil(end: number): Promise<void> {
    let atThisInstant = 0;
    for (let timer = timers.at(-1); timer && timer.deadline <= end; timer = timers.at(-1)) {
      atThisInstant = timer.deadline > now ? 0 : atThisInstant + 1;
      if (atThisInstant > MAX_TIMERS_AT_ONE_INSTANT) {
        throw new HawserError(
          'never_settles',
          `${MAX_TIMERS_AT_ONE_INSTANT} timers fired without time moving.`,
          'Look for a timer that sets itself again with no delay.',
        );
      }
      timers.pop();
      live.delete(timer);
      now = timer.deadline;
      timer.callback();
      await flushTasks();
    }
    now = end;
  }

  /** Moves run one at a time, so that time never runs backwards when two are asked for at once. */
  function move<T>(work: () => Promise<T>): Promise<T> {
    const moved = moving.then(flushTasks).then(work);
    moving = moved.catch(() => {});
    return moved;
  }

  return {
    now: () => now + wallOffset,
    monotonic: () => now,
    stepWall(ms) {
      if (!Number.isFinite(ms))
        throw new OptionsError(`stepWall: ms must be a finite number, but was ${ms}.`);
      wallOffset += ms;
    },
    setTimeout(callback, delayMs) {
      const timer = { deadline: now + clampDelay(delayMs), callback };
      timers.splice(position(timer.deadline), 0, timer);
      live.add(timer);
      return timer;
    },
    clearTimeout(handle) {
      if (!live.delete(handle)) return;
      const timer = handle as Timer;
      timers.splice(timers.indexOf(timer, position(timer.deadline)), 1);
    },
    get armed() {
      return timers.length;
    },
    get nextAt() {
      return timers.at(-1)?.deadline ?? Infinity;
    },
    async advance(ms) {
      checkSpan(ms);
      await move(() => fireUntil(now + ms));
    },
    next: () =>
      move(async () => {
        const timer = timers.at(-1);
        if (timer) await fireUntil(timer.deadline);
        return timer !== undefined;
      }),
  };
}
