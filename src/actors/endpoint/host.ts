/** What an endpoint needs of the place where it runs. These are a browser's ways, which `node-host.ts` replaces. */
import { systemClock, type Clock } from '../../core/clock.ts';
import type { MonotonicClock } from '../../core/monotonic.ts';
import { Attempt } from './attempt.ts';
import { inNewTask } from './new-task.ts';

interface Host {
  Attempt: typeof Attempt;
  /** Calls back once input that is already waiting has had a chance to be read. */
  afterReads(callback: () => void): void;
  withMonotonic(clock: Clock): MonotonicClock;
  /** Where the `online` event is fired: a window, or a worker's scope. */
  network: Partial<Pick<EventTarget, 'addEventListener' | 'removeEventListener'>>;
}

export const host: Host = {
  Attempt,
  afterReads: inNewTask,
  withMonotonic: (clock) => ({
    now: () => clock.now(),
    monotonic: () =>
      clock === systemClock ? Math.floor(performance.now()) : (clock.monotonic?.() ?? clock.now()),
    setTimeout: clock.setTimeout.bind(clock),
    clearTimeout: clock.clearTimeout.bind(clock),
  }),
  network: globalThis as Host['network'],
};
