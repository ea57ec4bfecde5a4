/** Discord's events as the messages that a handler receives. */
import type { APIMessage, APIMessageComponentInteraction, APIUser } from 'discord-api-types/v10';
import type { GatewayMessageCreateDispatchData } from 'discord-api-types/v10';
import { toMediaSegment } from '../../adapter-kit/attachments.ts';
import type { Author, InboundMessage, Segment } from '../../core/message.ts';
import { toPressId } from '../../messages/press-id.ts';

/** A thread is a channel with an id of its own, so it is a conversation like any other. */
function conversationOf(id: string, guildId: string | undefined): InboundMessage['conversation'] {
  return guildId
    ? { kind: 'channel', id, parent: { kind: 'group', id: guildId } }
    : { kind: 'private', id };
}

export function authorOf(user: APIUser, nick?: string | null): Author {
  return { id: user.id, displayName: nick ?? user.global_name ?? user.username };
}

export function segmentsOf(message: APIMessage): Segment[] {
  const { id, channel_id, content: text, attachments, referenced_message: quoted } = message;
  return [
    ...(quoted ? [{ type: 'reply', data: { id: quoted.id, text: quoted.content } }] : []),
    ...(text ? [{ type: 'text', data: { text } }] : []),
    // An attachment's address is signed and expires, so it is looked up again when it is wanted.
    ...attachments.map((file) =>
      toMediaSegment({
        kind: 'file',
        value: `${channel_id}/${id}/${file.id}`,
        mime_type: file.content_type,
        file_name: file.filename,
        size: file.size,
      }),
    ),
  ];
}

export function fromMessage(message: GatewayMessageCreateDispatchData): InboundMessage {
  const { id, channel_id, guild_id, author, member, edited_timestamp: editedAt } = message;
  return {
    id,
    // An edit comes again with its link's preview, and then its time has lost the microseconds.
    eventId: editedAt ? `${id}/${Date.parse(editedAt)}` : id,
    isEdit: editedAt ? true : undefined,
    conversation: conversationOf(channel_id, guild_id),
    author: authorOf(author, member?.nick),
    text: message.content ?? '',
    segments: segmentsOf(message),
    timestamp: Date.parse(editedAt ?? message.timestamp) || undefined,
    raw: message,
  };
}

export function fromPress(press: APIMessageComponentInteraction): InboundMessage {
  // The token lets anyone post as the bot for a quarter of an hour.
  const { token: _, ...raw } = press;
  const { id, message, guild_id, member, data } = press;
  const user = member?.user ?? press.user;
  return {
    id: toPressId(message.id, id),
    conversation: conversationOf(message.channel_id, guild_id),
    author: user && authorOf(user, member?.nick),
    text: data.custom_id,
    control: true,
    raw,
  };
}
