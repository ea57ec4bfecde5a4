import { once } from 'node:events';
import { waitAskedBy } from '../../adapter-kit/http-failure.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import { codeOf, messageOf } from '../../core/errors.ts';

/**
 * Returns a function that repeats a read for as long as the server asks it to wait. A reconnect would
 * only use more requests. Each wait is a deadline of the runtime's, and ends with `signal`.
 */
export function createRateLimitRetry(
  context: Pick<AdapterContext, 'within' | 'logger'>,
  signal: AbortSignal,
): <T>(read: () => Promise<T>) => Promise<T> {
  let lastWarning: string | undefined;

  async function wait(waitMs: number): Promise<void> {
    signal.throwIfAborted();
    await context
      .within(waitMs, (deadline) => once(signal, 'abort', { signal: deadline }))
      .catch((error: unknown) => {
        if (codeOf(error) !== 'timeout') throw error;
      });
    signal.throwIfAborted();
  }

  return async (read) => {
    for (;;) {
      try {
        return await read();
      } catch (error) {
        const waitMs = waitAskedBy(error);
        if (waitMs === undefined) throw error;
        if (lastWarning !== messageOf(error)) {
          lastWarning = messageOf(error);
          context.logger.warn('ntfy is limiting requests, so catching up has to wait.', {
            error: lastWarning,
            waitMs,
          });
        }
        await wait(waitMs);
      }
    }
  };
}
