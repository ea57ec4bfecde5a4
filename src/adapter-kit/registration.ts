import type { AdapterContext } from '../core/adapter.ts';
import { messageOf } from '../core/errors.ts';

const DEADLINE_MS = 30_000;

/**
 * Returns a function to call at each login, which registers the bot's commands without making the
 * connection wait. It does nothing while `register` is running, or once that has succeeded.
 */
export function registerOnce(
  context: AdapterContext,
  register: (signal: AbortSignal) => Promise<unknown>,
): () => void {
  let registration: Promise<unknown> | undefined;
  return () => {
    registration ??= context.within(DEADLINE_MS, register).catch((error: unknown) => {
      registration = undefined;
      if (context.signal.aborted) return;
      context.logger.warn(
        'The commands could not be registered. The next connection tries again.',
        {
          error: messageOf(error),
        },
      );
    });
  };
}
