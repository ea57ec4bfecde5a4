/**
 * Our ids for threads. A topic is its number. What one user and the bot say in ephemeral messages is
 * the thread `ephemeral.<user>`, or `<topic>.ephemeral.<user>`. Every stored reply and draft carries
 * its thread, so none of them can lose its receiver and appear in public. An event that must
 * not wait for a chat's turns has the thread `event.<name>`, which Telegram knows nothing of.
 */
import type { PlaceContext } from '../../core/outbound.ts';
import { FIRST_DIRECT_MESSAGES_CHAT } from './chat-id.ts';

export interface Thread {
  topic: number | undefined;
  /** The only user who sees it. */
  receiver: number | undefined;
}

export function toThreadId({ topic, receiver }: Thread): string | undefined {
  const ephemeral = receiver === undefined ? undefined : `ephemeral.${receiver}`;
  return [topic, ephemeral].filter(Boolean).join('.') || undefined;
}

export function toEventThreadId(...names: (string | number)[]): string {
  return ['event', ...names].join('.');
}

export function parseThreadId(threadId = ''): Thread {
  if (threadId.startsWith('event.')) return { topic: undefined, receiver: undefined };
  const [topic, receiver] = threadId.split(/\.?ephemeral\./);
  return {
    topic: topic ? Number(topic) : undefined,
    receiver: receiver === undefined ? undefined : Number(receiver),
  };
}

/** A reply has its conversation, and any other send has only the chat's id. */
export function isDirectMessages({ to, conversation }: PlaceContext): boolean {
  return conversation?.parent?.kind === 'channel' || Number(to) <= FIRST_DIRECT_MESSAGES_CHAT;
}
