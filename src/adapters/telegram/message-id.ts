/**
 * Our ids for Telegram's messages. Most are the bare number. A button press is `<message>:<press>`,
 * and a message sent to a group that has moved is `<message>@<new chat>`, so that whoever holds
 * either id can still quote, edit or react to the right message. Telegram gives every ephemeral
 * message the number 0, so one is `<its ephemeral id>.from.<user>` or `<its ephemeral id>.to.<user>`.
 */
import type { Message } from '@grammyjs/types';

type Identified = Pick<Message, 'message_id' | 'ephemeral_message_id' | 'from'>;

export function isEphemeral({ message_id, ephemeral_message_id }: Identified): boolean {
  return ephemeral_message_id !== undefined || message_id === 0;
}

/** `user` is the one person who can see the message, if it is ephemeral. */
export function idOf(message: Identified, user: number | undefined): string {
  const { message_id, ephemeral_message_id = 0, from } = message;
  if (user === undefined || !isEphemeral(message)) return String(message_id);
  return `${ephemeral_message_id}.${from?.id === user ? 'from' : 'to'}.${user}`;
}

export function movedId(messageId: number, chatId: string): string {
  return `${messageId}@${chatId}`;
}

/** Where the message with this id is. `message_id` is NaN for an id that is not ours. */
export function locate(id: string, to: string): { chat_id: string; message_id: number } {
  const [, number, chat = to] = /^(\d+)(?::.+|@(-?\d+))?$/.exec(id) ?? [];
  return { chat_id: chat, message_id: Number(number) };
}

export interface EphemeralId {
  number: number;
  user: number;
  isFromUser: boolean;
  /** The id of the press on it, if it names one. */
  press: string | undefined;
}

export function parseEphemeralId(id = ''): EphemeralId | undefined {
  const match = /^(\d+)\.(from|to)\.(\d+)(?::(.+))?$/.exec(id);
  if (!match) return undefined;
  const [, number, direction, user, press] = match;
  return { number: Number(number), user: Number(user), isFromUser: direction === 'from', press };
}
