import type { Conversation } from '../../core/message.ts';
import type { TurnMessage } from './events.ts';
import type { StoredEvents } from './stored-event.ts';

/** The event that a handler's messages answer. */
export interface Origin {
  /** The event's key. It begins the id of each send, so a rerun's sends are dropped as duplicates. */
  key: string;
  /** The platform's id of the message to quote or react to, if the event is one or is about one. */
  messageId?: string;
  isPress?: boolean;
  /** The platform awaits an answer to the message. */
  isInteraction?: boolean | undefined;
  conversation: Conversation;
  /** It tells of a failure, or stems from one, so what its turn does gives no `failure` or `undelivered`. */
  isQuiet?: true | undefined;
  /** A caller is waiting for its turn's state and replies. */
  isAwaited?: true | undefined;
}

export function toOrigin(
  { key, message: { isInteraction } }: StoredEvents['message'],
  { id, kind, conversation }: TurnMessage,
): Origin {
  return { key, messageId: id, conversation, isPress: kind === 'press', isInteraction };
}
