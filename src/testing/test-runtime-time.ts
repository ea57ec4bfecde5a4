/**
 * Moves a test runtime's clock. A runtime sweeps, prunes and posts its status on a schedule, which
 * would make millions of ticks in a year. Each is safe to run late, so those with nothing to do
 * are put off until the end of the move.
 */
import type { NamingClock } from '../core/clock.ts';
import { createSteppingClock, checkSpan, type SteppingClock } from './clock.ts';

const ROUTINE = /^xstate\.after\.\w+\.(upkeep|presence)\./;
/** While rows are unfinished, routine ticks keep their times for this long after any other timer. It outlasts a lease. */
const ON_TIME_MS = 60_000;

export interface TimeHost {
  /** Resolves when the bot has done what it can at this instant. */
  settle(): Promise<void>;
  hasBacklog(): boolean;
}

export class TestTime {
  /** The test's own. */
  readonly clock: SteppingClock = createSteppingClock();
  /** The same, for the runtime. */
  readonly runtimeClock: NamingClock;
  readonly #host: TimeHost;
  /** The runtime's timers that are on the clock. */
  readonly #armed = new Set<unknown>();
  readonly #putOff = new Map<unknown, () => void>();
  #lastMove: Promise<unknown> = Promise.resolve();
  #isMoving = false;
  #lastWorkAt = 0;

  constructor(host: TimeHost) {
    const { clock } = this;
    this.#host = host;
    this.runtimeClock = {
      now: () => clock.now(),
      monotonic: () => clock.monotonic(),
      setTimeout: (callback, delayMs, name = '') => {
        const timer = clock.setTimeout(() => {
          this.#armed.delete(timer);
          if (!ROUTINE.test(name)) this.#lastWorkAt = clock.monotonic();
          else if (this.#mayPutOff()) return void this.#putOff.set(timer, callback);
          callback();
        }, delayMs);
        this.#armed.add(timer);
        return timer;
      },
      clearTimeout: (timer) => {
        this.#armed.delete(timer);
        this.#putOff.delete(timer);
        clock.clearTimeout(timer);
      },
    };
  }

  /** The test or a handler has a timer on the clock, and so may be waiting for it to move. */
  get hasOwnTimers(): boolean {
    return this.clock.armed > this.#armed.size;
  }

  /** Moves on by `ms`, or until `isDone`, and settles the bot at each timer. Moves run one at a time. */
  async move(ms: number, isDone: () => boolean = () => false): Promise<void> {
    checkSpan(ms);
    const moved = this.#lastMove.then(() => this.#move(ms, isDone));
    this.#lastMove = moved.catch(() => {});
    await moved;
  }

  async #move(ms: number, isDone: () => boolean): Promise<void> {
    const { clock } = this;
    const end = clock.monotonic() + ms;
    this.#lastWorkAt = clock.monotonic();
    this.#isMoving = true;
    try {
      await this.#host.settle();
      while (!isDone() && clock.nextAt <= end) {
        await clock.next();
        await this.#host.settle();
        if (!this.#mayPutOff()) await this.#catchUp();
      }
      if (!isDone()) await clock.advance(Math.max(0, end - clock.monotonic()));
    } finally {
      this.#isMoving = false;
      await this.#catchUp();
    }
  }

  #mayPutOff(): boolean {
    const isQuiet = this.clock.monotonic() - this.#lastWorkAt > ON_TIME_MS;
    return this.#isMoving && (isQuiet || !this.#host.hasBacklog());
  }

  async #catchUp(): Promise<void> {
    if (this.#putOff.size === 0) return;
    for (const [timer, callback] of this.#putOff) {
      this.#putOff.delete(timer);
      callback();
    }
    await this.#host.settle();
  }
}
