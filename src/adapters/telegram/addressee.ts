/** Whether a message is meant for this bot: its command, its mentions and what it replies to. */
import type { Message, MessageEntity } from '@grammyjs/types';
import type { Command } from '../../core/message.ts';
import { parseCommand } from '../../messages/command.ts';

/** The bot itself. The handshake learns its `username`, before any update is received. */
export interface Identity {
  readonly id: number;
  username?: string;
}

function textOf({ text, caption }: Message): string {
  return text ?? caption ?? '';
}

function entitiesOf({ entities, caption_entities }: Message): MessageEntity[] {
  return entities ?? caption_entities ?? [];
}

/** A forward and a piece of code only show a command, and do not give it. */
export function commandIn(message: Message, me: Identity): Command | undefined {
  const isCode = entitiesOf(message).some(
    ({ type, offset }) => offset === 0 && (type === 'code' || type === 'pre'),
  );
  return isCode || message.forward_origin ? undefined : parseCommand(textOf(message), me.username);
}

function namesBot(entity: MessageEntity, text: string, { id, username }: Identity): boolean {
  if (entity.type === 'text_mention') return entity.user.id === id;
  if (entity.type !== 'mention' && entity.type !== 'bot_command') return false;
  const written = text.slice(entity.offset, entity.offset + entity.length);
  return username !== undefined && written.toLowerCase().endsWith(`@${username.toLowerCase()}`);
}

export function mentionsBot(message: Message, me: Identity): boolean {
  const { reply_to_message: quoted, forward_origin } = message;
  // Every message of a topic counts as a reply to the one that opened it.
  if (quoted?.from?.id === me.id && !quoted.forum_topic_created) return true;
  const text = textOf(message);
  return !forward_origin && entitiesOf(message).some((entity) => namesBot(entity, text, me));
}
