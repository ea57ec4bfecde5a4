/** How claims end, and what commits with them. */
import type { Effects } from '../../core/effects.ts';
import type { Settlement, Write } from '../../core/queue.ts';
import type { Fault } from '../../core/reports.ts';
import { fromColumn, fromLaneColumn, toColumn, UNMARKED } from '../columns.ts';
import { insertIfNew, insertRow } from './append.ts';
import { resetFutureAge } from './clock-steps.ts';
import { SUSPECT_CRASHES } from './crash-isolation.ts';
import { forget } from './forget.ts';
import type { Lane } from './lane.ts';
import type { QueueScope } from './queue-scope.ts';
import { locate } from './reads.ts';
import { completeHead, eraseRow, failItem } from './removal.ts';
import { joinLines, leaveLines } from './reservations.ts';
import { changeTimer } from './schedule.ts';
import { hasConflict, writeShared } from './shared.ts';
import { saveResult, saveSteps } from './steps.ts';

type Ending = Extract<Settlement, { kind: 'complete' | 'fail' }>;

const SAVE_PROGRESS = 'UPDATE hawser_heads SET progress = ? WHERE queue = ? AND seq = ?';

const SAVE_WAITING = 'UPDATE hawser_heads SET excuse = ? WHERE queue = ? AND seq = ?';

/**
 * A suspect that is released with a refund may be waiting for another suspect, so it counts as
 * overtaken and the others go on trial first. A claim with a `reason` has no attempt to refund.
 */
const SAVE_RELEASE = `
  UPDATE hawser_heads SET attempts = attempts - (?1 AND reason IS NULL),
    last_error = coalesce(?2, last_error), overtaken = overtaken + (?1 AND crashes >= ${SUSPECT_CRASHES})
  WHERE queue = ?3 AND seq = ?4`;

const SAVE_LANE_STATE = `
  INSERT INTO hawser_lane_states VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state`;

function readHead({ db }: QueueScope, { head }: Lane): [id: string, about: string | null] {
  return db.get('SELECT id, about FROM hawser_items WHERE seq = ?', head)!;
}

/** The inbox lane whose erasure deletes the head's result. */
function conversationOf(scope: QueueScope, lane: Lane, about: string | null): string {
  if (scope.direction === 'out') return about ?? UNMARKED + lane.column;
  return (lane.control && about) || lane.column;
}

function recordRelease(
  scope: QueueScope,
  { head }: Lane,
  now: number,
  { error, refund }: { error?: string; refund?: boolean },
): void {
  scope.db.run(SAVE_RELEASE, refund ? 1 : 0, toColumn(error), scope.queue, head);
  resetFutureAge(scope, head, now);
}

function removeHead(scope: QueueScope, lane: Lane, ending: Ending, now: number): void {
  if (ending.kind === 'complete') return completeHead(scope, lane, now, ending);
  failItem(scope, lane.head, now, ending);
  for (const id of ending.also ?? []) {
    const other = locate(scope, id);
    if (other?.table === 'items') failItem(scope, other.seq, now, ending);
  }
}

/** Removes a lane's head, and puts `next` in its place. Any pause is then for `next` to wait out. */
function replaceHead(scope: QueueScope, lane: Lane, ending: Ending, now: number): void {
  const { column, control } = lane;
  const about = fromColumn(readHead(scope, lane)[1]);
  const row = { ...ending.next!, lane: control ? about : fromLaneColumn(column), control, about };
  const { pauseUntil = 0, ...unpaused } = ending as Ending & { pauseUntil?: number };
  removeHead(scope, lane, unpaused, now);
  const wait = pauseUntil > 0 ? { now, dueAt: pauseUntil } : undefined;
  const seq = insertRow(scope, row, now);
  scope.lanes().putFirst(seq, wait);
}

function settle(scope: QueueScope, lane: Lane, settlement: Settlement, now: number): void {
  const { db, queue } = scope;
  if (settlement.kind !== 'complete' && settlement.progress !== undefined) {
    db.run(SAVE_PROGRESS, settlement.progress, queue, lane.head);
  }
  if (settlement.kind === 'hold') {
    const { waiting, effects } = settlement;
    if (waiting !== undefined) db.run(SAVE_WAITING, waiting ? 'waiting' : null, queue, lane.head);
    if (effects?.steps) saveSteps(scope, lane.head, effects.steps);
  } else if (settlement.kind === 'release') {
    const { dueAt = 0 } = settlement;
    recordRelease(scope, lane, now, settlement);
    leaveLines(scope, lane.head, now);
    if (dueAt > 0) scope.lanes().wait(lane, { now, dueAt });
    else scope.lanes().free(lane, 'ready');
  } else if (settlement.next && !locate(scope, settlement.next.id)) {
    replaceHead(scope, lane, settlement, now);
  } else {
    removeHead(scope, lane, settlement, now);
  }
}

function applyEffects(scope: QueueScope, column: string, effects: Effects, now: number): void {
  const { db, queue } = scope;
  if (effects.forget) forget(scope, { now, erasure: effects.forget });
  if (effects.laneState === null) {
    db.run('DELETE FROM hawser_lane_states WHERE queue = ? AND lane = ?', queue, column);
  } else if (effects.laneState !== undefined) {
    db.run(SAVE_LANE_STATE, queue, column, effects.laneState);
  }
  for (const row of effects.outbound ?? []) insertIfNew(scope.sibling(), row, now);
  for (const { address, row } of effects.rows ?? []) insertIfNew(scope.other(address), row, now);
  for (const id of effects.completes ?? []) {
    const other = locate(scope, id);
    if (other) eraseRow(scope, other, now);
  }
  for (const change of effects.timers ?? []) changeTimer(scope, column, change, now);
  if (effects.shared) writeShared(scope, effects.shared);
}

/** Whether the write was applied, or else why one of its statements failed. */
export function applyWrite(scope: QueueScope, write: Write, now: number): boolean | Fault {
  const { token, settlement } = write;
  const { shared, sql, results } = settlement.effects ?? {};
  const lane = scope.lanes().claimed.get(token);
  if (!lane) return false;

  if (shared && hasConflict(scope, lane.head, shared)) {
    recordRelease(scope, lane, now, { refund: true });
    joinLines(scope, lane, shared, now);
    return false;
  }
  // The statements go first: a savepoint can undo them, but not a change to the lanes in memory.
  const fault = sql?.length ? scope.runStatements(write, sql) : undefined;
  if (fault) return fault;

  // Read while the item still exists.
  const item = results && readHead(scope, lane);
  settle(scope, lane, settlement, now);
  if (settlement.effects) applyEffects(scope, lane.column, settlement.effects, now);
  if (!item) return true;
  const conversation = conversationOf(scope, lane, item[1]);
  for (const result of results)
    saveResult(scope, toColumn(result.id) ?? item[0], conversation, result);
  return true;
}
