/** Slack shows no typing for a bot. A thread can show a status instead, which a post there clears. */
import type { PlaceContext } from '../../core/outbound.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';

const METHOD = 'assistant.threads.setStatus';
const TIMEOUT_MS = 10_000;

export function createTyping(
  endpoint: SlackContext,
  client: SlackClient,
): (context: PlaceContext) => Promise<void> {
  /** By a turn's signal, its latest call. */
  const latest = new WeakMap<AbortSignal, Promise<unknown>>();

  return async ({ to, threadId, signal }) => {
    if (!threadId) return;
    signal?.throwIfAborted();
    const thread = { channel_id: to, thread_ts: threadId };
    const setStatus = (status: string): Promise<unknown> =>
      endpoint.within(TIMEOUT_MS, (ended) => client.call(METHOD, { ...thread, status }, ended));
    // The turn's end does not abort this call, which could then reach Slack after the one that clears.
    const shown = setStatus('is typing…');
    if (signal) {
      // If the turn posts nothing and this fails, Slack clears the status after two minutes.
      const clear = (): void =>
        void Promise.allSettled([latest.get(signal)])
          .then(() => setStatus(''))
          .catch(() => {});
      if (!latest.has(signal)) signal.addEventListener('abort', clear, { once: true });
      latest.set(signal, shown);
    }
    await shown;
  };
}
