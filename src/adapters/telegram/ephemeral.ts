/** A bot that is no administrator may send an ephemeral message only in answer to a recent one, or to a press. */
import type { InboundMessage } from '../../core/message.ts';
import { parseEphemeralId, type EphemeralId } from './message-id.ts';

/** An entry is useful for 15 seconds, in which Telegram lets a bot send far fewer answers than this. */
const MAX_THREADS = 10_000;

/** The latest ephemeral message or press of each thread. */
export class EphemeralPrompts {
  readonly #byThread = new Map<string, EphemeralId>();

  record({ id, conversation }: InboundMessage): void {
    const prompt = parseEphemeralId(id);
    if (!prompt) return;
    const key = `${conversation.id}/${conversation.threadId}`;
    this.#byThread.delete(key);
    this.#byThread.set(key, prompt);
    if (this.#byThread.size > MAX_THREADS)
      this.#byThread.delete(this.#byThread.keys().next().value!);
  }

  latest(chat: string, threadId: string | undefined): EphemeralId | undefined {
    return this.#byThread.get(`${chat}/${threadId}`);
  }
}
