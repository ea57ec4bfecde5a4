import { z } from 'zod';
import { strictOptions } from '../../core/options.ts';
import type { InboundMessage, Message } from '../../core/message.ts';
import type { Claim, Row } from '../../core/queue.ts';
import { identityOf, isEcho } from '../runtime/adapter-ingress.ts';
import { readStoredMessage } from '../runtime/stored-message.ts';
import type { TurnHost } from '../runtime/turn.ts';
import { readTurnProgress } from './progress.ts';

/** The most that the later messages of a burst may take together. */
const MAX_BYTES = 1024 * 1024;

/** How far ahead the clock of the host that admitted a message may be. */
const MAX_SKEW_MS = 250;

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
    // It is unreadable or past the byte limit, so it ends the burst and has a turn of its own.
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
  const { windowMs, maxWaitMs = 10 * windowMs, maxMessages } = merge!;
  // Once a turn has spoken, an answer must not come to cover messages that arrived later.
  const { merged } = readTurnProgress(claim.progress);
  const { followers, mayGrow } = await readFollowers(host, claim, first, merged ?? maxMessages - 1);
  // The last attempt is made alone, but for its edits, so that no message is set aside for another's fault.
  if (claim.countedAttempts > 1 && claim.countedAttempts >= retryPolicy.maxAttempts)
    return followers.filter(({ message }) => message.id === first.id && isEditable(host, message));
  if (merged !== undefined || !mayGrow) return followers;

  const now = host.now();
  const lastAt = (followers.at(-1) ?? claim).receivedAt;
  // A time that lies ahead shows that the clock has been stepped back, and cannot be waited for.
  if (Math.max(lastAt, claim.receivedAt) > now + MAX_SKEW_MS) return followers;
  const waitMs = Math.min(lastAt + windowMs, claim.receivedAt + maxWaitMs) - now;
  return waitMs > 0 ? { waitMs: Math.min(waitMs, windowMs) } : followers;
}

async function readFollowers(
  host: TurnHost,
  { id, lane }: Claim,
  first: InboundMessage,
  limit: number,
): Promise<{ followers: Follower[]; mayGrow: boolean }> {
  const query = { state: 'unfinished', lane, after: id, limit, maxBytes: MAX_BYTES } as const;
  const rows = await host.inbox.list(query);
  const followers: Follower[] = [];
  for (const row of rows) {
    const message = readable(row);
    if (!message || message.author?.id !== first.author?.id || isEcho(host, message)) break;
    if (host.tenancy && (await host.tenancy.wasSent(identityOf(host, message)))) break;
    followers.push({ id: row.id, receivedAt: row.receivedAt, message });
  }
  return { followers, mayGrow: followers.length === rows.length && rows.length < limit };
}

/** Whether a later message with this one's id is an edit of it. */
function isEditable(host: TurnHost, { control, author }: InboundMessage): boolean {
  // A press may carry the id of its message, and a feed's source may use an id again.
  return !control && (author !== undefined || host.outbox !== undefined);
}

/** A burst with each edit in the place of its original. */
export function applyEdits<Each extends { message: InboundMessage }>(
  host: TurnHost,
  burst: Each[],
): Each[] {
  if (burst.length === 1) return burst;
  const byId = new Map<unknown, Each>();
  for (const each of burst) {
    const { id, timestamp = Infinity } = each.message;
    const key = isEditable(host, each.message) ? id : each;
    // A platform can deliver an edit ahead of what it replaces.
    if (timestamp >= (byId.get(key)?.message.timestamp ?? -Infinity)) byId.set(key, each);
  }
  return [...byId.values()];
}

/** The last message, with the text and segments of them all. */
export function mergeMessages(messages: readonly Message[]): Message {
  if (messages.length === 1) return messages[0]!;
  const text = messages.map((message) => message.text).join('\n');
  return { ...messages.at(-1)!, text, segments: messages.flatMap(({ segments }) => segments) };
}
