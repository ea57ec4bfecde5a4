/** Slack's events as the messages that a handler receives. */
import type { GenericMessageEvent, MessageMetadata } from '@slack/types';
import { toMediaSegment } from '../../adapter-kit/attachments.ts';
import type { InboundMessage, Segment } from '../../core/message.ts';
import { toPressId } from '../../messages/press-id.ts';
import { QUOTED_BUTTON } from './blocks.ts';
import { fromSlackText } from './text.ts';

/** What a message has in every event that carries one, and in history. */
export type SlackMessage = Pick<
  GenericMessageEvent,
  'ts' | 'text' | 'thread_ts' | 'bot_id' | 'files' | 'edited'
> & { user?: string; subtype?: string; metadata?: MessageMetadata };

/** A `block_actions` payload, which `@slack/types` does not describe. */
export interface SlackPress {
  readonly [key: string]: unknown;
  user: { id: string; name?: string };
  container: { channel_id?: string; message_ts?: string; thread_ts?: string };
  message?: SlackMessage;
  actions: { action_id: string; action_ts: string; value?: string }[];
}

/** Each of these lets its holder act as the app, or pass for Slack. */
const CREDENTIALS = ['token', 'response_url', 'response_urls', 'bot_access_token', 'interactivity'];

/** Only the channel's id shows its kind in every event, and a press must share its message's conversation. */
export function isDirect(channel: string): boolean {
  return channel.startsWith('D');
}

function conversationOf(id: string, threadId: string | undefined): InboundMessage['conversation'] {
  return { kind: isDirect(id) ? 'private' : 'channel', id, threadId };
}

/** The first message of a thread names itself as the thread, yet belongs to the channel. */
function threadOf(ts: string, thread: string | undefined): string | undefined {
  return thread === ts ? undefined : thread;
}

/** The `ts` in the id of a message or of a press. A file's id has none. */
export function tsOf(id: string): string | undefined {
  return id.split(':', 2).find((part) => !part.startsWith('F'));
}

export function timeOf(ts: string): number {
  return Math.floor(Number(ts) * 1000);
}

export function segmentsOf({ text, files = [] }: SlackMessage): Segment[] {
  return [
    ...(text ? [{ type: 'text', data: { text: fromSlackText(text) } }] : []),
    ...files.map(({ id, mimetype, name, size }) =>
      toMediaSegment({
        kind: 'file',
        value: id,
        mime_type: mimetype,
        file_name: name ?? undefined,
        size,
      }),
    ),
  ];
}

/** One message comes under several event ids, and as a mention too, so identity is its own `ts`. */
export function fromMessage(
  channel: string,
  message: SlackMessage,
  startsThread: boolean,
): InboundMessage {
  const { ts, thread_ts, edited, user = message.bot_id } = message;
  return {
    id: ts,
    eventId: edited ? `${channel}/${ts}/${edited.ts}` : `${channel}/${ts}`,
    isEdit: edited ? true : undefined,
    conversation: conversationOf(
      channel,
      startsThread ? (thread_ts ?? ts) : threadOf(ts, thread_ts),
    ),
    author: user ? { id: user } : undefined,
    text: fromSlackText(message.text ?? ''),
    segments: segmentsOf(message),
    timestamp: timeOf(edited?.ts ?? ts),
  };
}

/** `undefined` for a press that is not on a message, such as one in a modal. */
export function fromPress(press: SlackPress): InboundMessage | undefined {
  const { user, container, message, actions } = press;
  const { channel_id: channel, message_ts: ts, thread_ts = message?.thread_ts } = container ?? {};
  const action = actions?.[0];
  if (!channel || !ts || !action || !user) return undefined;
  // A press's id begins with the id in its message's receipt, which for an upload is the file's.
  const upload = message?.files?.[0]?.id;
  const isQuoted = action.action_id?.startsWith(QUOTED_BUTTON);
  return {
    id: toPressId(upload ? toPressId(upload, ts) : ts, `${user.id}-${action.action_ts}`),
    conversation: conversationOf(channel, isQuoted ? undefined : threadOf(ts, thread_ts)),
    author: { id: user.id, displayName: user.name },
    text: action.value ?? action.action_id,
    timestamp: timeOf(action.action_ts),
    control: true,
    raw: Object.fromEntries(Object.entries(press).filter(([key]) => !CREDENTIALS.includes(key))),
  };
}
