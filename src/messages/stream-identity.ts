/** Identifies a stream's events. Their ids are not enough, since a restarted source may reuse them. */
import { createHash, randomUUID } from 'node:crypto';
import { messageOf } from '../core/errors.ts';
import { escapePart } from '../core/lanes.ts';
import type { InboundMessage } from '../core/message.ts';
import type { Skipped } from '../core/transport.ts';

export const ONE_CONVERSATION = 'default';

/** An event repeats another only if it has the same id and content. One with no id repeats nothing. */
export function identify(
  id: string | undefined,
  conversationId: string,
  ...content: string[]
): Pick<InboundMessage, 'id' | 'eventId' | 'conversation'> {
  const conversation = { id: conversationId };
  if (!id?.trim()) return { id: randomUUID(), conversation };
  const hash = createHash('sha256');
  for (const part of content) hash.update(part).update('\n');
  const digest = hash.digest('hex').slice(0, 16);
  return { id, eventId: `${escapePart(conversationId)}/${escapePart(id)}/${digest}`, conversation };
}

/** All that is known of a skipped event's content is its size, which the error gives. */
export function toSkippedMessage({ id, error }: Skipped): InboundMessage {
  return { ...identify(id, ONE_CONVERSATION, messageOf(error)), text: '', raw: { id } };
}
