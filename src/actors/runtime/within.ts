import type { AdapterContext } from '../../core/adapter.ts';
import { clampDelay, type Clock } from '../../core/clock.ts';
import { HawserError } from '../../core/errors.ts';

/** An adapter's deadlines run on the runtime's clock, and end with the endpoint. */
export function createWithin(clock: Clock, ended: AbortSignal): AdapterContext['within'] {
  return async (timeoutMs, work) => {
    ended.throwIfAborted();
    const controller = new AbortController();
    const { signal } = controller;
    const end = (): void => controller.abort(ended.reason);
    const expire = (): void =>
      controller.abort(
        new HawserError(
          'timeout',
          `There was no answer within ${timeoutMs} ms.`,
          'Check the network and the server.',
        ),
      );
    const timer =
      timeoutMs === Infinity ? undefined : clock.setTimeout(expire, clampDelay(timeoutMs));
    ended.addEventListener('abort', end);
    try {
      return await new Promise((resolve, reject) => {
        signal.addEventListener('abort', () => reject(signal.reason));
        Promise.resolve(work(signal)).then(resolve, reject);
      });
    } finally {
      if (timer !== undefined) clock.clearTimeout(timer);
      ended.removeEventListener('abort', end);
    }
  };
}
