/** The outbound port: how an adapter sends, edits and deletes messages, and what its platform allows. */
import type { MarkdownRenderer, Rendered } from './markdown.ts';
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

/** Proof that a platform accepted a message, if it has ids. It does not show that anyone saw it. */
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

/** What one call to `send.payload` is to post. */
export interface PartPayload extends OutboundPayload {
  /** Present if `text` is what the adapter's `markdown` rendered, and so must be sent as it is. */
  formatting?: Rendered['formatting'] | undefined;
}

/** A press on a button with a `value` arrives as a message with that text. One with a `url` opens it. */
export type Button =
  | { readonly label: string; readonly value: string; readonly url?: undefined }
  | { readonly label: string; readonly url: string; readonly value?: undefined };

export type ButtonRows = readonly (readonly Button[])[];

/** The arguments that every platform call to send receives. */
export interface SendContext<Config = unknown> {
  cfg: Config;
  /** The destination. For a reply, the id of its conversation. */
  to: string;
  text: string;
  /** The same on every try of this part. At most 25 characters, from `A-Za-z0-9_-`. */
  idempotencyKey: string;
  /** An earlier try under this key may have arrived. A final refusal then parks the send. */
  isRepeat?: true | undefined;
  accountId?: string;
  replyToId?: string;
  threadId?: string;
  silent?: boolean;
  /** Set when the platform refused this text's markup: send it without formatting. */
  plain?: boolean;
  /** The whole conversation, when the send is a reply. */
  conversation?: Conversation;
  /** The id of the message with `isInteraction` whose turn made this send. Several sends can have the same. */
  interactionId?: string;
  /** It opens the draft of a streamed reply. Return `not_sent` where it could not be edited later. */
  isDraft?: true;
  /** By address, the media types that the application gave for its `http(s)` attachments. */
  mediaTypes?: Readonly<Record<string, string>>;
  signal?: AbortSignal;
}

/** A receipt, or `not_sent` for a deliberate skip. */
export type SendResult =
  | { receipt: MessageReceipt; outcome?: undefined }
  | { outcome: 'not_sent'; receipt?: MessageReceipt };

/** One platform call: a chunk of text, one attachment, a structured payload or a poll. */
export type PartContent =
  | { kind: 'text'; text: string; replyToId?: string }
  | { kind: 'media'; text: string; replyToId?: string; mediaUrl: string }
  | { kind: 'payload'; text: string; replyToId?: string; payload: PartPayload }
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
  /** Epoch milliseconds. After a clock step, the earlier of the times by the old clock and by the new. */
  platformSendStartedAt: number;
  /** Milliseconds since the send started, unaffected by clock steps during this process. */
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

/** What to do with a send when there is no way to find out whether it arrived. */
export type UnknownPolicy = 'park' | 'resend';

/** The stage after which a channel acknowledges its source. */
export type AckPolicy =
  'after_receive_record' | 'after_agent_dispatch' | 'after_durable_send' | 'manual';

export type TextUnit = 'utf16' | 'codePoints' | 'bytes';

export interface TextLimit {
  max: number;
  /** `bytes` are UTF-8. */
  unit: TextUnit;
  /** Characters that the adapter escapes, such as `&` to `&amp;`. Each counts at its escaped length. */
  escapes?: Readonly<Record<string, string>> | undefined;
}

export interface MessageLimits {
  /** Longer text is split into several parts. */
  text?: TextLimit | undefined;
  /** The longest caption of an attachment, in the unit of `text`. Longer text is sent before it instead. */
  maxCaption?: number | undefined;
  /** Whether this text would arrive unchanged as a caption. If not, it too is sent first. Default: any would. */
  takesCaption?(text: string): boolean;
  /**
   * Splits the text of a payload whose `channelData` affects its length, as markup does. Each piece
   * must have at most `max` units, and its own `channelData`. Return `undefined` for the default
   * split.
   */
  splitText?(
    payload: OutboundPayload,
    max: number,
  ): { text: string; channelData: Record<string, unknown> }[] | undefined;
  /** The most attachments that one message takes. The rest follow in further messages. Default: no limit. */
  maxAttachments?: number | undefined;
  /**
   * Whether this attachment must be a message by itself, with no text or other attachment.
   * `mediaType` is its entry in `SendContext.mediaTypes`. Default: none must.
   */
  goesAlone?(mediaUrl: string, mediaType?: string): boolean;
  /** The least time between two calls, in milliseconds. Default: none. */
  pace?: { perDestinationMs?: number | undefined; overallMs?: number | undefined } | undefined;
  /**
   * For a platform that limits edits separately from posts: the least time between two edits on the
   * whole account, in milliseconds. Edits then follow this instead of `pace`, and a rate limit on
   * an edit delays only edits. With `draftsOnly`, it applies only to updates of drafts, and edits
   * share the rate limits of posts. Default: edits count as posts.
   */
  editPace?: { overallMs: number; draftsOnly?: boolean | undefined } | undefined;
}

