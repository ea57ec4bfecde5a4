/** What `onEvent` receives: whatever happens to a conversation and is not a chat message. */
import type { Author, Conversation, EndpointRef, Message } from '../../core/message.ts';
import type { Fault } from '../../core/reports.ts';

/** Whatever `JSON.parse` returns: the type of state or data that has not been given one. */
export type AnyJson = ReturnType<typeof JSON.parse>;

/** A message as a handler receives it. */
export interface TurnMessage<Raw = AnyJson> extends Message<Raw> {
  /** The same on every run, and unique across endpoints, conversations and edits. Use it as an idempotency key. */
  readonly key: string;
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

/** A message or event of this conversation has become a dead letter. */
export interface FailureEvent extends BaseEvent {
  readonly kind: 'failure';
  readonly failed: TurnMessage | TimerEvent | AppEvent | AnswerEvent;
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
export type TurnEvent = TimerEvent | AppEvent | AnswerEvent | FailureEvent | UndeliveredEvent;
