/** OneBot's events as messages, without credentials or forwarded content. */
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { InboundMessage } from '../../core/message.ts';
import { withoutRkeys } from './rkey.ts';
import { normalise, toAuthor, wireId, wireMessage, wireSender } from './segments.ts';
import type { Packet } from './session.ts';

/** Servers write 0 for an id that does not apply, such as the group of a notice in a private chat. */
const optionalId = wireId.nullish().transform((id) => (id && id !== '0' ? id : undefined));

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

const otherEvent = common.extend({ user_id: optionalId, group_id: optionalId });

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

function readMessage(raw: Packet): InboundMessage | undefined {
  const event = messageEvent.parse(raw);
  if (event.user_id === event.self_id) return undefined;
  const conversation = conversationOf(event);
  const segments = event.message.map((segment) => normalise(segment, event.self_id));
  return {
    id: event.message_id,
    // NapCat's ids are short hashes, so they eventually repeat.
    eventId: `${conversation.kind}:${conversation.id}/${event.message_id}@${event.time}`,
    conversation,
    author: toAuthor({ ...event.sender, user_id: event.user_id }),
    text: segments.map(({ type, data }) => (type === 'text' ? data.text : '')).join(''),
    segments,
    timestamp: event.time * 1000,
    raw,
  };
}

/** A notice or a request has no identity, so it is never taken for a duplicate. */
function readOther(raw: Packet): InboundMessage {
  const { time, self_id, user_id, group_id } = otherEvent.parse(raw);
  return {
    id: randomUUID(),
    conversation: group_id
      ? { kind: 'group', id: group_id }
      : { kind: 'private', id: user_id ?? self_id },
    author: toAuthor({ user_id }),
    text: '',
    segments: [],
    timestamp: time * 1000,
    raw,
  };
}

/** Gives nothing for the account's own message, and throws for an event of the wrong shape. */
export function readEvent(event: Packet): InboundMessage | undefined {
  const raw = withoutRkeys(withoutForwarded(event)) as Packet;
  return raw.post_type === 'message' ? readMessage(raw) : readOther(raw);
}
