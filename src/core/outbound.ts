import type { Conversation } from './message.ts';

export type ReceiptPartKind = 'text' | 'media' | 'voice' | 'poll' | 'card' | 'preview' | 'unknown';

/** One message that the platform accepted. `index` is its place in the receipt. */
export interface ReceiptPart {
  platformMessageId: string;
  kind: ReceiptPartKind;
  index: number;
  threadId?: string | undefined;
  replyToId?: string | undefined;
}

/** Proof that a platform accepted a message, though not that anyone saw it. Without ids, no proof. */
export interface MessageReceipt {
  primaryPlatformMessageId?: string | undefined;
  platformMessageIds: string[];
  parts: ReceiptPart[];
  threadId?: string | undefined;
  replyToId?: string | undefined;
  /** Epoch milliseconds. */
  sentAt: number;
  raw?: unknown;
}

/** One message to send. */
export interface OutboundPayload {
  text?: string | undefined;
  mediaUrls?: readonly string[] | undefined;
  replyToId?: string | undefined;
  /** Platform-specific content, such as buttons. It selects `send.payload`. */
  channelData?: Record<string, unknown> | undefined;
  /** In the platform's own shape. It selects `send.poll`. */
  poll?: unknown;
}

/** What every native call is given. */
export interface SendContext<Config = unknown> {
  cfg: Config;
  /** The destination. For a reply, the id of its conversation. */
  to: string;
  text: string;
  /** The same on every try of this part. At most 25 characters, from `A-Za-z0-9_-`. */
  idempotencyKey: string;
  accountId?: string;
  replyToId?: string;
  threadId?: string;
  silent?: boolean;
  /** Set when the platform refused this text's markup: send it without formatting. */
  plain?: boolean;
  /** The whole conversation, when the send is a reply. */
  conversation?: Conversation;
  signal?: AbortSignal;
}

/** A receipt, or `not_sent` for a deliberate skip. */
export type SendResult =
  | { receipt: MessageReceipt; outcome?: undefined }
  | { outcome: 'not_sent'; receipt?: MessageReceipt };

/** One native call: a chunk of text, one attachment, a structured payload or a poll. */
export type PartContent =
  | { kind: 'text'; text: string; replyToId?: string }
  | { kind: 'media'; text: string; replyToId?: string; mediaUrl: string }
  | { kind: 'payload'; text: string; replyToId?: string; payload: OutboundPayload }
  | { kind: 'poll'; text: string; replyToId?: string; poll: unknown };

/** The send whose outcome `reconcileUnknownSend` is to find out. */
export interface ReconcileContext<Config = unknown> {
  cfg: Config;
  /** The id of the intent. */
  queueId: string;
  channel: string;
  to: string;
  accountId: string;
  part: PartContent;
  idempotencyKey: string;
  /** Epoch milliseconds. If the wall clock has been stepped since, the earlier of its two readings. */
  platformSendStartedAt: number;
  /** How long ago the send started, in milliseconds, whatever the wall clock has done in this process. */
  elapsedMs: number;
  replyToId?: string;
  threadId?: string;
  signal?: AbortSignal;
}

/** Whether an unknown send arrived. `unresolved` is asked again only if it is `retryable`. */
export type Reconciliation =
  | { status: 'sent'; receipt: MessageReceipt }
  | { status: 'not_sent' }
  | { status: 'unresolved'; retryable?: boolean | undefined; error?: string | undefined };

/** What to do with a send that may or may not have arrived, when nothing can tell. */
export type UnknownPolicy = 'park' | 'resend';

/** The stage after which a channel acknowledges its source. */
export type AckPolicy =
  'after_receive_record' | 'after_agent_dispatch' | 'after_durable_send' | 'manual';

export type TextUnit = 'utf16' | 'codePoints' | 'bytes';

export interface TextLimit {
  max: number;
  /** `bytes` are UTF-8. */
  unit: TextUnit;
  /** What the adapter will write in place of single characters. Each counts as its replacement. */
  escapes?: Readonly<Record<string, string>> | undefined;
}

