import type { Peer } from '../actors/turns/address.ts';
import { withBytes } from '../adapter-kit/content.ts';
import { defineAdapter } from '../adapter-kit/define-adapter.ts';
import { accepted, sendMethods } from '../adapter-kit/outbound.ts';
import type { AdapterIngress, AdapterInstance } from '../core/adapter.ts';
import type { ContentReference, ContentResult } from '../core/content.ts';
import { HawserError, PlatformMessageRejectedError } from '../core/errors.ts';
import type { Conversation, EndpointRef } from '../core/message.ts';
import type { ChannelMessageAdapter, MessageContext, PartPayload } from '../core/outbound.ts';
import type { PlaceContext, SendContext, SendResult } from '../core/outbound.ts';
import { withoutUndefined } from '../core/plain-object.ts';
import { limitTo, type Platform } from './test-runtime-platform.ts';
import type { FakeProcess } from './test-runtime-process.ts';
import { BOT, Screen, toFile, type Shown } from './test-runtime-screen.ts';
import type { TestReply } from './test-runtime-types.ts';

const BUTTON_LIMITS = { perRow: 10, rows: 10, label: 200 };
const UNSUPPORTED = { status: 'unsupported', code: 'content_resolution_unsupported' } as const;

interface ChatOptions {
  client: unknown;
  buttons: boolean;
  platform: Platform | undefined;
}

type EditContext = Parameters<NonNullable<ChannelMessageAdapter['edit']>>[0];

/** The sends to a conversation and its threads, or to one thread, that are to fail. */
interface Failure {
  conversation: Conversation;
  error: unknown;
}

function placeOf(endpoint: EndpointRef, context: PlaceContext): Conversation {
  const { conversation, to, threadId } = context;
  return conversation ?? { endpoint, kind: 'channel', id: to, threadId };
}

function adviceOnButtons({ buttons, platform }: ChatOptions): string {
  if (platform && !platform.message.buttons)
    return `${platform.id} has no buttons, so they are listed as text. Answer with say.`;
  return buttons
    ? 'Send the message that shows it first.'
    : 'Replies and questions have buttons only if createTestRuntime is given "buttons: true".';
}

/** The platforms behind a test runtime. They outlive crashes, and drop a repeated idempotency key. */
export class Chats {
  readonly replies: TestReply[] = [];
  readonly screen: Screen;
  /** The id of the endpoint that a bare address is on. */
  readonly home: string;
  /** By id, the files that people have sent. */
  readonly uploads = new Map<string, Buffer>();
  readonly #options: ChatOptions;
  /** By endpoint, the way into the inbox of the latest process. */
  readonly #ingresses = new Map<string, AdapterIngress>();
  readonly #byKey = new Map<string, TestReply>();
  readonly #replyOf = new Map<Shown, TestReply>();
  readonly #failures = new Set<Failure>();

  constructor(options: ChatOptions) {
    this.#options = options;
    this.home = `${options.platform?.id ?? 'test'}~default`;
    this.screen = new Screen(adviceOnButtons(options));
  }

  /** The platform whose limits this endpoint has, if any. */
  platformOf({ adapter }: EndpointRef): Platform | undefined {
    const { platform } = this.#options;
    return platform?.id === adapter ? platform : undefined;
  }

