import { defineAdapter } from '../adapter-kit/define-adapter.ts';
import type { AdapterIngress, AdapterInstance } from '../core/adapter.ts';
import type { InboundMessage } from '../core/message.ts';
import type { OutboundPayload, SendContext, SendResult } from '../core/outbound.ts';
import { withoutUndefined } from '../core/plain-object.ts';
import { createMessageReceiptFromOutboundResults } from '../messages/receipt.ts';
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
export interface Chat {
  readonly replies: readonly TestReply[];
  /** The adapter for one process. Once the process is killed, nothing it sends arrives. */
  adapterFor(process: FakeProcess, client: unknown): AdapterInstance;
  /** Resolves at the commit. */
  deliver(message: InboundMessage): Promise<void>;
}

export function createChat(): Chat {
  const replies: TestReply[] = [];
  const byKey = new Map<string, TestReply>();
  let ingress: AdapterIngress;

  function post(context: SendContext, content: OutboundPayload): SendResult {
    const { to, text, threadId, replyToId, silent, idempotencyKey } = context;
    let reply = byKey.get(idempotencyKey);
    if (!reply) {
      const id = `reply-${byKey.size + 1}`;
      const members = { id, conversation: to, ...content, text, threadId, replyToId, silent };
      reply = withoutUndefined(members);
      byKey.set(idempotencyKey, reply);
      replies.push(reply);
    }
    const results = [{ messageId: reply.id }];
    return { receipt: createMessageReceiptFromOutboundResults({ results }) };
  }

  function edit(messageId: string, text: string): void {
    const reply = replies.find(({ id }) => id === messageId);
    if (!reply || reply.text === text) return;
    (reply.drafts ??= []).push(reply.text);
    reply.text = text;
  }

  function adapterFor(process: FakeProcess, client: unknown): AdapterInstance {
    const call = <T>(work: () => T): Promise<T> =>
      new Promise((resolve) => process.isAlive && resolve(work()));
    return defineAdapter({
      id: CHAT_ADDRESS.channel,
      capabilities: ['inbound', 'outbound'],
      create(context) {
        ({ ingress } = context);
        return {
          client,
          message: {
            id: CHAT_ADDRESS.channel,
            send: {
              text: (sent) => call(() => post(sent, {})),
              media: (sent) => call(() => post(sent, { mediaUrls: [sent.mediaUrl] })),
              payload: (sent) => call(() => post(sent, sent.payload)),
              poll: (sent) => call(() => post(sent, { poll: sent.poll })),
            },
            edit: ({ messageId, text }) => call(() => edit(messageId, text)),
            live: { capabilities: { draftPreview: true } },
            durableFinal: { idempotencyWindowMs: Number.MAX_SAFE_INTEGER },
          },
        };
      },
    })();
  }

  return { replies, adapterFor, deliver: (message) => ingress.admit(message) };
}