/** The wait before a call. If `isReserved`, its slot is reserved; if not, ask again after the wait. */
export interface Booking {
  waitMs: number;
  isReserved: boolean;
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

/** Capabilities by name. One is declared only if its value is `true`. */
export type Flags<Name extends string> = Partial<Record<Name, boolean>>;

/** The arguments of a call about a destination, such as `typing`. `MessageContext` adds a message's id. */
export type PlaceContext<Config = unknown> = Pick<
  SendContext<Config>,
  'cfg' | 'to' | 'accountId' | 'threadId' | 'conversation' | 'signal'
>;
export type MessageContext<Config = unknown> = PlaceContext<Config> & { messageId: string };

type AttemptContext<Config> = SendContext<Config> & {
  kind: PartContent['kind'];
  attemptToken?: unknown;
};

/** Hooks around each platform call. Except in `beforeSendAttempt`, an error is only logged. */
export interface SendLifecycle<Config = unknown> {
  /** Its result is passed to the other hooks as `attemptToken`. If it throws, the call is not made. */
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
  /** The features that the adapter supports in a durable send. */
  capabilities?: Flags<SendCapability> | undefined;
  /** Decides, synchronously and without I/O, whether a send is allowed. Default: always. */
  admitDeferredDelivery?(
    context: AdmissionContext<Config>,
  ): { status: 'allowed' } | { status: 'permanent_rejection'; reason: string };
  /** How long the platform deduplicates sends by their idempotency key, in milliseconds. */
  idempotencyWindowMs?: number | undefined;
  /** Finds out whether an unknown send arrived. Use only idempotency keys or a reliable read-back. */
  reconcileUnknownSend?(context: ReconcileContext<Config>): Promise<Reconciliation>;
  /** Milliseconds in which a lost request may still arrive, so `not_sent` is not final. Default 2000. */
  settleMs?: number | undefined;
  /** How many times a send is tried, unless the application sets `sending.maxAttempts`. Default 8. */
  maxAttempts?: number | undefined;
  /** Default `park`. The application can override it. */
  onUnknown?: UnknownPolicy | undefined;
}

/**
 * How to send on one platform. The adapter makes each call once, and never retries. If it knows
 * that nothing arrived, it throws `PlatformMessageNotDispatchedError` or
 * `PlatformMessageRejectedError`. After any other error, the outcome is unknown.
 */
export interface ChannelMessageAdapter<Config = unknown> {
  id: string;
  send: {
    text(context: SendContext<Config>): Promise<SendResult>;
    media?(context: SendContext<Config> & { mediaUrl: string }): Promise<SendResult>;
    payload?(context: SendContext<Config> & { payload: PartPayload }): Promise<SendResult>;
    poll?(context: SendContext<Config> & { poll: unknown }): Promise<SendResult>;
    lifecycle?: SendLifecycle<Config> | undefined;
  };
  /** Replaces a message's text, and throws as a send does. An edit that changes nothing succeeds. */
  edit?(
    context: MessageContext<Config> & {
      text: string;
      plain?: boolean | undefined;
      /** The message is the draft of a silent reply. */
      silent?: boolean | undefined;
      /** See `PartPayload`. */
      formatting?: PartPayload['formatting'];
      /** The buttons that the message is to have from now on, which may be none. Absent for a draft. */
      buttons?: ButtonRows | undefined;
    },
  ): Promise<unknown>;
  /** Deleting a message that is already gone succeeds. */
  delete?(context: MessageContext<Config>): Promise<unknown>;
  actions?:
    | {
        react?(context: MessageContext<Config> & { emoji: string }): Promise<unknown>;
        /** Whether `react` takes this emoji in this conversation. If not, it is sent as a reply. Default: always. */
        canReact?(emoji: string, conversation: Conversation): boolean;
        /** Shows the typing indicator. It is called again every 4 seconds, until the turn speaks or ends. */
        typing?(context: PlaceContext<Config>): Promise<unknown>;
        /** The turn for the interaction `messageId` posted nothing. It succeeds if that has expired. */
        dismiss?(context: MessageContext<Config>): Promise<unknown>;
      }
    | undefined;
  /**
   * Give it if `channelData.buttons` shows buttons, and a press is admitted as a control event with
   * the button's value as its text. `turn.ask` then uses them. Without it, choices are shown as text.
   */
  buttons?:
    | {
        /** The most buttons in one row, the most rows, and the longest label in UTF-16 units. */
        limits: { perRow: number; rows: number; label: number };
        /** It also shows buttons that have a `url`. Default false: they are sent as links in the text. */
        hasLinks?: boolean | undefined;
        /** Says what else the platform would refuse in these buttons, with the remedy. */
        findProblem?(rows: ButtonRows): string | undefined;
        /** Takes the buttons off a message that was posted as `part`. It succeeds if they, or it, are gone. */
        remove?(context: MessageContext<Config> & { part: PartContent }): Promise<unknown>;
      }
    | undefined;
  /** Renders Markdown for `send.payload` and `edit`. Without it, Markdown is sent as plain text. */
  markdown?: MarkdownRenderer | undefined;
  /** Set when the config allows no sends, to say why. `hawser send` then stores nothing. */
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
  /** The message that the first part quotes. */
  replyToId?: string | undefined;
  silent?: boolean | undefined;
  /** Go on with the next payload after one has failed for good. Default false. */
  bestEffort?: boolean | undefined;
  /** Epoch milliseconds. What is still unsent then fails as `expired`. Default: never. */
  expiresAt?: number | undefined;
}
