/**
 * The lines in which items wait for shared keys, as `SharedChange` describes.
 *
 * An item gets one "place" at its first conflict, and has it in every line that it joins. So all
 * lines agree on who is first, and no two items can wait for each other.
 */
import { MIN_CLOCK_STEP_MS } from '../../core/clock-steps.ts';
import { RESERVATION_MS, type SharedChange } from '../../core/effects.ts';
import type { Lane } from './lane.ts';
import type { QueueScope } from './queue-scope.ts';

type Item = [queue: number, seq: number];

/** For a call that is given no time. The reservations that it makes are dated by the next sweep. */
export const UNKNOWN_TIME = Number.MAX_SAFE_INTEGER;

const RESERVED = 'hawser_lines INDEXED BY hawser_lines_reserved';

/** An item whose own reservation has expired is stopped by no other. */
const IS_RESERVED_FOR_ANOTHER = `
  SELECT 1 FROM ${RESERVED} WHERE key = +?1 AND reserved_at IS NOT NULL AND seq != ?3
    AND NOT (SELECT is_late FROM hawser_heads WHERE queue = ?2 AND seq = ?3)`;

const FIRST_IN_LINE = 'SELECT queue, seq FROM hawser_lines WHERE key = +? ORDER BY place LIMIT 1';

/** An item that joins a line with an old place still waits for a reservation that is in force. */
const CANNOT_RESERVE = `
  SELECT 1 FROM hawser_lines own WHERE seq = +? AND (
    EXISTS (SELECT 1 FROM hawser_lines WHERE key = own.key AND place < own.place)
    OR EXISTS (SELECT 1 FROM ${RESERVED} WHERE key = own.key AND reserved_at IS NOT NULL))`;

const READ_PLACE = 'SELECT place FROM hawser_heads WHERE queue = ? AND seq = ?';
const SAVE_PLACE = 'UPDATE hawser_heads SET place = ?, is_late = 0 WHERE queue = ? AND seq = ?';

const RESTART_FUTURE = `
  UPDATE ${RESERVED} SET reserved_at = ?1 WHERE reserved_at > ?1 + ${MIN_CLOCK_STEP_MS}`;
const EXPIRED = `SELECT DISTINCT queue, seq FROM ${RESERVED} WHERE reserved_at <= +?`;
const MARK_LATE = `
  UPDATE hawser_heads SET is_late = 1 WHERE queue = ? AND seq = ? RETURNING token IS NULL`;
const HOLDS_UP_ANOTHER_QUEUE = `
  SELECT 1 FROM hawser_lines own CROSS JOIN hawser_lines other USING (key)
  WHERE own.seq = +? AND other.queue != own.queue`;
const IN_LINE = `SELECT seq FROM hawser_heads WHERE queue = +? AND state = 'in line'`;

export function isReservedForAnother(scope: QueueScope, seq: number, key: string): boolean {
  return scope.db.get(IS_RESERVED_FOR_ANOTHER, key, scope.queue, seq) !== undefined;
}

export function awaitedKeys({ db }: QueueScope, seq: number): string[] {
  return db.values('SELECT key FROM hawser_lines WHERE seq = +? ORDER BY key', seq);
}

/** Takes an item out of its lines, and returns their keys. */
function dropKeys({ db }: QueueScope, seq: number): string[] {
  return db.values('DELETE FROM hawser_lines WHERE seq = +? RETURNING key', seq);
}

function letGo(scope: QueueScope, seq: number): void {
  const lanes = scope.lanes();
  lanes.free(lanes.of(seq), 'ready');
  lanes.wakes = ++scope.counts.wakes;
  scope.wake();
}

/** Reserves its keys for the first in each of these lines, if it is first in all its others too. */
function advance(scope: QueueScope, keys: string[], now: number): void {
  const { db } = scope;
  const tried = new Set<number>();
  for (const key of keys) {
    const [queue, seq] = db.get<Item>(FIRST_IN_LINE, key) ?? [];
    if (seq === undefined || tried.has(seq)) continue;
    tried.add(seq);
    if (db.get(CANNOT_RESERVE, seq)) continue;
    db.run('UPDATE hawser_lines SET reserved_at = ? WHERE seq = +?', now, seq);
    letGo(scope.other(queue!), seq);
  }
}

/** Ends the claim on a lane whose head has lost a conflict. */
export function joinLines(scope: QueueScope, lane: Lane, change: SharedChange, now: number): void {
  const { db, queue, counts } = scope;
  const { head } = lane;
  const oldPlace = db.value<number | null>(READ_PLACE, queue, head);
  const place = oldPlace ?? scope.nextSeq();
  if (place !== oldPlace) counts.places += 1;
  db.run(SAVE_PLACE, place, queue, head);

  const oldKeys = dropKeys(scope, head);
  const keys = new Set([...change.reads, ...change.writes].map(({ key }) => key));
  for (const key of keys)
    db.run('INSERT INTO hawser_lines VALUES (?, ?, ?, ?, NULL)', key, place, queue, head);
  scope.lanes().free(lane, 'in line');
  advance(scope, [...keys, ...oldKeys], now);
}

/** Gives up an item's place and its keys, if it has any. */
export function leaveLines(scope: QueueScope, seq: number, now: number): void {
  const { db, queue, counts } = scope;
  if (counts.places === 0 || !db.value(READ_PLACE, queue, seq)) return;
  db.run(SAVE_PLACE, null, queue, seq);
  counts.places -= 1;
  advance(scope, dropKeys(scope, seq), now);
}

/** Lets every lane of a queue that is in line run again. Each keeps its place. Returns their keys. */
function dismissQueue(scope: QueueScope): string[] {
  return scope.db.values<number>(IN_LINE, scope.queue).flatMap((seq) => {
    letGo(scope, seq);
    return dropKeys(scope, seq);
  });
}

/** Ends the overdue reservations of every queue, since a queue that nobody serves has no sweep. */
export function expireReservations(scope: QueueScope, now: number): void {
  const { db } = scope;
  db.run(RESTART_FUTURE, now);
  const keys = db.all<Item>(EXPIRED, now - RESERVATION_MS).flatMap(([queue, seq]) => {
    const isUnclaimed = db.value(MARK_LATE, queue, seq) === 1;
    // Its queue may have no worker, and each of its items would then hold the others up as long.
    const isAbandoned = isUnclaimed && db.get(HOLDS_UP_ANOTHER_QUEUE, seq) !== undefined;
    return [...dropKeys(scope, seq), ...(isAbandoned ? dismissQueue(scope.other(queue)) : [])];
  });
  advance(scope, keys, now);
}