export interface MessageLimits {
  /** Longer text is split into several parts. */
  text?: TextLimit | undefined;
  /** The longest text that can go with an attachment, in the unit of `text`. Longer text goes first. */
  maxCaption?: number | undefined;
  /**
   * Splits the text of a payload whose `channelData` changes how it is counted, as markup does. Each
   * piece holds at most `max` units, and the `channelData` that it needs by itself. `undefined` leaves
   * the text to the usual split.
   */
  splitText?(
    payload: OutboundPayload,
    max: number,
  ): { text: string; channelData: Record<string, unknown> }[] | undefined;
  /** The most attachments that one message takes. The rest follow in further messages. Default: no limit. */
  maxAttachments?: number | undefined;
  /** Whether this attachment must be a message by itself, with no text or other attachment. Default: none must. */
  goesAlone?(mediaUrl: string): boolean;
  /** The least time between two calls, in milliseconds. Default: none. */
  pace?: { perDestinationMs?: number | undefined; overallMs?: number | undefined } | undefined;
  /**
   * For a platform that counts edits apart from posts: the least time between two edits on the whole
   * account, in milliseconds. Edits then keep this pace in place of `pace`, and a rate limit on one
   * holds back edits only. With `draftsOnly`, only the updates of drafts keep it, and edits share
   * the rate limits of posts. Default: edits count as posts.
   */
  editPace?: { overallMs: number; draftsOnly?: boolean | undefined } | undefined;
}

/** A wait for the adapter's pace. Unless it `isFirm`, the caller must ask again when it is over. */
export interface Booking {
  waitMs: number;
  isFirm: boolean;
}

export const SEND_CAPABILITIES = [
  'text',
  'media',
  'poll',
  'payload',
  'silent',
  'replyTo',
  'thread',
  'nativeQuote',
  'messageSendingHooks',
  'batch',
  'reconcileUnknownSend',
  'afterSendSuccess',
  'afterCommit',
] as const;
export const LIVE_CAPABILITIES = [
  'draftPreview',
  'previewFinalization',
  'progressUpdates',
  'nativeStreaming',
  'quietFinalization',
] as const;
export const FINALIZER_CAPABILITIES = [
  'finalEdit',
  'normalFallback',
  'discardPending',
  'previewReceipt',
  'retainOnAmbiguousFailure',
] as const;

export type SendCapability = (typeof SEND_CAPABILITIES)[number];
export type LiveCapability = (typeof LIVE_CAPABILITIES)[number];
export type FinalizerCapability = (typeof FINALIZER_CAPABILITIES)[number];

/** Only `true` counts. */
export type Flags<Name extends string> = Partial<Record<Name, boolean>>;

/** What a call about a destination, or about a message in it, is given. */
export type PlaceContext<Config = unknown> = Pick<
  SendContext<Config>,
  'cfg' | 'to' | 'accountId' | 'threadId' | 'conversation' | 'signal'
>;
export type MessageContext<Config = unknown> = PlaceContext<Config> & { messageId: string };

type AttemptContext<Config> = SendContext<Config> & {
  kind: PartContent['kind'];
  attemptToken?: unknown;
};

/** Hooks around each native call. An error in any but the first is logged, and changes nothing. */
export interface SendLifecycle<Config = unknown> {
  /** Its result reaches the others as `attemptToken`. If it throws, the call is not made. */
  beforeSendAttempt?(context: AttemptContext<Config>): unknown;
  afterSendSuccess?(context: AttemptContext<Config> & { result: SendResult }): unknown;
  afterSendFailure?(context: AttemptContext<Config> & { error: unknown }): unknown;
  /** Runs once the call's result has been stored. */
  afterCommit?(context: AttemptContext<Config> & { result: SendResult }): unknown;
}

export interface LiveSupport {
  /** With `draftPreview` and an `edit`, a streamed reply shows as a draft that grows. */
  capabilities?: Flags<LiveCapability> | undefined;
  finalizer?: { capabilities?: Flags<FinalizerCapability> | undefined } | undefined;
  /** The least time between two updates of a draft, in milliseconds. Default 1000. */
  throttleMs?: number | undefined;
}

