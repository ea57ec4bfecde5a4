import type { Row } from '../../../core/queue.ts';
import type { Delivery } from '../../ingress/delivery.ts';
import type { TurnHost } from '../host.ts';
import { postponeIfStoreFails } from '../postpone.ts';
import { parseEvent, type StoredEvents } from '../stored-event.ts';
import {
  findLane,
  readingLaneOf,
  sourcesOf,
  toReadingRow,
  type Place,
  type Reading,
} from './lanes.ts';

/** The longest that a live event waits for the missed messages of its conversation. */
const MAX_HOLD_MS = 30_000;
const POLL_MS = 100;
const MAX_REPLACED = 100;

const OUT_OF_ORDER = `History could not be read within ${MAX_HOLD_MS / 1000} seconds, so live messages go ahead of missed ones.`;

function readingIn({ payload }: Row): Reading {
  return parseEvent(payload!) as Reading;
}

/** A postponed row cannot be woken, so a lane's rows are replaced by an urgent one. */
async function hurry(host: TurnHost, delivery: Delivery, lane: string): Promise<void> {
  const rows = await host.inbox.list({ state: 'unfinished', lane, limit: MAX_REPLACED });
  // Each reads up to the present, so the one that begins earliest covers the others.
  const [earliest] = rows.map(readingIn).sort((a, b) => a.after - b.after);
  if (!earliest) return;
  // Several threads may hurry their parent at once, and so give the same row.
  const row = toReadingRow({ ...earliest, key: `${earliest.key}!`, isUrgent: true });
  const completes = rows.map(({ id }) => id);
  await delivery.hold({ completes, rows: [{ address: host.inbox.address, row }] });
}

/** Whether to go on waiting for a conversation's history. */
async function waitsFor(host: TurnHost, delivery: Delivery, source: Place): Promise<boolean> {
  const lane = await findLane(host.inbox, readingLaneOf(source));
  if (!lane) return false;
  const head = await host.inbox.find({ id: lane.head.id });
  // It has just completed.
  if (!head?.payload) return true;
  const { isUrgent, gapAt } = readingIn(head);
  // The time that the bot was down does not count, or a restart would undo the order.
  const upMs = host.monotonic() - host.catchUp.startedAt;
  const waitedMs = Math.min(Math.abs(host.now() - delivery.claim.queuedAt), upMs);
  const dueInMs = isUrgent ? Math.max(0, (head.dueAt ?? 0) - host.now()) : 0;
  if (waitedMs + dueInMs >= MAX_HOLD_MS) {
    host.catchUp.reportLoss(gapAt, OUT_OF_ORDER);
    return false;
  }
  if (!isUrgent && head.state !== 'claimed') await hurry(host, delivery, readingLaneOf(source));
  return true;
}

/** Passes a live event on to its conversation, once the missed messages are there or it has waited long enough. */
export async function handleHeld(
  host: TurnHost,
  delivery: Delivery,
  { conversation, row }: StoredEvents['held'],
): Promise<void> {
  if (!row) return;
  for (const source of sourcesOf(conversation)) {
    const waits = await waitsFor(host, delivery, source).catch(postponeIfStoreFails(delivery));
    if (waits) delivery.postpone(POLL_MS);
    if (waits !== false) return;
  }
  delivery.commitWith({ rows: [{ address: host.inbox.address, row }] });
}
