/** Merging: consecutive messages by one author, a burst, share one turn. */
import type { InboundMessage, Message } from '../../core/message.ts';
import type { Claim, Row } from '../../core/queue.ts';
import type { TurnHost } from './host.ts';
import { readTurnProgress } from './progress.ts';
import { messageIn, readEvent } from './stored-event.ts';

/** The most that the later messages of a burst may take together. */
const MAX_BYTES = 1024 * 1024;

/** How far ahead the clock of the host that admitted a message may be. */
const MAX_SKEW_MS = 250;

/** A message of a burst, with the id of its row. */
interface BurstMessage {
  id: string;
  receivedAt: number;
  message: InboundMessage;
}

function readMessage(row: Row): InboundMessage | undefined {
  try {
    return messageIn(readEvent(row.payload!));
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
): Promise<BurstMessage[] | { waitMs: number }> {
  const { windowMs, maxWaitMs = 10 * windowMs, maxMessages } = host.merge!;
  // Once a turn has asked a question, its burst is fixed, so that no answer applies to later messages.
  const { merged } = readTurnProgress(claim.progress);
  const { followers, mayGrow } = await readFollowers(host, claim, first, merged ?? maxMessages - 1);
  // The last attempt takes only the first message and its edits, so that one bad message sets no other aside.
  if (claim.countedAttempts > 1 && claim.countedAttempts >= host.maxAttempts)
    return followers.filter(({ message }) => message.id === first.id && isEditable(host, message));
  if (merged !== undefined || !mayGrow) return followers;

  const now = host.now();
  const lastAt = (followers.at(-1) ?? claim).receivedAt;
  // A time in the future means that the clock was set back, so the window cannot be measured.
  if (Math.max(lastAt, claim.receivedAt) > now + MAX_SKEW_MS) return followers;
  const waitMs = Math.min(lastAt + windowMs, claim.receivedAt + maxWaitMs) - now;
  return waitMs > 0 ? { waitMs: Math.min(waitMs, windowMs) } : followers;
}

async function readFollowers(
  host: TurnHost,
  { id, lane }: Claim,
  first: InboundMessage,
  limit: number,
): Promise<{ followers: BurstMessage[]; mayGrow: boolean }> {
  const query = { state: 'unfinished', lane, after: id, limit, maxBytes: MAX_BYTES } as const;
  const rows = await host.inbox.list(query);
  const followers: BurstMessage[] = [];
  for (const row of rows) {
    const message = readMessage(row);
    if (!message || message.author?.id !== first.author?.id || (await host.isEcho(message))) break;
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
export function applyEdits(host: TurnHost, burst: BurstMessage[]): BurstMessage[] {
  if (burst.length === 1) return burst;
  const byId = new Map<unknown, BurstMessage>();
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
