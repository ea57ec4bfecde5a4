/** Converts a conversation to its inbox lane, and an operator's name for a conversation to lanes. */
import type { Conversation, InboundMessage } from './message.ts';

const KINDS = ['', 'private:', 'group:'];

export function escapePart(part: string): string {
  return part.replace(/[%/:]/g, encodeURIComponent);
}

/** `general` for a channel, `private:42` for other kinds, and `general/7` for a thread. */
export function laneOf({ kind = 'channel', id, threadId }: InboundMessage['conversation']): string {
  const base = kind === 'channel' ? escapePart(id) : `${kind}:${escapePart(id)}`;
  return threadId === undefined ? base : `${base}/${escapePart(threadId)}`;
}

/** Whether `lane` is `parent`, or one of its threads. */
export function isWithin(lane: string | undefined, parent: string): boolean {
  return lane !== undefined && `${lane}/`.startsWith(`${parent}/`);
}

function unescapePart(part: string): string {
  return part.replace(/%(25|2F|3A)/g, decodeURIComponent);
}

/** The reverse of `laneOf`. A conversation's `parent` is not part of its lane. */
export function conversationOf(lane: string): Omit<Conversation, 'endpoint'> {
  const [, kind = 'channel', id, threadId] = /^(?:(private|group):)?([^/]*)(?:\/(.*))?$/s.exec(
    lane,
  )!;
  const conversation = { kind: kind as Conversation['kind'], id: unescapePart(id!) };
  return threadId === undefined
    ? conversation
    : { ...conversation, threadId: unescapePart(threadId) };
}

/**
 * The lanes that an operator may mean by a conversation's name. An inbox's lanes carry the kind and
 * the thread (`private:42`, `general/7`), and an outbox's are the platform's bare id.
 */
export function lanesNamed(conversation: string, direction: 'in' | 'out'): string[] {
  const bare = conversationOf(conversation).id;
  const others = direction === 'in' ? KINDS.map((kind) => kind + escapePart(conversation)) : [bare];
  return [...new Set([conversation, ...others])];
}
