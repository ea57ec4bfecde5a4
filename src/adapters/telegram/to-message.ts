/** Telegram's updates as the messages that a handler receives. */
import type { CallbackQuery, Document, Message, Sticker, Update } from '@grammyjs/types';
import type { MediaRef } from '../../core/content.ts';
import type { InboundMessage, Segment } from '../../core/message.ts';
import { toPressId } from '../../messages/press-id.ts';
import { commandIn, mentionsBot, type Identity } from './addressee.ts';
import { parseData } from './keyboard.ts';
import { idOf, isEphemeral } from './message-id.ts';
import { authorOf, conversationOf } from './origin.ts';
import { isEdit, messageIn } from './update-kind.ts';

/** Each field that holds a file, with its segment type and the media type that Telegram leaves out. */
const FILES = [
  ['photo', 'image', 'image/jpeg'],
  ['sticker', 'image'],
  // An animation is repeated as a document, so it comes first.
  ['animation', 'video'],
  ['video', 'video'],
  ['video_note', 'video', 'video/mp4'],
  ['voice', 'audio'],
  ['audio', 'audio'],
  ['document', 'file'],
] as const;

/** What a person can send besides text and files. Each becomes a segment with Telegram's own data. */
const OTHERS = ['venue', 'location', 'contact', 'poll', 'dice'] as const;

function typeOfSticker({ is_animated, is_video }: Sticker): string {
  if (is_animated) return 'application/x-tgsticker';
  return is_video ? 'video/webm' : 'image/webp';
}

function attachmentsOf(message: Message): Segment[] {
  for (const [field, type, defaultType] of FILES) {
    // A photo comes in several sizes, the largest last.
    const file = [message[field] as Document | undefined].flat().at(-1);
    if (!file) continue;
    const { file_id: value, file_name, file_size: size } = file;
    const mime_type = message.sticker
      ? typeOfSticker(message.sticker)
      : (file.mime_type ?? defaultType);
    const media: MediaRef = { kind: 'file', value, mime_type, file_name, size };
    return [{ type, data: { media } }];
  }
  const other = OTHERS.find((field) => message[field]);
  return other ? [{ type: other, data: { ...message[other] } }] : [];
}

function quotesOf({ reply_to_message: quoted }: Message, user: number | undefined): Segment[] {
  // Every message of a topic counts as a reply to the one that opened it.
  if (!quoted || quoted.forum_topic_created) return [];
  const text = quoted.text ?? quoted.caption ?? '';
  return [{ type: 'reply', data: { id: idOf(quoted, user), text } }];
}

function fromMessage(message: Message, me: Identity): InboundMessage | undefined {
  const text = message.text ?? message.caption ?? '';
  const attachments = attachmentsOf(message);
  if (text === '' && attachments.length === 0) return undefined;
  const user = isEphemeral(message) ? message.from!.id : undefined;
  return {
    id: idOf(message, user),
    conversation: conversationOf(message, user),
    // For a post made as a chat, `from` is a stand-in that many chats share.
    author: authorOf(message.sender_chat ?? message.from),
    text,
    command: commandIn(message, me) ?? null,
    mentionsMe: mentionsBot(message, me),
    segments: [
      ...quotesOf(message, user),
      ...(text === '' ? [] : [{ type: 'text', data: { text } }]),
      ...attachments,
    ],
    timestamp: (message.edit_date ?? message.date) * 1000 || undefined,
  };
}

function fromPress({ id, from, message, data }: CallbackQuery): InboundMessage | undefined {
  // A press in inline mode has no chat, and one on a game has no value.
  if (!message || data === undefined) return undefined;
  const user = isEphemeral(message) ? from.id : undefined;
  const { value, topic } = parseData(data);
  // A message that is too old for Telegram to describe has the date 0, and no topic.
  const place = message.date === 0 && { is_topic_message: true, message_thread_id: topic };
  return {
    id: toPressId(idOf(message, user), id),
    conversation: conversationOf({ ...message, ...place }, user),
    author: authorOf(from),
    text: value,
    control: true,
  };
}

/** Update ids can restart lower and repeat, so identity comes from the message. */
function eventIdOf(update: Update, posted: Message, id: string): string | undefined {
  // Edit dates are whole seconds, so the update's id distinguishes two quick edits.
  if (isEdit(update)) return `edit/${posted.chat.id}/${id}/${posted.edit_date}/${update.update_id}`;
  // Telegram may use an ephemeral message's id again once the message is gone.
  return isEphemeral(posted) ? `ephemeral/${posted.chat.id}/${id}/${posted.date}` : undefined;
}

/** `undefined` for an update that is neither a message with content nor a press in a chat. */
export function toMessage(update: Update, me: Identity): InboundMessage | undefined {
  const posted = messageIn(update);
  const message = posted
    ? fromMessage(posted, me)
    : update.callback_query && fromPress(update.callback_query);
  if (!message) return undefined;
  const eventId = posted && eventIdOf(update, posted, message.id);
  return { ...message, eventId, isEdit: isEdit(update) || undefined, raw: update };
}
