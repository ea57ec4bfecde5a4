/** Slack's events as the chat events that `onEvent` receives. */
import type { ReactionAddedEvent, ReactionRemovedEvent } from '@slack/types';
import type { InboundEvent } from '../../core/message.ts';
import { fromEmojiName } from './emoji.ts';
import { timeOf } from './ids.ts';
import type { Identity, MessageEvent, SlackMessage } from './payloads.ts';
import { conversationOf, threadOf, type Listener } from './to-message.ts';

export type ReactionEvent = ReactionAddedEvent | ReactionRemovedEvent;

/** The bot's own leaving comes as `channel_left` or `group_left`, which name no user. */
export interface MemberEvent {
  type: string;
  channel: string;
  user?: string;
  inviter?: string;
  actor_id?: string;
  event_ts: string;
}

export function fromReaction(event: ReactionEvent, threadId: string | undefined): InboundEvent {
  const { type, user, reaction, item, event_ts } = event;
  return {
    kind: 'reaction',
    id: [type, item.ts, user, reaction, event_ts].join('/'),
    conversation: conversationOf(item.channel, threadId),
    author: { id: user },
    emoji: fromEmojiName(reaction),
    added: type === 'reaction_added',
    target: { id: item.ts },
    timestamp: timeOf(event_ts),
    raw: event,
  };
}

export function fromMember(event: MemberEvent, self: Identity, displayName?: string): InboundEvent {
  const { type, channel, user = self.user_id, event_ts } = event;
  const kind = type === 'member_joined_channel' ? 'join' : 'leave';
  const isMe = user === self.user_id;
  // Two events may tell of the bot's leaving, and each has its own fraction of the second.
  const when = isMe && kind === 'leave' ? event_ts.split('.')[0] : event_ts;
  return {
    kind,
    id: `${user}/${when}`,
    conversation: conversationOf(channel),
    author: { id: event.inviter || event.actor_id || user },
    member: isMe ? { id: user, isBot: true } : { id: user, displayName },
    isMe,
    timestamp: timeOf(event_ts),
    raw: event,
  };
}

/** Slack does not tell who deleted a message. */
export function fromDeletion(event: MessageEvent, self: Listener): InboundEvent {
  const { channel, deleted_ts, message, previous_message } = event;
  const ts = (deleted_ts ?? message?.ts)!;
  return {
    kind: 'delete',
    id: ts,
    conversation: conversationOf(channel, threadOf(channel, { ...previous_message, ts }, self)),
    target: { id: ts },
    timestamp: timeOf(event.ts),
    raw: event,
  };
}

/** Events name a user or a channel by its id, or by an object that has one. */
function firstId(...candidates: unknown[]): string | undefined {
  return candidates
    .map((each): unknown => Object(each).id ?? each)
    .find((id): id is string => typeof id === 'string' && id !== '');
}

/** With no channel, the conversation is the user's own, so that a reply is a direct message. */
export function fromOther(name: string, id: string, raw: object, self: Listener): InboundEvent {
  const fields = Object(raw);
  const { assistant_thread: thread, item, message } = fields;
  const user = firstId(fields.user, fields.user_id, thread?.user_id);
  const channel = firstId(fields.channel, fields.channel_id, item?.channel, thread?.channel_id);
  const about: SlackMessage | undefined = message ?? item?.message;
  const conversation: InboundEvent['conversation'] = channel
    ? conversationOf(channel, about ? threadOf(channel, about, self) : (thread ?? fields).thread_ts)
    : { kind: user ? 'private' : 'channel', id: user ?? `event/${name}` };
  return {
    kind: 'platform',
    name,
    id,
    conversation,
    author: user ? { id: user } : undefined,
    timestamp: timeOf(fields.event_ts ?? fields.action_ts) || undefined,
    raw,
  };
}
