/** OneBot's notices and requests as the events that `onEvent` receives. */
import { z } from 'zod';
import { digestOf } from '../../adapter-kit/digest.ts';
import type { InboundEvent } from '../../core/message.ts';
import { toEmoji } from './emoji.ts';
import { optionalId, otherEvent, placeOf } from './events.ts';
import { toAuthor, wireId } from './segments.ts';
import type { Packet } from './session.ts';

const notice = otherEvent.extend({ operator_id: optionalId, sub_type: z.string().nullish() });
const membership = notice.extend({ group_id: wireId, user_id: wireId });
const aboutMessage = notice.extend({ message_id: wireId });
const emojiLike = aboutMessage.extend({
  likes: z.array(z.object({ emoji_id: wireId })),
  // Older versions report only additions.
  is_add: z.boolean().default(true),
});
const lagrangeReaction = aboutMessage.extend({ code: wireId });

type Common = Pick<InboundEvent, 'id' | 'conversation' | 'author' | 'timestamp' | 'raw'>;

/** A notice has no id, so its identity is all that it says, which includes its second. */
function commonOf(raw: Packet): Common {
  const event = notice.parse(raw);
  return {
    id: digestOf(raw),
    conversation: placeOf(event),
    author: toAuthor({ user_id: event.operator_id ?? event.user_id }),
    timestamp: event.time * 1000,
    raw,
  };
}

function readMembership(kind: 'join' | 'leave', raw: Packet): InboundEvent[] {
  const { self_id, user_id, sub_type } = membership.parse(raw);
  const isMe = user_id === self_id || sub_type === 'kick_me' || sub_type === 'disband';
  return [{ ...commonOf(raw), kind, member: { id: isMe ? self_id : user_id }, isMe }];
}

function readRecall(raw: Packet): InboundEvent[] {
  return [{ ...commonOf(raw), kind: 'delete', target: { id: aboutMessage.parse(raw).message_id } }];
}

function toReaction(raw: Packet, id: string, emojiId: string, added: boolean): InboundEvent {
  return { ...commonOf(raw), kind: 'reaction', emoji: toEmoji(emojiId), added, target: { id } };
}

const READERS = new Map<unknown, (raw: Packet) => InboundEvent[]>([
  ['group_increase', (raw) => readMembership('join', raw)],
  ['group_decrease', (raw) => readMembership('leave', raw)],
  ['group_recall', readRecall],
  ['friend_recall', readRecall],
  [
    'group_msg_emoji_like',
    (raw) => {
      const { message_id, likes, is_add } = emojiLike.parse(raw);
      return likes.map(({ emoji_id }) => toReaction(raw, message_id, emoji_id, is_add));
    },
  ],
  [
    'reaction',
    (raw) => {
      const { message_id, code, sub_type } = lagrangeReaction.parse(raw);
      return [toReaction(raw, message_id, code, sub_type !== 'remove')];
    },
  ],
]);

/** Whether it is a join, a leave, a deletion or a reaction. */
export function isChatEvent({ post_type, notice_type }: Packet): boolean {
  return post_type === 'notice' && READERS.has(notice_type);
}

/** Such as `notice.notify.poke` or `request.friend`. */
export function nameOf({ post_type, notice_type, request_type, sub_type }: Packet): string {
  return [post_type, notice_type, request_type, notice_type === 'notify' && sub_type]
    .filter((part) => typeof part === 'string')
    .join('.')
    .slice(0, 100);
}

/** Throws for an event of the wrong shape. */
export function readNotice(raw: Packet): InboundEvent[] {
  if (isChatEvent(raw)) return READERS.get(raw.notice_type)!(raw);
  return [{ ...commonOf(raw), kind: 'platform', name: nameOf(raw) }];
}
