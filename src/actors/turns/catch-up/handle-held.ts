import type { Delivery } from '../../ingress/delivery.ts';
import type { TurnHost } from '../host.ts';
import { postponeIfStoreFails } from '../postpone.ts';
import { parseEvent, type StoredEvents } from '../stored-event.ts';
import { readingLaneOf, sourcesOf, toReadingRow, type Place, type Reading } from './lanes.ts';

/** The longest that a live event waits for the missed messages of its conversation. */
const MAX_HOLD_MS = 30_000;
const POLL_MS = 100;

const OUT_OF_ORDER = `History could not be read within ${MAX_HOLD_MS / 1000} seconds, so live messages go ahead of missed ones.`;

/** Whether to go on waiting for a conversation's history. It hurries the reading up, if nothing has yet. */
async function waitsFor(host: TurnHost, delivery: Delivery, source: Place): Promise<boolean> {
  const rows = await host.inbox.list({
    state: 'unfinished',
    lane: readingLaneOf(source),
    limit: 8,
  });
  const [head] = rows;
  if (!head) return false;
  const reading = parseEvent(head.payload!) as Reading;
  const waitedMs = host.now() - delivery.claim.queuedAt;
  const dueInMs = reading.isUrgent ? Math.max(0, (head.dueAt ?? 0) - host.now()) : 0;
  if (Math.abs(waitedMs) + dueInMs >= MAX_HOLD_MS) {
    host.catchUp.reportLoss(reading.gapAt, OUT_OF_ORDER);
    return false;
  }
  if (reading.isUrgent || head.state === 'claimed') return true;
  // A postponed row cannot be woken, so it is replaced. Its copy reads up to the present, and so covers the rows behind it.
  const row = toReadingRow({ ...reading, key: host.nextKey(), isUrgent: true });
  const completes = rows.map(({ id }) => id);
  await delivery.hold({ completes, rows: [{ address: host.inbox.address, row }] });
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
