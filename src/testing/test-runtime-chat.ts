import type { Peer } from '../actors/turns/address.ts';
import { defineAdapter } from '../adapter-kit/define-adapter.ts';
import { accepted, sendMethods } from '../adapter-kit/outbound.ts';
import type { AdapterIngress, AdapterInstance } from '../core/adapter.ts';
import { HawserError } from '../core/errors.ts';
import type { Conversation, InboundMessage } from '../core/message.ts';
import type { ChannelMessageAdapter, OutboundPayload } from '../core/outbound.ts';
import type { SendContext, SendResult } from '../core/outbound.ts';
import { withoutUndefined } from '../core/plain-object.ts';
import { toPressId } from '../messages/press-id.ts';
import type { FakeProcess } from './test-runtime-process.ts';
import type { TestReply } from './test-runtime-types.ts';

export const DEFAULT_CHAT = 'test~default';

const BUTTON_LIMITS = { perRow: 10, rows: 10, label: 200 };

interface ChatOptions {
  client: unknown;
  buttons: boolean;
}

interface Button {
  replyId: string;
  conversation: Conversation;
  label: string;
  value: string;
}

/** The sends to a conversation and its threads, or to one thread, that are to fail. */
interface Failure {
  conversation: Conversation;
  error: unknown;
}

/** The platforms behind a test runtime. They outlive crashes, and drop a repeated idempotency key. */
export class Chats {
  readonly replies: TestReply[] = [];
  readonly #options: ChatOptions;
  /** By endpoint, the way into the inbox of the latest process. */
  readonly #ingresses = new Map<string, AdapterIngress>();
  readonly #byKey = new Map<string, TestReply>();
  /** Every button that was ever posted, oldest first. */
  readonly #buttons: Button[] = [];
  readonly #failures = new Set<Failure>();
  #presses = 0;

  constructor(options: ChatOptions) {
    this.#options = options;
  }

  /** The adapter of one chat, for one process. Once the process is killed, nothing it sends arrives. */
  adapterFor({ ref, account }: Peer, process: FakeProcess): AdapterInstance {
    const call = <T>(work: () => T): Promise<T> =>
      new Promise((resolve) => process.isAlive && resolve(work()));
    const post = (sent: SendContext, content: OutboundPayload): Promise<SendResult> =>
      call(() => this.#post(ref, sent, content));
    const buttons: ChannelMessageAdapter['buttons'] = {
      limits: BUTTON_LIMITS,
      remove: ({ messageId }) => call(() => this.#removeButtons(messageId)),
    };
    return defineAdapter({
      id: ref.adapter,
      capabilities: ['inbound', 'outbound'],
      create: ({ ingress }) => {
        this.#ingresses.set(ref.id, ingress);
        return {
          client: this.#options.client,
          message: {
            id: ref.adapter,
            send: { ...sendMethods(post), poll: (sent) => post(sent, { poll: sent.poll }) },
            edit: ({ messageId, text }) => call(() => this.#edit(messageId, text)),
            buttons: this.#options.buttons ? buttons : undefined,
            live: { capabilities: { draftPreview: true } },
            durableFinal: { idempotencyWindowMs: Number.MAX_SAFE_INTEGER },
          },
        };
      },
    })({ name: account.accountId });
  }

  async admit(where: string, endpoint: string, message: InboundMessage): Promise<void> {
    const ingress = this.#ingresses.get(endpoint);
    if (ingress) return ingress.admit(message);
    throw new HawserError(
      'unknown_endpoint',
      `${where}: there is no chat ${JSON.stringify(endpoint)}.`,
      `Use one of ${[...this.#ingresses.keys()].join(', ')}, or add it to "endpoints".`,
    );
  }

  /** The message that a press on a button is. */
  toPress(
    label: string,
    replyId: string | undefined,
  ): InboundMessage & { conversation: Conversation } {
    const candidates = this.#buttons.filter((each) => each.replyId === (replyId ?? each.replyId));
    const button = candidates.findLast((each) => each.label === label);
    if (button) {
      const id = toPressId(button.replyId, `press-${++this.#presses}`);
      return { id, conversation: button.conversation, text: button.value, control: true };
    }
    const labels = [...new Set(candidates.map((each) => JSON.stringify(each.label)))];
    throw new HawserError(
      'unknown_button',
      `press: ${replyId ?? 'the bot'} has shown no button ${JSON.stringify(label)}.`,
      labels.length > 0
        ? `Use one of ${labels.slice(-10).join(', ')}.`
        : 'A question has buttons only if createTestRuntime is given "buttons: true".',
    );
  }

  /** Returns a function that lets sends through again. */
  fail(conversation: Conversation, error: unknown): () => void {
    const failure = { conversation, error };
    this.#failures.add(failure);
    return () => void this.#failures.delete(failure);
  }

  #post(endpoint: Peer['ref'], context: SendContext, content: OutboundPayload): SendResult {
    const { to, text, threadId, replyToId, silent, idempotencyKey } = context;
    for (const { conversation: failing, error } of this.#failures) {
      const isThere = failing.endpoint.id === endpoint.id && failing.id === to;
      if (isThere && (failing.threadId ?? threadId) === threadId) throw error;
    }
    let reply = this.#byKey.get(idempotencyKey);
    if (!reply) {
      const id = `reply-${this.#byKey.size + 1}`;
      const place = { endpoint: endpoint.id === DEFAULT_CHAT ? undefined : endpoint.id };
      const members = { conversation: to, ...content, text, threadId, replyToId, silent };
      reply = withoutUndefined({ id, ...place, ...members });
      this.#byKey.set(idempotencyKey, reply);
      this.replies.push(reply);
      this.#noteButtons(
        reply,
        context.conversation ?? { endpoint, kind: 'channel', id: to, threadId },
      );
    }
    return accepted([reply.id]);
  }

  #noteButtons({ id, channelData }: TestReply, conversation: Conversation): void {
    for (const button of [channelData?.buttons].flat(2)) {
      const { label, value }: Record<string, unknown> = Object(button);
      if (typeof label === 'string' && typeof value === 'string')
        this.#buttons.push({ replyId: id, conversation, label, value });
    }
  }

  #find(messageId: string): TestReply | undefined {
    return this.replies.findLast(({ id }) => id === messageId);
  }

  #removeButtons(messageId: string): void {
    const reply = this.#find(messageId);
    if (!reply) return;
    const { buttons: _, ...rest } = reply.channelData ?? {};
    if (Object.keys(rest).length > 0) reply.channelData = rest;
    else delete reply.channelData;
  }

  #edit(messageId: string, text: string): void {
    const reply = this.#find(messageId);
    if (!reply || reply.text === text) return;
    (reply.drafts ??= []).push(reply.text);
    reply.text = text;
  }
}
