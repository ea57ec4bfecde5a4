/** Which endpoint something belongs to. `id` is `<adapter>~<name>`. */
export interface EndpointRef {
  readonly id: string;
  readonly adapter: string;
}

/** Where a message was posted. Each conversation, and each thread in it, has its own order and state. */
export interface Conversation {
  readonly endpoint: EndpointRef;
  readonly kind: 'private' | 'group' | 'channel';
  readonly id: string;
  readonly parent?: { readonly kind: Conversation['kind']; readonly id: string } | undefined;
  readonly threadId?: string | undefined;
}

/** Who wrote a message. `id` is the platform's. */
export interface Author {
  readonly id: string;
  readonly displayName?: string | undefined;
}

/** A piece of a message: text, a mention, an attachment, a quote. */
export interface Segment {
  readonly type: string;
  readonly data: Readonly<Record<string, unknown>>;
}

/** What a handler receives. */
export interface Message<Raw = unknown> {
  /** The platform's id for the message. */
  readonly id: string;
  readonly endpoint: EndpointRef;
  readonly conversation: Conversation;
  /** Absent where the platform names nobody. */
  readonly author?: Author;
  readonly text: string;
  readonly segments: readonly Segment[];
  /** Epoch milliseconds: the platform's time, or else the time of admission. */
  readonly timestamp: number;
  /** The platform's own event. */
  readonly raw: Raw;
}

/** What an adapter admits. It is stored as JSON. */
export interface InboundMessage {
  id: string;
  /** The identity that duplicates share. Default: the conversation and `id`. An edit needs its own. */
  eventId?: string | undefined;
  /** `kind` defaults to `channel`. */
  conversation: Omit<Conversation, 'endpoint' | 'kind'> & {
    kind?: Conversation['kind'] | undefined;
  };
  author?: Author | undefined;
  text: string;
  /** Default: one text segment. */
  segments?: readonly Segment[] | undefined;
  /** Epoch milliseconds. Default: the time of admission. */
  timestamp?: number | undefined;
  raw?: unknown;
  /** The idempotency key of a send, if the platform returns it. It identifies the echo of our own message. */
  sourceId?: string | undefined;
  /** A control event, such as a button press, which skips the queue. `text` is the button's value. */
  control?: boolean | undefined;
  /** @internal An edit of an earlier message, which never counts as the answer to a question. */
  isEdit?: true | undefined;
}
