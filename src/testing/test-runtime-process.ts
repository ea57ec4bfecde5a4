import type { NamingClock } from '../core/clock.ts';
import { withMonotonic } from '../core/monotonic.ts';
import type { Store } from '../core/store.ts';
import { createStoreClient } from '../stores/client.ts';
import type { Answer, Call, Engine } from '../stores/sqlite/engine.ts';

/** A runtime's clock and store, wrapped so that a test can cut both off at once. */
export interface FakeProcess {
  readonly clock: NamingClock;
  readonly store: Store;
  readonly isAlive: boolean;
  /** How many timers it has waiting. */
  readonly armed: number;
  /** As SIGKILL does: no timer fires, nothing more is written or answered, and the store is free. */
  kill(): void;
}

/** Wraps the commit of a batch of calls. It may wait, fail the calls or kill the process. */
export type AroundCommit = (
  calls: readonly Call[],
  commit: () => Answer[],
) => Answer[] | Promise<Answer[]>;

/** The rows in `engine`, and the time on `clock`, outlive the process. */
export function startProcess(
  engine: Engine,
  clock: NamingClock,
  around: AroundCommit,
): FakeProcess {
  const timers = new Set<unknown>();
  let isAlive = true;
  let last = Promise.resolve();

  const { store } = createStoreClient((listener) => ({
    post(calls) {
      last = last.then(async () => {
        if (!isAlive) return;
        const answers = await around(calls, () => (isAlive ? engine.run(calls) : []));
        if (isAlive) listener.answered(answers);
      });
    },
    async close() {
      await last;
      if (isAlive) engine.close();
    },
  }));

  return {
    store,
    clock: {
      now: () => clock.now(),
      monotonic: withMonotonic(clock).monotonic,
      setTimeout(callback, delayMs, name) {
        if (!isAlive) return {};
        const timer = clock.setTimeout(
          () => {
            timers.delete(timer);
            callback();
          },
          delayMs,
          name,
        );
        timers.add(timer);
        return timer;
      },
      clearTimeout(timer) {
        if (timers.delete(timer)) clock.clearTimeout(timer);
      },
    },
    get isAlive() {
      return isAlive;
    },
    get armed() {
      return timers.size;
    },
    kill() {
      if (!isAlive) return;
      isAlive = false;
      for (const timer of timers) clock.clearTimeout(timer);
      timers.clear();
      engine.close();
    },
  };
}
