/** How rows leave a queue, and what goes with them. */
import { escapeText } from '../../core/json.ts';
import type { RequestOf } from '../../core/queue.ts';
import { releaseFiles } from './files.ts';
import type { ItemFacts, Lane } from './lane.ts';
import type { Wait } from './lanes.ts';
import type { QueueScope } from './queue-scope.ts';
import { headAt, locate, type RowLocation } from './reads.ts';
import { leaveLines, UNKNOWN_TIME } from './reservations.ts';
import { deleteSteps } from './steps.ts';
import { deleteFiredTimer } from './timers.ts';

// Without OR FAIL, SQLite would keep an undo log for the statement, though any error ends the transaction.
const COMPLETE_ITEM = `
  INSERT OR FAIL INTO hawser_tombstones
  SELECT queue, seq, id, lane, received_at, coalesce(attempts, 0), ?, NULL, coalesce(?, progress)
  FROM hawser_items LEFT JOIN hawser_heads USING (queue, seq) WHERE seq = +?`;

const ERASE_ITEM = `
  INSERT OR FAIL INTO hawser_tombstones
  SELECT queue, seq, id, lane, received_at, coalesce(attempts, 0), ?, ?, NULL
  FROM hawser_items LEFT JOIN hawser_heads USING (queue, seq) WHERE seq = +?`;

const COMPLETE_FAILURE = `
  INSERT INTO hawser_tombstones
  SELECT queue, seq, id, lane, received_at, attempts, ?, ?, iif(?, progress, NULL)
  FROM hawser_failures WHERE seq = ?`;

const FAIL_ITEM = `
  INSERT INTO hawser_failures
  SELECT seq, queue, id, lane, control, received_at, coalesce(attempts, 0), last_attempt_at, ?, ?, ?,
    progress, payload, low, about
  FROM hawser_items LEFT JOIN hawser_heads USING (queue, seq) WHERE seq = +?`;

const READ_ITEM = 'SELECT lane, low, octet_length(payload) FROM hawser_items WHERE seq = ?';

/** Deletes what lasts only as long as a row's payload. */
export function deleteAttached(scope: QueueScope, seq: number): void {
  deleteSteps(scope, seq);
  releaseFiles(scope, seq);
}

/** Takes an item out of the backlog. If it was its lane's head, the next item is due after `wait`. */
function removeItem(
  scope: QueueScope,
  seq: number,
  now: number,
  wait?: Wait,
  facts?: ItemFacts,
): void {
  const { db, counts } = scope;
  const [column, low, bytes] = facts ?? db.get<ItemFacts>(READ_ITEM, seq)!;
  leaveLines(scope, seq, now);
  if (low) deleteFiredTimer(scope, seq);
  scope.lanes().remove(column, seq, low === 1, wait);
  counts.backlog -= 1;
  counts.backlogBytes -= bytes;
}

export function completeHead(
  scope: QueueScope,
  { head: seq, facts }: Lane,
  now: number,
  { progress, pauseUntil = 0 }: { progress?: string; pauseUntil?: number },
): void {
  scope.db.run(COMPLETE_ITEM, now, progress ?? null, seq);
  scope.counts.completed += 1;
  deleteAttached(scope, seq);
  removeItem(scope, seq, now, pauseUntil > 0 ? { now, dueAt: pauseUntil } : undefined, facts);
}

export function failItem(
  scope: QueueScope,
  seq: number,
  now: number,
  { reason, message }: { reason: string; message: string },
): void {
  scope.db.run(FAIL_ITEM, escapeText(message), now, escapeText(reason), seq);
  scope.counts.failed += 1;
  removeItem(scope, seq, now);
}

function completeFailure(
  scope: QueueScope,
  seq: number,
  now: number,
  { reason, keepsProgress }: { reason: string | null; keepsProgress: boolean },
): void {
  const { db, counts } = scope;
  db.run(COMPLETE_FAILURE, now, reason, keepsProgress ? 1 : 0, seq);
  db.run('DELETE FROM hawser_failures WHERE seq = ?', seq);
  deleteAttached(scope, seq);
  counts.failed -= 1;
  counts.completed += 1;
}

/** Turns an unfinished or failed row into a tombstone with no progress. Any claim on it ends. */
export function eraseRow(
  scope: QueueScope,
  { table, seq }: RowLocation,
  now: number,
  reason: 'discarded' | null = null,
): void {
  if (table === 'failures') completeFailure(scope, seq, now, { reason, keepsProgress: false });
  if (table !== 'items') return;
  scope.db.run(ERASE_ITEM, now, reason, seq);
  scope.counts.completed += 1;
  deleteAttached(scope, seq);
  removeItem(scope, seq, now);
}

export function discard(scope: QueueScope, { now, id }: RequestOf<'discard'>): boolean {
  const failed = locate(scope, id);
  if (failed?.table !== 'failures') return false;
  const keepsProgress = scope.direction === 'out';
  completeFailure(scope, failed.seq, now, { reason: 'discarded', keepsProgress });
  return true;
}

export function withdraw(scope: QueueScope, { id, token }: RequestOf<'withdraw'>): boolean {
  const item = locate(scope, id);
  if (item?.table !== 'items') return false;
  const isHeld = token !== undefined && scope.lanes().claimed.get(token)?.head === item.seq;
  if (!isHeld && headAt(scope, item.seq).progress !== undefined) return false;
  deleteAttached(scope, item.seq);
  removeItem(scope, item.seq, UNKNOWN_TIME);
  scope.ids().remove(scope.queue, escapeText(id), item.seq);
  return true;
}
