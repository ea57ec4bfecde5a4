/** Discord's other dispatches as the events that `onEvent` receives. */
import { GatewayDispatchEvents as Events } from 'discord-api-types/v10';
import type {
  GatewayDispatchPayload,
  GatewayMessageCreateDispatchData,
  GatewayMessageReactionAddDispatchData,
} from 'discord-api-types/v10';
import type { InboundEvent } from '../../core/message.ts';
import type { Servers } from './servers.ts';
import { actorOf, authorOf, conversationOf, withoutToken, type Bot } from './to-message.ts';

export interface Surroundings {
  readonly bot: Bot;
  readonly servers: Servers;
  /** The session and sequence of the dispatch. A resume repeats both, and few dispatches have an id. */
  readonly id: string;
}

/** The conversation of an event that names no channel and no server, such as a purchase. */
const APPLICATION = { id: 'application' };

function fromReaction(
  reaction: GatewayMessageReactionAddDispatchData,
  added: boolean,
  id: string,
): InboundEvent {
  const { channel_id, guild_id, message_id, user_id, emoji } = reaction;
  return {
    kind: 'reaction',
    id,
    conversation: conversationOf(channel_id, guild_id),
    author: actorOf(reaction) ?? { id: user_id },
    // A custom emoji that has been deleted has no name.
    emoji: emoji.id ? `${emoji.name ?? '_'}:${emoji.id}` : emoji.name!,
    added,
    target: { id: message_id },
    raw: reaction,
  };
}

/** The notice that a server posts in its system channel for a new member. */
export function fromJoinNotice(notice: GatewayMessageCreateDispatchData): InboundEvent {
  const { id, channel_id, guild_id, author } = notice;
  const member = authorOf(author, notice.member?.nick);
  const conversation = conversationOf(channel_id, guild_id);
  return { kind: 'join', id, conversation, author: member, member, isMe: false, raw: notice };
}

/** The reactions, deletions, joins and leaves in a dispatch. It is `undefined` for one of another kind. */
export function toChatEvents(
  { t, d }: GatewayDispatchPayload,
  { bot, servers, id }: Surroundings,
): InboundEvent[] | undefined {
  const me = { member: { id: bot.id, displayName: bot.name, isBot: true }, isMe: true };
  switch (t) {
    case Events.MessageReactionAdd:
    case Events.MessageReactionRemove:
      return d.user_id === bot.id ? [] : [fromReaction(d, t === Events.MessageReactionAdd, id)];
    case Events.MessageDelete:
    case Events.MessageDeleteBulk: {
      const conversation = conversationOf(d.channel_id, d.guild_id);
      const ids = 'ids' in d ? d.ids : [d.id];
      return ids.map((id) => ({ kind: 'delete', id, conversation, target: { id }, raw: d }));
    }
    case Events.GuildMemberAdd:
    case Events.GuildMemberRemove: {
      // The bot's own coming and going is heard from GUILD_CREATE and GUILD_DELETE.
      if (d.user.id === bot.id) return [];
      const member = authorOf(d.user, 'nick' in d ? d.nick : undefined);
      const about = { id, conversation: servers.conversationOf(d.guild_id), member, raw: d };
      // Discord does not tell whether a member left or was removed.
      return t === Events.GuildMemberAdd
        ? [{ kind: 'join', ...about, author: member, isMe: false }]
        : [{ kind: 'leave', ...about, isMe: false }];
    }
    case Events.GuildCreate: {
      if (!servers.isNew(d)) return undefined;
      // A large server's lists of members would make the event too large to store.
      const raw = { ...d, members: [], presences: [], voice_states: [] };
      return [{ kind: 'join', id, conversation: servers.conversationOf(d.id), ...me, raw }];
    }
    case Events.GuildDelete:
      if (d.unavailable) return undefined;
      return [{ kind: 'leave', id, conversation: servers.conversationOf(d.id), ...me, raw: d }];
    default:
      return undefined;
  }
}

/** Any dispatch, in its channel, or else where its server's events go. */
export function toPlatformEvent(
  { t: name, d }: GatewayDispatchPayload,
  { servers, id }: Surroundings,
): InboundEvent {
  const data = Object(d);
  const subject = /^(GUILD|CHANNEL|THREAD)_(CREATE|UPDATE|DELETE)$/.exec(name)?.[1];
  const guild = subject === 'GUILD' ? data.id : data.guild_id;
  const channel = subject && subject !== 'GUILD' ? data.id : (data.channel_id ?? data.channel?.id);
  const outsideChannels = guild ? servers.conversationOf(guild) : APPLICATION;
  return {
    kind: 'platform',
    name,
    id,
    conversation: channel ? conversationOf(channel, guild) : outsideChannels,
    author:
      actorOf({ ...data, user: data.user ?? data.author }) ??
      (data.user_id ? { id: data.user_id } : undefined),
    raw: withoutToken(d),
  };
}
