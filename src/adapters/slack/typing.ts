/** Slack shows no typing for a bot. A thread can show a status instead, which a post there clears. */
import type { PlaceContext } from '../../core/outbound.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';

const METHOD = 'assistant.threads.setStatus';
const CLEAR_TIMEOUT_MS = 10_000;

export function createTyping(
  endpoint: SlackContext,
  client: SlackClient,
): (context: PlaceContext) => Promise<void> {
  const watched = new WeakSet<AbortSignal>();

  return async ({ to, threadId, signal }) => {
    if (!threadId) return;
    const thread = { channel_id: to, thread_ts: threadId };
    // If the turn posts nothing and this fails, Slack clears the status after two minutes.
    const clear = (): void =>
      void endpoint
        .within(CLEAR_TIMEOUT_MS, (ended) => client.call(METHOD, { ...thread, status: '' }, ended))
        .catch(() => {});
    if (signal && !watched.has(signal)) {
      watched.add(signal);
      signal.addEventListener('abort', clear, { once: true });
    }
    await client.call(METHOD, { ...thread, status: 'is typing…' }, signal);
  };
}
