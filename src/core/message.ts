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
  /** Absent where the platform does not tell. */
  readonly isBot?: boolean | undefined;
}

/** `/name args`. `name` has no slash, and `args` is the rest of the text, which may be empty. */
export interface Command {
  readonly name: string;
  readonly args: string;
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
  /** An edit of an earlier message, which never counts as the answer to a question. */
  isEdit?: true | undefined;
  /** `null` for none. Default: what `text` holds, if it begins with `/name` and names no bot. */
  command?: Command | null | undefined;
  /** It mentions the bot, or replies to it. A private chat, a press and an interaction always do. */
  mentionsMe?: boolean | undefined;
  /** The platform awaits an answer to it, as to a slash command. See `SendContext.interactionId`. */
  isInteraction?: true | undefined;
}

/** What sets each kind of chat event apart. */
export type ChatEventDetails<Target = { readonly id: string }> =
  | {
      readonly kind: 'reaction';
      /** The emoji itself, or a custom one in the form that `turn.react` takes. */
      readonly emoji: string;
      /** False if the reaction was taken back. */
      readonly added: boolean;
      readonly target: Target;
    }
  | { readonly kind: 'join'; readonly member: Author; readonly isMe: boolean }
  | { readonly kind: 'leave'; readonly member: Author; readonly isMe: boolean }
  | { readonly kind: 'delete'; readonly target: Target }
  /** `name` is the platform's own name for the event. */
  | { readonly kind: 'platform'; readonly name: string };

/** Something that happened in a chat and is not a message, as an adapter admits it. It is stored as JSON. */
export type InboundEvent = ChatEventDetails & {
  /** The identity that duplicates share, among this conversation's events of this kind. */
  id: string;
  conversation: InboundMessage['conversation'];
  /** Who did it. */
  author?: Author | undefined;
  /** Epoch milliseconds. Default: the time of admission. */
  timestamp?: number | undefined;
  raw?: unknown;
};
