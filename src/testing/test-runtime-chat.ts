import { defineAdapter } from '../adapter-kit/define-adapter.ts';
import { accepted, sendMethods } from '../adapter-kit/outbound.ts';
import type { AdapterIngress, AdapterInstance } from '../core/adapter.ts';
import type { OutboundPayload, SendContext, SendResult } from '../core/outbound.ts';
import { withoutUndefined } from '../core/plain-object.ts';
import type { FakeProcess } from './test-runtime-process.ts';

/** A message that the bot has posted, with its latest text. */
export interface TestReply extends OutboundPayload {
  id: string;
  conversation: string;
  threadId?: string;
  text: string;
  silent?: boolean;
  /** What it said before each edit, oldest first. Only a streamed reply has any. */
  drafts?: string[];
}

export const CHAT_ADDRESS = { channel: 'test', accountId: 'default' };

/** The platform behind a test runtime. It outlives crashes, and drops a repeated idempotency key. */
export class Chat {
  readonly replies: TestReply[] = [];
  /** The way into the inbox of the latest process. */
  ingress!: AdapterIngress;
  readonly #byKey = new Map<string, TestReply>();

  /** The adapter for one process. Once the process is killed, nothing it sends arrives. */
  adapterFor(process: FakeProcess, client: unknown): AdapterInstance {
    const call = <T>(work: () => T): Promise<T> =>
      new Promise((resolve) => process.isAlive && resolve(work()));
    return defineAdapter({
      id: CHAT_ADDRESS.channel,
      capabilities: ['inbound', 'outbound'],
      create: ({ ingress }) => {
        this.ingress = ingress;
        return {
          client,
          message: {
            id: CHAT_ADDRESS.channel,
            send: {
              ...sendMethods((sent, payload) => call(() => this.#post(sent, payload))),
              poll: (sent) => call(() => this.#post(sent, { poll: sent.poll })),
            },
            edit: ({ messageId, text }) => call(() => this.#edit(messageId, text)),
            live: { capabilities: { draftPreview: true } },
            durableFinal: { idempotencyWindowMs: Number.MAX_SAFE_INTEGER },
          },
        };
      },
    })();
  }

  #post(context: SendContext, content: OutboundPayload): SendResult {
    const { to, text, threadId, replyToId, silent, idempotencyKey } = context;
    let reply = this.#byKey.get(idempotencyKey);
    if (!reply) {
      const id = `reply-${this.#byKey.size + 1}`;
      const members = { id, conversation: to, ...content, text, threadId, replyToId, silent };
      reply = withoutUndefined(members);
      this.#byKey.set(idempotencyKey, reply);
      this.replies.push(reply);
    }
    return accepted([reply.id]);
  }

  #edit(messageId: string, text: string): void {
    const reply = this.replies.find(({ id }) => id === messageId);
    if (!reply || reply.text === text) return;
    (reply.drafts ??= []).push(reply.text);
    reply.text = text;
  }
}
