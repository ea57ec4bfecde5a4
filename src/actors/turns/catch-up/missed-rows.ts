/** Turns a page of history into inbox rows. They have the ids of live ones, so the store drops what it has had. */
import type { MissedMessage } from '../../../core/history.ts';
import { laneOf } from '../../../core/lanes.ts';
import { OptionsError } from '../../../core/options.ts';
import type { NewRow } from '../../../core/queue.ts';
import { isControlEvent } from '../control/is-control.ts';
import type { TurnHost } from '../host.ts';
import { checkMessage, checkSpelling } from '../message.ts';
import { messageRowId, scopeId } from '../row-id.ts';
import { parseEvent, toEventRow, toOwnRow, type StoredEvents } from '../stored-event.ts';
import { interleave, type Held, type Timed } from './interleave.ts';
import { heldIdOf, holdingLaneOf, type Reading } from './lanes.ts';

/** How many of the waiting live events are put in their place among the missed ones. */
const MAX_MERGED = { limit: 1000, maxBytes: 8 * 1024 * 1024 };

/** A missed control event keeps its place in the lane. What runs now is not what it was meant for. */
function mayBeControl(host: TurnHost, event: StoredEvents['message']): boolean {
  try {
    return isControlEvent(host.handlers, host.endpoint, event, host.now());
  } catch {
    return false;
  }
}

/** `undefined`, with a warning, for a message that is invalid or too large. */
function toRow(host: TurnHost, reading: Reading, missed: MissedMessage): NewRow | undefined {
  try {
    const { editId: _, ...message } = missed;
    checkMessage(message);
    checkSpelling(message);
    if (!Number.isFinite(message.timestamp)) throw new OptionsError('It has no timestamp.');
    const event: StoredEvents['message'] = { kind: 'message', key: host.nextKey(), message };
    if (mayBeControl(host, event)) event.isSpared = true;
    return toEventRow(messageRowId(reading.login, message), laneOf(message.conversation), event);
  } catch (error) {
    const { message } = host.catchUp.toFault(error);
    host.catchUp.reportLoss(reading.gapAt, `A missed message was skipped. ${message}`);
    return undefined;
  }
}

async function readHeld(host: TurnHost, { conversation }: Reading): Promise<Held[]> {
  const lane = holdingLaneOf(conversation);
  const rows = await host.inbox.list({ state: 'unfinished', lane, ...MAX_MERGED });
  return rows.flatMap(({ payload }) => {
    const { at, row } = payload ? (parseEvent(payload) as StoredEvents['held']) : {};
    return row ? { at, row } : [];
  });
}

/** The rows to add, in order, and the messages among them that are new. */
export async function toMissedRows(
  host: TurnHost,
  reading: Reading,
  messages: readonly MissedMessage[],
): Promise<{ rows: NewRow[]; missed: MissedMessage[] }> {
  if (messages.length === 0) return { rows: [], missed: [] };
  const found = await Promise.all(
    messages.map(async (message) => {
      const row = toRow(host, reading, message);
      if (!row) return [];
      // A message that was erased while it was held has no row under its own id.
      const known = await Promise.all(
        [row.id, heldIdOf(row.id)].map((id) => host.inbox.find({ id })),
      );
      return [{ message, row, isKnown: known.some(Boolean) }];
    }),
  );
  // Last, or a message that is held meanwhile would count as handled, and later ones would pass it.
  const held = await readHeld(host, reading);
  const heldRows = new Map(held.map(({ row }) => [row.id, row]));
  const page: (Timed & { message?: MissedMessage })[] = [];
  for (const { message, row, isKnown } of found.flat()) {
    const live = heldRows.get(row.id);
    if (live) page.push({ at: message.timestamp, row: live });
    else if (!isKnown) page.push({ at: message.timestamp, row, message });
  }
  const missed = page.flatMap(({ message }) => message ?? []);
  // An empty row takes the id of each edit that is already in its message.
  const edits = missed.flatMap(({ editId, conversation }) => {
    if (editId === undefined) return [];
    const empty = toOwnRow({ kind: 'held', key: host.nextKey(), conversation, isQuiet: true });
    return { id: scopeId(reading.login, editId), payload: empty.payload };
  });
  return { rows: [...edits, ...interleave(page, held)], missed };
}
