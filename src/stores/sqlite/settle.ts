/** How claims end. */
import { escapeText } from '../../core/json.ts';
import type { Effects } from '../../core/effects.ts';
import type { RequestOf, Write } from '../../core/queue.ts';
import { toColumn } from '../columns.ts';
import { insertIfNew } from './append.ts';
import { resetFutureAge } from './clock-steps.ts';
import { SUSPECT_CRASHES } from './crash-isolation.ts';
import type { Lane, Wait } from './lanes.ts';
import type { QueueScope } from './queue-scope.ts';
import { headAt, locate } from './reads.ts';

// Without OR FAIL, SQLite would keep an undo log for the statement, though any error ends the transaction.
const COMPLETE_ITEM = `
  INSERT OR FAIL INTO hawser_tombstones
  SELECT queue, seq, id, lane, received_at, coalesce(attempts, 0), ?, NULL, coalesce(?, progress)
  FROM hawser_items LEFT JOIN hawser_heads USING (queue, seq) WHERE seq = +?`;

const DISCARD_FAILURE = `
  INSERT INTO hawser_tombstones
  SELECT queue, seq, id, lane, received_at, attempts, ?, 'discarded', progress FROM hawser_failures WHERE seq = ?`;

const FAIL_ITEM = `
  INSERT INTO hawser_failures
  SELECT seq, queue, id, lane, control, received_at, attempts, last_attempt_at, ?, ?, ?, progress, payload
  FROM hawser_items JOIN hawser_heads USING (queue, seq) WHERE seq = +?`;

const SAVE_PROGRESS = 'UPDATE hawser_heads SET progress = ? WHERE queue = ? AND seq = ?';

const SAVE_WAITING = 'UPDATE hawser_heads SET excuse = ? WHERE queue = ? AND seq = ?';

/**
 * A suspect that is released with a refund may be waiting for another suspect, so it counts as
 * overtaken and the others go on trial first.
 */
const SAVE_RELEASE = `
  UPDATE hawser_heads SET attempts = attempts - ?1, last_error = coalesce(?2, last_error),
    overtaken = overtaken + (?1 AND crashes >= ${SUSPECT_CRASHES})
  WHERE queue = ?3 AND seq = ?4`;

const SAVE_LANE_STATE = `
  INSERT INTO hawser_lane_states VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state`;

function laneOf(scope: QueueScope, seq: number): Lane {
  const column = scope.db.value<string>('SELECT lane FROM hawser_items WHERE seq = ?', seq)!;
  return scope.lanes().byColumn.get(column)!;
}

/** Takes an item out of the backlog. If it was its lane's head, the next item is due after `wait`. */
function removeItem(scope: QueueScope, lane: Lane, seq: number, wait?: Wait): void {
  const { db, counts } = scope;
  const bytes = db.value<number>(
    'SELECT octet_length(payload) FROM hawser_items WHERE seq = ?',
    seq,
  )!;
  scope.lanes().remove(lane, seq, wait);
  counts.backlog -= 1;
  counts.backlogBytes -= bytes;
}

function completeItem(
  scope: QueueScope,
  lane: Lane,
  seq: number,
  now: number,
  { progress, pauseUntil = 0 }: { progress?: string; pauseUntil?: number } = {},
): void {
  scope.db.run(COMPLETE_ITEM, now, progress ?? null, seq);
  scope.counts.completed += 1;
  removeItem(scope, lane, seq, pauseUntil > 0 ? { now, dueAt: pauseUntil } : undefined);
}

export function failHead(
  scope: QueueScope,
  lane: Lane,
  now: number,
  { reason, message }: { reason: string; message: string },
): void {
  scope.db.run(FAIL_ITEM, escapeText(message), now, escapeText(reason), lane.head);
  scope.counts.failed += 1;
  removeItem(scope, lane, lane.head);
}

function applyEffects(scope: QueueScope, { column }: Lane, effects: Effects, now: number): void {
  const { db, queue } = scope;
  if (effects.laneState === null) {
    db.run('DELETE FROM hawser_lane_states WHERE queue = ? AND lane = ?', queue, column);
  } else if (effects.laneState !== undefined) {
    db.run(SAVE_LANE_STATE, queue, column, effects.laneState);
  }
  for (const row of effects.outbound ?? []) insertIfNew(scope.sibling(), row, now);
  for (const id of effects.completes ?? []) {
    const other = locate(scope, id);
    if (other?.table === 'items') completeItem(scope, laneOf(scope, other.seq), other.seq, now);
  }
}

/** False, with nothing written, if the token is stale. */
export function applyWrite(scope: QueueScope, { token, settlement }: Write, now: number): boolean {
  const { db, queue } = scope;
  const lane = scope.lanes().claimed.get(token);
  if (!lane) return false;

  if (settlement.kind === 'complete') completeItem(scope, lane, lane.head, now, settlement);
  else if (settlement.progress !== undefined) {
    db.run(SAVE_PROGRESS, settlement.progress, queue, lane.head);
  }
  if (settlement.kind === 'hold' && settlement.waiting !== undefined) {
    db.run(SAVE_WAITING, settlement.waiting ? 'waiting' : null, queue, lane.head);
  }
  if (settlement.kind === 'fail') failHead(scope, lane, now, settlement);
  if (settlement.kind === 'release') {
    const { dueAt = 0, error, refund } = settlement;
    db.run(SAVE_RELEASE, refund ? 1 : 0, toColumn(error), queue, lane.head);
    resetFutureAge(scope, lane.head, now);
    if (dueAt > 0) scope.lanes().wait(lane, { now, dueAt });
    else scope.lanes().free(lane, 'ready');
  }
  if (settlement.effects) applyEffects(scope, lane, settlement.effects, now);
  return true;
}

export function discard(scope: QueueScope, { now, id }: RequestOf<'discard'>): boolean {
  const { db, counts } = scope;
  const failed = locate(scope, id);
  if (failed?.table !== 'failures') return false;
  db.run(DISCARD_FAILURE, now, failed.seq);
  db.run('DELETE FROM hawser_failures WHERE seq = ?', failed.seq);
  counts.failed -= 1;
  counts.completed += 1;
  return true;
}

export function withdraw(scope: QueueScope, { id, token }: RequestOf<'withdraw'>): boolean {
  const item = locate(scope, id);
  if (item?.table !== 'items') return false;
  const lane = laneOf(scope, item.seq);
  const isHeld = lane.head === item.seq && lane.token === token;
  if (!isHeld && headAt(scope, item.seq).progress !== undefined) return false;
  removeItem(scope, lane, item.seq);
  scope.ids().remove(scope.queue, escapeText(id), item.seq);
  return true;
}
