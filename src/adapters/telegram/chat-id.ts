/** What the range of a chat's id reveals. See https://core.telegram.org/api/bots/ids. */
import type { Conversation } from '../../core/message.ts';

/** Basic groups are numbered from -1 down to here. Supergroups and channels share the next range. */
const LAST_BASIC_GROUP = -999_999_999_999;

/** Telegram numbers the direct-messages chats of channels from here downwards. They are supergroups. */
export const FIRST_DIRECT_MESSAGES_CHAT = -2_002_147_483_649;

/** What a conversation can be about, if it is no chat that the bot can post in. */
type Subject = 'poll' | 'business' | 'guest';

export function toChatlessId(subject: Subject, ...keys: (string | number)[]): string {
  return [subject, ...keys].join('.');
}

export function isChatless(id: string): boolean {
  return /^(poll|business|guest)\./.test(id);
}

export function kindOf(id: string): Conversation['kind'] | undefined {
  if (isChatless(id)) return 'channel';
  if (!/^-?[1-9]\d*$/.test(id)) return undefined;
  const number = Number(id);
  if (number > 0) return 'private';
  return number >= LAST_BASIC_GROUP || number <= FIRST_DIRECT_MESSAGES_CHAT ? 'group' : undefined;
}