  /** The adapter of one chat, for one process. */
  adapterFor({ ref, account }: Peer, process: FakeProcess): AdapterInstance {
    const platform = this.platformOf(ref);
    const own = this.#messageAdapter(ref, process);
    return defineAdapter({
      id: ref.adapter,
      capabilities: ['inbound', 'outbound'],
      anonymous: platform?.anonymous,
      create: ({ ingress }) => {
        this.#ingresses.set(ref.id, ingress);
        return {
          client: this.#options.client,
          message: platform ? limitTo(platform.message, own) : own,
          content: { resolve: async (reference) => this.#resolve(reference, platform) },
        };
      },
    })({ name: account.accountId });
  }

  ingress(where: string, endpoint: string): AdapterIngress {
    const ingress = this.#ingresses.get(endpoint);
    if (ingress) return ingress;
    throw new HawserError(
      'unknown_endpoint',
      `${where}: there is no chat ${JSON.stringify(endpoint)}.`,
      `Use one of ${[...this.#ingresses.keys()].join(', ')}, or add it to "endpoints".`,
    );
  }

  /** Returns a function that lets sends through again. */
  fail(conversation: Conversation, error: unknown): () => void {
    const failure = { conversation, error };
    this.#failures.add(failure);
    return () => void this.#failures.delete(failure);
  }

  delete(shown: Shown): void {
    this.screen.delete(shown);
    const reply = this.#replyOf.get(shown);
    if (reply) reply.isDeleted = true;
  }

  /** Once the process is killed, nothing that it sends arrives. */
  #messageAdapter(ref: EndpointRef, process: FakeProcess): ChannelMessageAdapter {
    const call = <T>(work: () => T): Promise<T> =>
      new Promise((resolve) => process.isAlive && resolve(work()));
    const post = (sent: SendContext, content: PartPayload): Promise<SendResult> =>
      call(() => this.#post(ref, sent, content));
    const find = (context: MessageContext): Shown | undefined =>
      this.screen.findById(placeOf(ref, context), context.messageId);
    /** As a platform does, it refuses to change a message that is not there. */
    const need = (context: MessageContext): Shown => {
      const shown = find(context);
      if (shown && !shown.isDeleted) return shown;
      throw new PlatformMessageRejectedError(`This chat has no message "${context.messageId}".`);
    };
    const buttons: ChannelMessageAdapter['buttons'] = {
      limits: BUTTON_LIMITS,
      hasLinks: true,
      remove: (context) => call(() => this.#closeQuestion(find(context))),
    };
    return {
      id: ref.adapter,
      send: { ...sendMethods(post), poll: (sent) => post(sent, { poll: sent.poll }) },
      edit: (context) => call(() => this.#edit(need(context), context)),
      delete: (context) =>
        call(() => {
          const shown = find(context);
          if (shown) this.delete(shown);
        }),
      actions: {
        react: (context) => call(() => this.screen.react(need(context), BOT, context.emoji, true)),
      },
      buttons: this.#options.buttons ? buttons : undefined,
      live: { capabilities: { draftPreview: true } },
      durableFinal: { idempotencyWindowMs: Number.MAX_SAFE_INTEGER },
    };
  }

  #resolve(reference: ContentReference, platform: Platform | undefined): ContentResult {
    if (reference.kind !== 'media') return UNSUPPORTED;
    const bytes = this.uploads.get(reference.media.value);
    if (!bytes) return UNSUPPORTED;
    const max = platform?.maxDownloadBytes ?? Infinity;
    const value = withBytes(reference.media, bytes.length > max ? undefined : bytes, max);
    return 'status' in value ? value : { status: 'resolved', reference, value };
  }

  #post(endpoint: EndpointRef, context: SendContext, content: PartPayload): SendResult {
    const { to, text, threadId, replyToId, silent, idempotencyKey, mediaTypes } = context;
    for (const { conversation: failing, error } of this.#failures) {
      const isThere = failing.endpoint.id === endpoint.id && failing.id === to;
      if (isThere && (failing.threadId ?? threadId) === threadId) throw error;
    }
    const repeated = this.#byKey.get(idempotencyKey);
    if (repeated) return accepted([repeated.id]);

    const id = `reply-${this.#byKey.size + 1}`;
    const place = { endpoint: endpoint.id === this.home ? undefined : endpoint.id };
    const members = { conversation: to, ...content, text, threadId, replyToId, silent };
    const reply: TestReply = withoutUndefined({ id, ...place, ...members });
    this.#byKey.set(idempotencyKey, reply);
    this.replies.push(reply);

    const { formatting, mediaUrls, channelData } = content;
    const files = mediaUrls?.map((url) => toFile(url, mediaTypes?.[url]));
    const message = { id, from: BOT, text, formatting, files, replyToId };
    const shown = this.screen.add(placeOf(endpoint, context), message);
    this.screen.setButtons(shown, channelData?.buttons);
    this.#replyOf.set(shown, reply);
    return accepted([id]);
  }

  /** Its buttons can still be pressed, as by someone whose screen is behind. */
  #closeQuestion(shown: Shown | undefined): void {
    const reply = shown && this.#replyOf.get(shown);
    if (!reply) return;
    shown.message.buttons = undefined;
    setButtons(reply, []);
  }

  #edit(shown: Shown, { text, formatting, buttons }: EditContext): void {
    const reply = this.#replyOf.get(shown);
    if (!reply) throw new PlatformMessageRejectedError('A bot can edit only its own messages.');
    if (reply.text !== text) (reply.drafts ??= []).push(reply.text);
    reply.text = text;
    if (formatting) reply.formatting = formatting;
    else delete reply.formatting;
    Object.assign(shown.message, { text, formatting });
    // The update of a draft has none.
    if (!buttons) return;
    shown.message.isEdited = true;
    this.screen.setButtons(shown, buttons);
    setButtons(reply, buttons);
  }
}

function setButtons(reply: TestReply, buttons: readonly unknown[]): void {
  const { buttons: _, ...rest } = reply.channelData ?? {};
  reply.channelData = buttons.length > 0 ? { ...rest, buttons } : rest;
  if (Object.keys(reply.channelData).length === 0) delete reply.channelData;
}
