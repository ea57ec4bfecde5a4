import { classifySendError, isPermanent } from '../../machines/retry/failed-send.ts';
import type { Intent } from '../../messages/intent.ts';
import type { Outbox } from './outbox.ts';
import { placeContext } from './platform.ts';

/** The shortest pause after a temporary failure. */
const MIN_PAUSE_MS = 1000;

function pauseAfter(error: unknown): number {
  const failure = classifySendError(error);
  return isPermanent(failure) ? Infinity : Math.max(MIN_PAUSE_MS, failure.limit?.waitMs ?? 0);
}

/**
 * Shows that one turn is writing. The returned function may be called at any rate: it does nothing
 * while a call is in flight, during a rate limit, or once the platform has refused for good.
 */
export function createTyping(
  outbox: Outbox,
  id: string,
  place: Pick<Intent, 'to' | 'threadId' | 'conversation'>,
  signal: AbortSignal,
): () => void {
  const { platform, clock } = outbox;
  let closedUntil = -Infinity;

  async function call(): Promise<void> {
    closedUntil = Infinity;
    try {
      await platform.adapter.actions?.typing?.({ ...placeContext(platform, place), signal });
      closedUntil = -Infinity;
    } catch (error) {
      // A call that ended with its turn is not a failure.
      if (signal.aborted) return;
      closedUntil = clock.monotonic() + pauseAfter(error);
      throw error;
    }
  }

  return () => {
    if (clock.monotonic() < closedUntil || !outbox.isOnline() || outbox.throttledMs() > 0) return;
    void outbox.observe(id, 'typing', call);
  };
}
