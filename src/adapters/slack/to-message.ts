/** Slack's messages, presses and slash commands as the messages that a handler receives. */
import { digestOf } from '../../adapter-kit/digest.ts';
import type { Command, InboundMessage } from '../../core/message.ts';
import { parseCommand } from '../../messages/command.ts';
import { toPressId } from '../../messages/press-id.ts';
import { QUOTED_BUTTON } from './blocks.ts';
import { isDirect, postIdOf, timeOf, toCommandId } from './ids.ts';
import type { Identity, SlackAction, SlackCommand, SlackInteraction } from './payloads.ts';
import type { SlackMessage } from './payloads.ts';
import { segmentsOf } from './segments.ts';
import { fromSlackText } from './text.ts';

/** The bot, and how it is set to answer. */
export interface Listener extends Identity {
  replyInThread: boolean;
  /** The token has the scope for looking up users. */
  readsNames: boolean;
}

export function conversationOf(id: string, threadId?: string): InboundMessage['conversation'] {
  return { kind: isDirect(id) ? 'private' : 'channel', id, threadId };
}

export function isOwn({ user, bot_id }: Partial<SlackMessage>, self: Identity): boolean {
  return user === self.user_id || (bot_id !== undefined && bot_id === self.bot_id);
}

/** The first message of a thread names itself as the thread, yet belongs to the channel. */
function threadAbove(ts: string, thread: string | undefined): string | undefined {
  return thread === ts ? undefined : thread;
}

/** The thread of the conversation that a message belongs to. */
export function threadOf(
  channel: string,
  message: SlackMessage,
  self: Listener,
): string | undefined {
  const { ts, thread_ts, subtype } = message;
  // A quoted reply of ours lies in a thread, but belongs to the conversation that it answered.
  if (isOwn(message, self))
    return subtype === 'thread_broadcast' ? undefined : threadAbove(ts, thread_ts);
  return self.replyInThread && !isDirect(channel) ? (thread_ts ?? ts) : threadAbove(ts, thread_ts);
}

export function mentionsIn(text: string, self: Identity): RegExpExecArray[] {
  return [...text.matchAll(/<@(\w+)(?:\|[^<>]*)?>/g)].filter(([, id]) => id === self.user_id);
}

/** Slack keeps a leading slash for its own commands, so people type a space or a mention first. */
function commandIn(text: string, self: Identity): Command | null {
  const trimmed = text.trimStart();
  const [mention] = mentionsIn(trimmed, self);
  const rest = mention?.index === 0 ? trimmed.slice(mention[0].length) : trimmed;
  return parseCommand(fromSlackText(rest.replace(/^[:,]?\s+/, '')), self.user) ?? null;
}

/** One message comes under several event ids, and as a mention too, so identity is its own `ts`. */
export function fromMessage(
  channel: string,
  message: SlackMessage,
  self: Listener,
): InboundMessage {
  const { ts, text = '', edited, bot_id, user = bot_id } = message;
  return {
    id: ts,
    eventId: edited ? `${channel}/${ts}/${edited.ts}` : `${channel}/${ts}`,
    isEdit: edited ? true : undefined,
    conversation: conversationOf(channel, threadOf(channel, message, self)),
    author: user ? { id: user, isBot: Boolean(bot_id) } : undefined,
    text: fromSlackText(text ?? ''),
    segments: segmentsOf(message),
    command: commandIn(text ?? '', self),
    mentionsMe: mentionsIn(text ?? '', self).length > 0 || message.parent_user_id === self.user_id,
    timestamp: timeOf(edited?.ts ?? ts),
  };
}

/** Each kind of menu or picker has its own member, such as `selected_option` or `selected_users`. */
function choiceOf(action: SlackAction): string | undefined {
  const key = Object.keys(action).find((name) => name.startsWith('selected_'));
  if (key === undefined) return undefined;
  return [action[key] ?? []]
    .flat()
    .map((choice) => String(Object(choice).value ?? choice))
    .join('\n');
}

/** `undefined` for a press that is not on a message, such as one in a modal. */
export function fromPress(press: SlackInteraction): InboundMessage | undefined {
  const { user, container, message, actions } = press;
  const { channel_id: channel, message_ts: ts, thread_ts = message?.thread_ts } = container ?? {};
  const action = actions?.[0];
  if (!channel || !ts || !action || !user) return undefined;
  // A press's id begins with the id in its message's receipt, which is not always a `ts`.
  const receiptId = postIdOf(action.block_id ?? '') ?? message?.files?.[0]?.id;
  // The application's own blocks have no such mark, and a quoted upload is not broadcast.
  const isQuoted =
    action.action_id?.startsWith(QUOTED_BUTTON) || message?.subtype === 'thread_broadcast';
  return {
    id: toPressId(receiptId ? toPressId(receiptId, ts) : ts, `${user.id}-${action.action_ts}`),
    conversation: conversationOf(channel, isQuoted ? undefined : threadAbove(ts, thread_ts)),
    author: { id: user.id, displayName: user.name ?? user.username, isBot: false },
    text: action.value ?? choiceOf(action) ?? action.action_id,
    timestamp: timeOf(action.action_ts),
    control: true,
    raw: press,
  };
}

/** A slash command has no id or time. Its trigger is unique, and the same in a repeat. */
export function fromCommand(command: SlackCommand): InboundMessage {
  const { user_id, user_name, channel_id, trigger_id } = command;
  const args = fromSlackText(command.text ?? '').trim();
  return {
    id: toCommandId(user_id, digestOf(trigger_id)),
    conversation: conversationOf(channel_id),
    author: { id: user_id, displayName: user_name, isBot: false },
    text: `${command.command} ${args}`.trimEnd(),
    command: { name: command.command.replace(/^\//, ''), args },
    isInteraction: true,
    raw: command,
  };
}
