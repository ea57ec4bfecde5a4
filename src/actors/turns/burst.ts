import { z } from 'zod';
import { strictOptions } from '../../core/options.ts';
import type { InboundMessage, Message } from '../../core/message.ts';
import type { Claim, Row } from '../../core/store.ts';
import { identityOf, isEcho } from '../runtime/adapter-ingress.ts';
import { readStoredMessage } from '../runtime/stored-message.ts';
import type { TurnHost } from '../runtime/turn.ts';

/** Consecutive messages by one author in one conversation become one turn. */
export interface MergeOptions {
  /** The burst is over after this many milliseconds without a new message. 0 merges only what is waiting. */
  windowMs: number;
  /** The longest that its first message waits, in milliseconds. Default: ten windows. */
  maxWaitMs?: number | undefined;
  /** Up to 1000. Default 20. */
  maxMessages?: number | undefined;
}

export const mergeSchema = strictOptions({
  windowMs: z.number().nonnegative(),
  maxWaitMs: z.number().nonnegative().optional(),
  maxMessages: z.int().min(1).max(1000).default(20),
});

export interface Follower {
  id: string;
  receivedAt: number;
  message: InboundMessage;
}

function readable(row: Row): InboundMessage | undefined {
  try {
    return readStoredMessage({ payload: row.payload! }).message;
  } catch {
    // It ends the burst, and is set aside in a turn of its own.
    return undefined;
  }
}

/** The messages that join a claimed one, or how long to wait for more. */
export async function gatherBurst(
  host: TurnHost,
  claim: Claim,
  first: InboundMessage,
): Promise<Follower[] | { waitMs: number }> {
  const { merge, retryPolicy } = host.settings;
  // The last attempt is made alone, so that no message is set aside for another's fault.
  if (claim.attempts > 1 && claim.attempts >= retryPolicy.maxAttempts) return [];
  const { windowMs, maxWaitMs = 10 * windowMs, maxMessages } = merge!;
  const rows = await host.inbox.list({
    state: 'unfinished',
    lane: claim.lane,
    after: claim.id,
    limit: maxMessages - 1,
  });

  const followers: Follower[] = [];
  for (const row of rows) {
    const message = readable(row);
    if (!message || message.author?.id !== first.author?.id || isEcho(host, message))
      return followers;
    if (host.tenancy && (await host.tenancy.wasSent(identityOf(host, message)))) return followers;
    followers.push({ id: row.id, receivedAt: row.receivedAt, message });
  }
  const quietAt = (followers.at(-1) ?? claim).receivedAt + windowMs;
  const waitMs = Math.min(quietAt, claim.receivedAt + maxWaitMs) - host.now();
  return waitMs > 0 && followers.length + 1 < maxMessages
    ? { waitMs: Math.min(waitMs, windowMs) }
    : followers;
}

/** The last message, with the text and segments of them all. */
export function mergeMessages(messages: readonly Message[]): Message {
  if (messages.length === 1) return messages[0]!;
  const text = messages.map((message) => message.text).join('\n');
  return { ...messages.at(-1)!, text, segments: messages.flatMap(({ segments }) => segments) };
}
