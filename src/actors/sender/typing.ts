import { createActor } from 'xstate';
import { classifySendError, isPermanent } from '../../machines/retry/failed-send.ts';
import { typingChart } from '../../machines/typing.ts';
import type { Intent } from '../../messages/intent.ts';
import type { Outbox } from './outbox.ts';
import { placeContext } from './platform.ts';

/** The shortest pause after a temporary failure. */
const MIN_PAUSE_MS = 1000;

function pauseAfter(error: unknown): number {
  const failure = classifySendError(error);
  return isPermanent(failure) ? Infinity : Math.max(MIN_PAUSE_MS, failure.limit?.waitMs ?? 0);
}

export interface Typing {
  show(): void;
  hide(): void;
}

/**
 * Shows that one turn is writing, until it is hidden or `signal` fires. `show` may be called at any rate:
 * no call is made while one is in flight, during a rate limit, or once the platform has refused for good.
 */
export function createTyping(
  outbox: Outbox,
  id: string,
  place: Pick<Intent, 'to' | 'threadId' | 'conversation'>,
  signal: AbortSignal,
): Typing {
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

  function ask(): void {
    if (clock.monotonic() < closedUntil || !outbox.isOnline() || outbox.throttledMs() > 0) return;
    void outbox.observe(id, 'typing', call);
  }

  const actor = createActor(typingChart, { input: { ask }, clock }).start();
  const hide = (): void => actor.send({ type: 'hide' });
  signal.addEventListener('abort', hide);
  return {
    show() {
      if (!signal.aborted) actor.send({ type: 'show' });
    },
    hide,
  };
}
