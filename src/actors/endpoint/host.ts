/** What an endpoint needs of the place where it runs. These are a browser's ways, which `node-host.ts` replaces. */
import { systemClock, type Clock } from '../../core/clock.ts';
import type { MonotonicClock } from '../../core/monotonic.ts';

interface Host {
  /** Calls back once the promise callbacks now pending have run. */
  afterPromises(callback: () => void): void;
  /** Calls back once input that is already waiting has had a chance to be read. */
  afterReads(callback: () => void): void;
  withMonotonic(clock: Clock): MonotonicClock;
  /** Needed only where an abort listener that throws would end the program. */
  containListeners?(signal: AbortSignal, onError: (error: unknown) => void): void;
  /** Where the `online` event is fired: a window, or a worker's scope. */
  network: Partial<Pick<EventTarget, 'addEventListener' | 'removeEventListener'>>;
}

/** A hidden page may hold a timer back for a minute, but not a message. */
function inNewTask(callback: () => void): void {
  const { port1, port2 } = new MessageChannel();
  (port1 as unknown as { onmessage: () => void }).onmessage = () => {
    port1.close();
    callback();
  };
  port2.postMessage(0);
}

export const host: Host = {
  afterPromises: inNewTask,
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
