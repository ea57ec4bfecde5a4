/** Where an update happened, and who caused it. */
import type { Chat, Message, User } from '@grammyjs/types';
import type { Author, InboundMessage } from '../../core/message.ts';
import { toThreadId } from './thread.ts';

export type Place = InboundMessage['conversation'];

export function wholeChat({ id, type }: Chat): Place {
  return { kind: type === 'private' || type === 'channel' ? type : 'group', id: String(id) };
}

/** `receiver` is the one person who can see the message, if it is ephemeral. */
export function conversationOf(message: Message, receiver: number | undefined): Place {
  const { chat, is_topic_message, message_thread_id, direct_messages_topic: direct } = message;
  const place = wholeChat(chat);
  // A chain of replies has a thread id too, but only a topic is a place to post in.
  const topic = direct?.topic_id ?? (is_topic_message ? message_thread_id : undefined);
  return {
    ...place,
    threadId: toThreadId({ topic, receiver }),
    // A reply is stored with its conversation, and must know which kind of topic it goes to.
    parent: direct && { kind: 'channel', id: place.id },
  };
}

export function authorOf(sender: User | Chat): Author;
export function authorOf(sender: User | Chat | undefined): Author | undefined;
export function authorOf(sender: User | Chat | undefined): Author | undefined {
  if (!sender) return undefined;
  const title = 'title' in sender ? sender.title : undefined;
  const displayName = title ?? [sender.first_name, sender.last_name].filter(Boolean).join(' ');
  return { id: String(sender.id), displayName, isBot: 'is_bot' in sender && sender.is_bot };
}
