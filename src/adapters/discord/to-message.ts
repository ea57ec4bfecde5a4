/** Discord's messages and interactions as the messages that a handler receives. */
import type {
  APIApplicationCommandInteraction,
  APIApplicationCommandInteractionDataOption,
  APIAttachment,
  APIEmbed,
  APIInteraction,
  APIMessage,
  APIMessageComponentInteraction,
  APIMessageSnapshot,
  APIUser,
  GatewayMessageCreateDispatchData,
} from 'discord-api-types/v10';
import { toMediaSegment } from '../../adapter-kit/attachments.ts';
import type { MediaRef } from '../../core/content.ts';
import type { Author, InboundMessage, Segment } from '../../core/message.ts';
import { parseCommand } from '../../messages/command.ts';
import { toPressId } from '../../messages/press-id.ts';

export interface Bot {
  readonly id: string;
  /** Unknown in a session that release 0.1.0 began. */
  name?: string | undefined;
}

/** A thread is a channel with an id of its own, so it is a conversation like any other. */
export function conversationOf(
  id: string,
  guildId: string | undefined,
): InboundMessage['conversation'] {
  return guildId
    ? { kind: 'channel', id, parent: { kind: 'group', id: guildId } }
    : { kind: 'private', id };
}

export function authorOf(user: APIUser, nick?: string | null): Author {
  const displayName = nick ?? user.global_name ?? user.username;
  return { id: user.id, displayName, isBot: user.bot === true };
}

/** Who caused an event. In a server, Discord names a member in place of a user. */
export function actorOf(event: {
  member?: { user: APIUser; nick?: string | null };
  user?: APIUser;
}): Author | undefined {
  const user = event.member?.user ?? event.user;
  return user && authorOf(user, event.member?.nick);
}

/** An interaction's token lets anyone post as the bot for a quarter of an hour. */
export function withoutToken(data: unknown): unknown {
  const { token: _, ...rest } = Object(data);
  return rest;
}

function toAttachment(file: APIAttachment, place: Pick<MediaRef, 'kind' | 'value'>): Segment {
  const { content_type: mime_type, filename: file_name, size } = file;
  return toMediaSegment({ ...place, mime_type, file_name, size });
}

function toEmbed({ author, title, description, fields = [], footer, url }: APIEmbed): Segment {
  const rows = fields.map(({ name, value }) => `${name}: ${value}`);
  const text = [author?.name, title, description, ...rows, footer?.text].filter(Boolean).join('\n');
  return { type: 'embed', data: { text, url } };
}

function toText(text: string | undefined): Segment[] {
  return text ? [{ type: 'text', data: { text } }] : [];
}

function toForward({ message }: APIMessageSnapshot): Segment {
  const segments = [...toText(message.content), ...(message.embeds ?? []).map(toEmbed)];
  const text = segments.flatMap(({ data }) => String(data.text) || []).join('\n');
  const timestamp = Date.parse(message.timestamp) || undefined;
  return { type: 'forward', data: { text, entries: [{ timestamp, segments }] } };
}

/** A message's own attachments, and those of what it forwards. */
export function filesOf({ attachments, message_snapshots = [] }: APIMessage): APIAttachment[] {
  return [...attachments, ...message_snapshots.flatMap(({ message }) => message.attachments ?? [])];
}

export function segmentsOf(message: APIMessage): Segment[] {
  const { id, channel_id, embeds, message_snapshots = [] } = message;
  const quoted = message.referenced_message;
  return [
    ...(quoted ? [{ type: 'reply', data: { id: quoted.id, text: quoted.content } }] : []),
    ...toText(message.content),
    ...message_snapshots.map(toForward),
    // An attachment's address is signed and expires, so it is looked up again when it is wanted.
    ...filesOf(message).map((file) =>
      toAttachment(file, { kind: 'file', value: `${channel_id}/${id}/${file.id}` }),
    ),
    ...(embeds ?? []).map(toEmbed),
  ];
}

/** An edit comes again with its link's preview, and then its time has lost the microseconds. */
export function eventIdOf({ id, edited_timestamp: editedAt }: APIMessage): string {
  return editedAt ? `${id}/${Date.parse(editedAt)}` : id;
}

export function fromMessage(message: GatewayMessageCreateDispatchData, bot: Bot): InboundMessage {
  const { id, channel_id, guild_id, author, member, edited_timestamp: editedAt } = message;
  const text = message.content ?? '';
  const addressed = [...(message.mentions ?? []), message.referenced_message?.author];
  const afterMention = text.replace(/^<@!?(\d+)>\s*/, (all, user) => (user === bot.id ? '' : all));
  return {
    id,
    eventId: eventIdOf(message),
    isEdit: editedAt ? true : undefined,
    conversation: conversationOf(channel_id, guild_id),
    author: authorOf(author, member?.nick),
    text,
    segments: segmentsOf(message),
    command: parseCommand(afterMention, bot.name),
    mentionsMe: addressed.some((user) => user?.id === bot.id) || undefined,
    timestamp: Date.parse(editedAt ?? message.timestamp) || undefined,
    raw: message,
  };
}

export function fromPress(press: APIMessageComponentInteraction): InboundMessage {
  const { id, message, guild_id, data } = press;
  return {
    id: toPressId(message.id, id),
    conversation: conversationOf(message.channel_id, guild_id),
    author: actorOf(press),
    text: 'values' in data ? data.values.join('\n') : data.custom_id,
    control: true,
    raw: withoutToken(press),
  };
}

function channelOf({ channel, channel_id }: APIInteraction): string | undefined {
  return channel?.id ?? channel_id;
}

/** The names of subcommands, then the values of options. */
function wordsOf(options: readonly APIApplicationCommandInteractionDataOption[] = []): string[] {
  return options.flatMap((option) =>
    'value' in option ? String(option.value) : [option.name, ...wordsOf(option.options)],
  );
}

/** A slash command, or an entry of a context menu, whose `args` is the id of its user or message. */
export function fromCommand(interaction: APIApplicationCommandInteraction): InboundMessage {
  const { id, guild_id, data } = interaction;
  const options = 'options' in data ? data.options : [];
  const args = 'target_id' in data ? data.target_id : wordsOf(options).join(' ');
  const text = `/${data.name} ${args}`.trimEnd();
  const resolved = 'resolved' in data ? data.resolved : undefined;
  const files = resolved && 'attachments' in resolved ? resolved.attachments : undefined;
  return {
    id,
    eventId: id,
    conversation: conversationOf(channelOf(interaction)!, guild_id),
    author: actorOf(interaction),
    text,
    segments: [
      ...toText(text),
      // No message holds these, so they can be had only until their addresses expire.
      ...Object.values(files ?? {}).map((file) =>
        toAttachment(file, { kind: 'url', value: file.url }),
      ),
    ],
    command: { name: data.name, args },
    isInteraction: true,
    raw: withoutToken(interaction),
  };
}
