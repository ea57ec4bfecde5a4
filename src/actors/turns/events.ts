/** What `onEvent` receives: whatever happens to a conversation and is not a chat message. */
import type { MediaRef } from '../../core/content.ts';
import type { Author, ChatEventDetails, Command, Conversation } from '../../core/message.ts';
import type { EndpointRef, Message } from '../../core/message.ts';
import type { Fault } from '../../core/reports.ts';

/** Whatever `JSON.parse` returns: the type of state or data that has not been given one. */
export type AnyJson = ReturnType<typeof JSON.parse>;

/** A file that came with a message. `turn.download` gives its bytes. */
export interface Attachment {
  readonly kind: 'image' | 'video' | 'audio' | 'file';
  /** As its sender gave it, so do not use it as a path. This, `type` and `size` are absent where the platform does not tell. */
  readonly name: string | undefined;
  /** The media type, such as `image/png`. */
  readonly type: string | undefined;
  /** Bytes. */
  readonly size: number | undefined;
  /** Where the platform keeps it. */
  readonly media: MediaRef;
}

/** A message as a handler receives it. */
export interface TurnMessage<Raw = AnyJson> extends Message<Raw> {
  /** The same on every run, and unique across endpoints, conversations and edits. Use it as an idempotency key. */
  readonly key: string;
  /**
   * An `edit` has the `id` of its original, except on ntfy, where `raw.sequence_id` names that. The
   * `text` of a `press` is the value of its button or menu.
   */
  readonly kind: 'message' | 'edit' | 'press';
  /** Set for `/name args`, unless it is addressed to another bot, and for a slash command. */
  readonly command: Command | undefined;
  /** It mentions the bot, replies to it, or is in a private chat. A press or a slash command always counts. */
  readonly mentionsMe: boolean;
  readonly attachments: readonly Attachment[];
}

interface BaseEvent {
  /** The same on every run, and unique to the event. Use it as an idempotency key. */
  readonly key: string;
  readonly endpoint: EndpointRef;
  readonly conversation: Conversation;
  /** When it joined its conversation, in epoch milliseconds. */
  readonly timestamp: number;
}

/** A timer that `schedule` set has come due. */
export interface TimerEvent extends BaseEvent {
  readonly kind: 'timer';
  readonly name: string;
  readonly data: AnyJson;
  /** When it was due, in epoch milliseconds. */
  readonly dueAt: number;
}

/** The application has called `dispatch`. */
export interface AppEvent extends BaseEvent {
  readonly kind: 'app';
  readonly name: string;
  readonly data: AnyJson;
}

/** A question from `ask` has been answered, or has timed out. */
export interface AnswerEvent extends BaseEvent {
  readonly kind: 'answer';
  readonly name: string;
  /** The value of the choice. Absent after a timeout. */
  readonly value: string | undefined;
  readonly timedOut: boolean;
  /** What was stored with the question. */
  readonly data: AnyJson;
  /** Who chose. Absent after a timeout, and where the platform names nobody. */
  readonly author: Author | undefined;
}

/** The message that a reaction or a deletion is about. */
export interface ChatTarget {
  readonly id: string;
  /** The `name` of the send that it is part of, for as long as that name is kept. */
  readonly name?: string | undefined;
  /** The thread that `name` belongs to. Some platforms, such as Telegram, give the event itself no thread. */
  readonly threadId?: string | undefined;
}

/**
 * Something other than a message has happened in the chat. `isMe` says that the member is the bot
 * itself, and `timestamp` is the platform's, if it gives one.
 */
export type ChatEvent<Raw = AnyJson> = ChatEventDetails<ChatTarget> &
  BaseEvent & {
    /** Who did it, where the platform tells. */
    readonly author: Author | undefined;
    /** The platform's own event. */
    readonly raw: Raw;
  };

/** A message or event of this conversation has become a dead letter. */
export interface FailureEvent extends BaseEvent {
  readonly kind: 'failure';
  readonly failed: TurnMessage | ChatEvent | TimerEvent | AppEvent | AnswerEvent;
  readonly error: Fault;
}

/** A message to this conversation has failed, or was parked because it may or may not have arrived. */
export interface UndeliveredEvent extends BaseEvent {
  readonly kind: 'undelivered';
  /** The `name` of the send, or of its question. */
  readonly name: string | undefined;
  readonly error: Fault;
}

/** Later releases may add kinds, so ignore any that you do not know. */
export type TurnEvent =
  ChatEvent | TimerEvent | AppEvent | AnswerEvent | FailureEvent | UndeliveredEvent;