export interface AdmissionContext<Config = unknown> {
  cfg: Config;
  channel: string;
  to: string;
  accountId: string;
  /** `live` precedes every send, and `recovery` each replay of a stored one. */
  phase: 'live' | 'recovery';
}

export interface DurableFinal<Config = unknown> {
  /** What the transport really honours. */
  capabilities?: Flags<SendCapability> | undefined;
  /** Says, at once and without I/O, whether a send may be made at all. Default: always. */
  admitDeferredDelivery?(
    context: AdmissionContext<Config>,
  ): { status: 'allowed' } | { status: 'permanent_rejection'; reason: string };
  /** How long the platform drops a repeated idempotency key, in milliseconds. */
  idempotencyWindowMs?: number | undefined;
  /** Finds out whether an unknown send arrived, from keys or a trustworthy read-back only. */
  reconcileUnknownSend?(context: ReconcileContext<Config>): Promise<Reconciliation>;
  /** How long a lost request may still land, in milliseconds. `not_sent` counts only after it. Default 2000. */
  settleMs?: number | undefined;
  /** How often a send is tried, unless the application sets `sending.maxAttempts`. Default 8. */
  maxAttempts?: number | undefined;
  /** Default `park`. The application can override it. */
  onUnknown?: UnknownPolicy | undefined;
}

/**
 * How to send on one platform. A call is made once and never retried by the adapter. It throws
 * `PlatformMessageNotDispatchedError` or `PlatformMessageRejectedError` when it knows that nothing
 * arrived; after any other error the outcome is unknown.
 */
export interface ChannelMessageAdapter<Config = unknown> {
  id: string;
  send: {
    text(context: SendContext<Config>): Promise<SendResult>;
    media?(context: SendContext<Config> & { mediaUrl: string }): Promise<SendResult>;
    payload?(context: SendContext<Config> & { payload: OutboundPayload }): Promise<SendResult>;
    poll?(context: SendContext<Config> & { poll: unknown }): Promise<SendResult>;
    lifecycle?: SendLifecycle<Config> | undefined;
  };
  /** Replaces a message's text. It fails as a send does, and an edit that changes nothing succeeds. */
  edit?(
    context: MessageContext<Config> & {
      text: string;
      plain?: boolean | undefined;
      /** The message is the draft of a silent reply. */
      silent?: boolean | undefined;
    },
  ): Promise<unknown>;
  /** Deleting a message that is already gone succeeds. */
  delete?(context: MessageContext<Config>): Promise<unknown>;
  actions?:
    | {
        react?(context: MessageContext<Config> & { emoji: string }): Promise<unknown>;
        /** Shows that a reply is being written, for as long as the platform does by itself. */
        typing?(context: PlaceContext<Config>): Promise<unknown>;
      }
    | undefined;
  /** Why every send will be refused, where the config allows none. `hawser send` then stores nothing. */
  refusal?: string | undefined;
  live?: LiveSupport | undefined;
  limits?: MessageLimits | undefined;
  durableFinal?: DurableFinal<Config> | undefined;
  /** When the channel can acknowledge its source. Default: only `manual`. */
  receive?:
    | {
        defaultAckPolicy?: AckPolicy | undefined;
        supportedAckPolicies?: readonly AckPolicy[] | undefined;
      }
    | undefined;
}

/** Messages for one destination, stored together and sent in order. */
export interface OutboundBatch {
  to: string;
  payloads: readonly OutboundPayload[];
  /** While an intent with this id is on record, the batch is not sent again. Default: a new id. */
  deliveryIntentId?: string | undefined;
  threadId?: string | undefined;
  /** Quoted by the first part. */
  replyToId?: string | undefined;
  silent?: boolean | undefined;
  /** Go on with the next payload after one has failed for good. Default false. */
  bestEffort?: boolean | undefined;
  /** Epoch milliseconds. What is still unsent then fails as `expired`. Default: never. */
  expiresAt?: number | undefined;
}
