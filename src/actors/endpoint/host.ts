/** What an endpoint needs from its platform. The defaults suit a browser; `node-host.ts` replaces them. */
import { systemClock, type Clock } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import type { MonotonicClock } from '../../core/monotonic.ts';
import type { containedView } from '../contained-view.ts';
import { inNewTask } from './new-task.ts';

interface Host {
  /** Calls back once input that is already waiting has had a chance to be read. */
  afterReads(callback: () => void): void;
  withMonotonic(clock: Clock): MonotonicClock;
  /** A browser needs none: it logs what a subscriber throws, and goes on. */
  containedView?: typeof containedView;
  /** The text of an error in the log. */
  describeError(error: unknown): string;
  /** Where the `online` event is fired: a window, or a worker's scope. */
  network: Partial<Pick<EventTarget, 'addEventListener' | 'removeEventListener'>>;
}

export const host: Host = {
  afterReads: inNewTask,
  withMonotonic: (clock) =>
    clock.monotonic
      ? (clock as MonotonicClock)
      : {
          now: () => clock.now(),
          monotonic: () => Math.floor(clock === systemClock ? performance.now() : clock.now()),
          setTimeout: (callback, delayMs) => clock.setTimeout(callback, delayMs),
          clearTimeout: (timer) => clock.clearTimeout(timer),
        },
  describeError: messageOf,
  network: globalThis as Host['network'],
};
