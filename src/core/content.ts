/** Content that a message points at, and that an endpoint can look up on request. */
import type { Author, Conversation, Segment } from './message.ts';

/** Names one message by the platform's id for it. */
export interface MessageRef {
  readonly conversation: Conversation;
  readonly id: string;
}

/** Where an attachment is, or its content. */
export interface MediaRef {
  /** `file` is an opaque id of the platform's. */
  readonly kind: 'url' | 'path' | 'base64' | 'file';
  readonly value: string;
  readonly mime_type?: string | undefined;
  readonly file_name?: string | undefined;
  /** Bytes. */
  readonly size?: number | undefined;
}

/** Names something that a message points at: a quoted message, a forward or media. */
export type ContentReference =
  | { readonly kind: 'message'; readonly message: MessageRef }
  | { readonly kind: 'forward'; readonly conversation: Conversation; readonly forwardId: string }
  | { readonly kind: 'media'; readonly conversation: Conversation; readonly media: MediaRef };

/** A message that was looked up. */
export interface ResolvedMessage {
  readonly ref: MessageRef;
  readonly actor?: Author | undefined;
  readonly segments: readonly Segment[];
  /** Epoch milliseconds. */
  readonly timestamp: number;
  readonly replyTo?: MessageRef | undefined;
}

/**
 * One message of a forward. A forward within it is a segment `{ type: 'forward', data: { id } }`,
 * whose `data` also has `entries` once it has been expanded.
 */
export interface ForwardEntry {
  readonly actor?: Author | undefined;
  /** Epoch milliseconds. */
  readonly timestamp?: number | undefined;
  readonly segments: readonly Segment[];
}

export interface ContentValues {
  message: ResolvedMessage;
  forward: readonly ForwardEntry[];
  media: MediaRef;
}

/** Why a lookup gave nothing. `code` is stable and safe to branch on. */
export interface ContentFailure {
  readonly status: 'not_found' | 'unsupported' | 'forbidden' | 'expired' | 'failed';
  readonly code: string;
  readonly message?: string | undefined;
}

/** The answer to a lookup. The type of `value` follows the reference's `kind`. */
export type ContentResult<Reference extends ContentReference = ContentReference> =
  | {
      readonly status: 'resolved';
      readonly reference: Reference;
      readonly value: ContentValues[Reference['kind']];
      /** Something was cut to fit a limit. */
      readonly truncated?: true;
    }
  | ContentFailure;

/** The limits apply to the whole result, including nested forwards. */
export interface ResolveOptions {
  signal: AbortSignal;
  /** Forwards to expand below the one asked for. Default 2. */
  maxDepth: number;
  /** Default 50. */
  maxEntries: number;
  /** Default 12000. */
  maxChars: number;
  /** Media is wanted as `base64`, even if it has an address. Default false. */
  asBytes?: boolean | undefined;
}

/**
 * An adapter makes one lookup per call, and may ignore the limits. The runtime calls again to
 * expand nested forwards, truncates the result, and removes addresses that carry a credential.
 */
export interface EndpointContentPort {
  resolve(reference: ContentReference, options: ResolveOptions): Promise<ContentResult>;
}
