/** OneBot's events as messages, without credentials or forwarded content. */
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Command, InboundMessage, Segment } from '../../core/message.ts';
import { parseCommand } from '../../messages/command.ts';
import type { OwnMessages } from './own-messages.ts';
import { withoutRkeys } from './rkey.ts';
import { normaliseMessage, toAuthor, wireId, wireMessage, wireSender } from './segments.ts';
import type { Packet } from './session.ts';

/** Servers write 0 for an id that does not apply, such as the group of a notice in a private chat. */
export const optionalId = wireId.nullish().transform((id) => (id && id !== '0' ? id : undefined));

const common = z.object({ time: z.number(), self_id: wireId });

const messageFields = common.extend({
  sub_type: z.string().nullish(),
  message_id: wireId,
  user_id: wireId,
  message: wireMessage,
  sender: wireSender,
});

const messageEvent = z.discriminatedUnion('message_type', [
  messageFields.extend({ message_type: z.literal('group'), group_id: wireId }),
  messageFields.extend({ message_type: z.literal('private'), group_id: optionalId }),
]);

export const otherEvent = common.extend({ user_id: optionalId, group_id: optionalId });

function conversationOf(event: z.output<typeof messageEvent>): InboundMessage['conversation'] {
  if (event.message_type === 'group') return { kind: 'group', id: event.group_id };
  // A temporary chat is reached through a group.
  const group = event.sub_type === 'group' && event.group_id;
  return {
    kind: 'private',
    id: event.user_id,
    ...(group && { parent: { kind: 'group', id: group } }),
  };
}

/** NapCat can put a forward's whole content in the event. What is stored only refers to it. */
function withoutForwarded(event: Packet): Packet {
  if (!Array.isArray(event.message)) return event;
  const message = event.message.map((segment) =>
    segment?.type === 'forward' ? { type: 'forward', data: { id: segment.data?.id } } : segment,
  );
  return { ...event, message };
}

function textOf(segments: readonly Segment[]): string {
  return segments.map(({ type, data }) => (type === 'text' ? data.text : '')).join('');
}

/** A mention before a command, or joined to its name, says whom it is for. */
function commandIn(segments: readonly Segment[], selfId: string): Command | undefined {
  const start = segments.findIndex((segment) => textOf([segment]).trim() !== '');
  if (start < 0) return undefined;
  const isBareName = /^\s*\S+$/.test(textOf([segments[start]!]));
  const head = segments.slice(0, isBareName ? start + 2 : start);
  const mentions = head.filter(({ type }) => type === 'at');
  if (mentions.length > 0 && !mentions.some(({ data }) => data.self)) return undefined;
  const text = textOf(segments);
  return parseCommand(start > 0 ? text.trimStart() : text, selfId);
}

function readMessage(raw: Packet, own: OwnMessages): InboundMessage | undefined {
  const event = messageEvent.parse(raw);
  if (event.user_id === event.self_id) return undefined;
  const conversation = conversationOf(event);
  const segments = normaliseMessage(event.message_id, event.message, event.self_id);
  return {
    id: event.message_id,
    // NapCat's ids are short hashes, so they eventually repeat.
    eventId: `${conversation.kind}:${conversation.id}/${event.message_id}@${event.time}`,
    conversation,
    author: toAuthor({ ...event.sender, user_id: event.user_id }),
    text: textOf(segments),
    segments,
    command: commandIn(segments, event.self_id) ?? null,
    mentionsMe: segments.some(({ type, data }) =>
      type === 'reply' ? own.sent.get(String(data.id)) : type === 'at' && data.self,
    ),
    timestamp: event.time * 1000,
    raw,
  };
}

/** Where a notice or a request belongs. */
export function placeOf(event: z.output<typeof otherEvent>): InboundMessage['conversation'] {
  const { self_id, user_id = self_id, group_id } = event;
  return group_id ? { kind: 'group', id: group_id } : { kind: 'private', id: user_id };
}

/** A notice or a request has no identity, so it is never taken for a duplicate. */
function readOther(raw: Packet): InboundMessage {
  const event = otherEvent.parse(raw);
  return {
    id: randomUUID(),
    conversation: placeOf(event),
    author: toAuthor(event),
    text: '',
    segments: [],
    timestamp: event.time * 1000,
    raw,
  };
}

/** What may be stored of an event. */
export function toRaw(event: Packet): Packet {
  return withoutRkeys(withoutForwarded(event)) as Packet;
}

/** Gives nothing for the account's own message, and throws for an event of the wrong shape. */
export function readEvent(event: Packet, own: OwnMessages): InboundMessage | undefined {
  const raw = toRaw(event);
  return raw.post_type === 'message' ? readMessage(raw, own) : readOther(raw);
}
