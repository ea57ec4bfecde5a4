/** Merging: consecutive messages by one author, a burst, share one turn. */
import type { InboundMessage } from '../../core/message.ts';
import type { Claim, Row } from '../../core/queue.ts';
import type { TurnMessage } from './events.ts';
import type { TurnHost } from './host.ts';
import { commandIn, toMessage } from './message.ts';
import { fixedBurstOf, readTurnProgress } from './progress.ts';
import { mayAnswer } from './questions/match.ts';
import { readEvent } from './stored-event.ts';

/** The most that the later messages of a burst may take together. */
const MAX_BYTES = 1024 * 1024;

/** How far ahead the clock of the host that admitted a message may be. */
const MAX_SKEW_MS = 250;

/** A message of a burst, with the id of its row. */
export interface BurstMessage {
  id: string;
  key: string;
  receivedAt: number;
  message: InboundMessage;
}

function readMessage({ id, receivedAt, payload }: Row): BurstMessage | undefined {
  try {
    const event = readEvent(payload!);
    if (event.kind !== 'message' || event.isSpared) return undefined;
    return { id, key: event.key, receivedAt, message: event.message };
  } catch {
    // It is unreadable or past the byte limit, so it ends the burst and has a turn of its own.
    return undefined;
  }
}

/** The messages of a fixed burst, whether they are waiting or were set aside with it. */
export async function readBurst(host: TurnHost, ids: string[]): Promise<BurstMessage[]> {
  const rows = await Promise.all(ids.map((id) => host.inbox.find({ id })));
  return rows.flatMap((row) => (row && readMessage(row)) ?? []);
}

/** Whether a message has a turn to itself, since merging would hide it from its route or leave it unanswered. */
function standsAlone({ handlers }: TurnHost, message: InboundMessage): boolean {
  if (message.isInteraction) return true;
  return handlers.presses === 'turn' && Boolean(message.control || commandIn(message));
}

/** The messages that join a claimed one, or how long to wait for more. */
export async function gatherBurst(
  host: TurnHost,
  claim: Claim,
  first: InboundMessage,
): Promise<BurstMessage[] | { waitMs: number }> {
  // A stored step was worked out from these very messages.
  const fixed = fixedBurstOf(claim.progress);
  if (fixed || !host.merge || standsAlone(host, first)) return readBurst(host, fixed ?? []);
  const { windowMs, maxWaitMs = 10 * windowMs, maxMessages } = host.merge;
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
  { id, lane, questions }: Claim,
  first: InboundMessage,
  limit: number,
): Promise<{ followers: BurstMessage[]; mayGrow: boolean }> {
  const query = { state: 'unfinished', lane, after: id, limit, maxBytes: MAX_BYTES } as const;
  const rows = await host.inbox.list(query);
  const followers: BurstMessage[] = [];
  for (const row of rows) {
    const follower = readMessage(row);
    // A dead letter that has been retried keeps its steps, which only its own turn can read.
    if (!follower || fixedBurstOf(row.progress)) break;
    const { message } = follower;
    if (standsAlone(host, message)) break;
    if (message.author?.id !== first.author?.id || (await host.isEcho(message))) break;
    if (await mayAnswer(host.inbox, message, questions !== undefined)) break;
    followers.push(follower);
  }
  return { followers, mayGrow: followers.length === rows.length && rows.length < limit };
}

/** Whether a later message with this one's id is an edit of it. */
function isEditable(host: TurnHost, { control, author }: InboundMessage): boolean {
  // A press may carry the id of its message, and a feed's source may use an id again.
  return !control && (author !== undefined || host.outbox !== undefined);
}

/** A burst with each edit in the place of its original. */
function applyEdits(host: TurnHost, burst: BurstMessage[]): BurstMessage[] {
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

/** The messages of a burst, and as one: the last, with the first's key and command, and the content of them all. */
export function mergeBurst(
  host: TurnHost,
  burst: BurstMessage[],
): { message: TurnMessage; messages: TurnMessage[] } {
  const { key } = burst[0]!;
  const messages = applyEdits(host, burst).map((each) =>
    toMessage(each, host.endpoint, each.receivedAt),
  );
  if (burst.length === 1) return { message: messages[0]!, messages };
  const last = messages.at(-1)!;
  const message: TurnMessage = {
    ...last,
    key,
    kind:
      last.kind === 'edit' && burst.some((each) => !each.message.isEdit) ? 'message' : last.kind,
    text: messages.map(({ text }) => text).join('\n'),
    command: messages[0]!.command,
    mentionsMe: messages.some(({ mentionsMe }) => mentionsMe),
    segments: messages.flatMap(({ segments }) => segments),
    attachments: messages.flatMap(({ attachments }) => attachments),
  };
  return { message, messages };
}
