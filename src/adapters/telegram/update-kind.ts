/** What kind of thing an update is, and who sent it, for deciding whether it starts a turn. */
import type { Message, Update } from '@grammyjs/types';

/** The fields that say where, when and by whom any message was sent, and not what it is. */
const ENVELOPE: Readonly<Record<keyof Message.MediaMessage | 'entities', true>> = {
  message_id: true,
  message_thread_id: true,
  from: true,
  sender_chat: true,
  date: true,
  guest_query_id: true,
  business_connection_id: true,
  chat: true,
  is_topic_message: true,
  direct_messages_topic: true,
  sender_tag: true,
  receiver_user: true,
  ephemeral_message_id: true,
  sender_boost_count: true,
  sender_business_bot: true,
  forward_origin: true,
  is_automatic_forward: true,
  reply_to_message: true,
  reply_to_checklist_task_id: true,
  reply_to_poll_option_id: true,
  is_paid_post: true,
  external_reply: true,
  quote: true,
  reply_to_story: true,
  via_bot: true,
  guest_bot_caller_user: true,
  guest_bot_caller_chat: true,
  edit_date: true,
  has_protected_content: true,
  show_caption_above_media: true,
  is_from_offline: true,
  author_signature: true,
  link_preview_options: true,
  effect_id: true,
  paid_star_count: true,
  reply_markup: true,
  caption: true,
  caption_entities: true,
  media_group_id: true,
  has_media_spoiler: true,
  entities: true,
};

export function messageIn(update: Update): Message | undefined {
  return (
    update.message ?? update.edited_message ?? update.channel_post ?? update.edited_channel_post
  );
}

export function kindOfUpdate(update: Update): string {
  return Object.keys(update).find((key) => key !== 'update_id') ?? 'empty';
}

/** Telegram's own name for what a message holds, such as `successful_payment`. */
export function kindOfContent(message: Message): string | undefined {
  const fields = Object.entries(message).filter(([field]) => !Object.hasOwn(ENVELOPE, field));
  // A field that a later Bot API adds to every message is most likely a flag or a name.
  return (fields.find(([, value]) => value instanceof Object) ?? fields[0])?.[0];
}

export function isEdit(update: Update): boolean {
  return (update.edited_message ?? update.edited_channel_post) !== undefined;
}

/** A post made as a channel, or by an anonymous administrator, names a bot as its stand-in sender. */
export function isFromBot({ message, edited_message }: Update): boolean {
  const { from, sender_chat } = message ?? edited_message ?? {};
  return from?.is_bot === true && !sender_chat;
}
