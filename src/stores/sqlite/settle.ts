/** How claims end. */
import { escapeText } from '../../core/json.ts';
import type { Effects, RequestOf, Write } from '../../core/store.ts';
import { insertRow } from './append.ts';
import { seqOf } from './inspect.ts';
import type { QueueScope } from './queue-scope.ts';

/** An unfinished item. */
export interface Item {
  seq: number;
  lane: string;
  bytes: number;
}

/** The item that a token holds, if it still does. A token ends in its item's `seq`. */
export function heldItem({ db, queue }: QueueScope, token: string): Item | undefined {
  const seq = Number(token.slice(token.lastIndexOf('.') + 1)) || 0;
  const found = db.get<[lane: string, bytes: number]>(
    `SELECT i.lane, octet_length(i.payload) FROM items i JOIN lanes l USING (queue, lane)
     WHERE i.seq = ? AND i.queue = ? AND l.token = ?`,
    seq,
    queue,
    token,
  );
  return found && { seq, lane: found[0], bytes: found[1] };
}

function bury({ db, counts }: QueueScope, seq: number, now: number, reason: string | null): void {
  db.run(
    `INSERT INTO tombstones
     SELECT queue, seq, id, lane, received_at, attempts, ?, ?, progress FROM items WHERE seq = ?`,
    now,
    reason,
    seq,
  );
  db.run('DELETE FROM items WHERE seq = ?', seq);
  counts.completed += 1;
}

/** Takes an item out of the backlog. If it was its lane's head, the next item's turn comes at `dueAt`. */
function leaveLane({ db, queue, counts }: QueueScope, { seq, lane, bytes }: Item, dueAt = 0): void {
  counts.backlog -= 1;
  counts.backlogBytes -= bytes;
  const next = db.value<number>(
    'SELECT seq FROM items WHERE queue = ? AND lane = ? AND failed_at IS NULL ORDER BY seq LIMIT 1',
    queue,
    lane,
  );
  if (next === undefined) {
    db.run('DELETE FROM lanes WHERE queue = ? AND lane = ?', queue, lane);
  } else {
    db.run(
      'UPDATE lanes SET state = ?, due_at = ?, head = ?, token = NULL WHERE queue = ? AND lane = ? AND head = ?',
      dueAt > 0 ? 'waiting' : 'ready',
      dueAt,
      next,
      queue,
      lane,
      seq,
    );
  }
}

export function failItem(
  scope: QueueScope,
  item: Item,
  now: number,
  reason: string,
  message: string,
): void {
  scope.db.run(
    'UPDATE items SET failed_at = ?, reason = ?, last_error = ? WHERE seq = ?',
    now,
    escapeText(reason),
    escapeText(message),
    item.seq,
  );
  scope.counts.failed += 1;
  leaveLane(scope, item);
}

/** Ends the claim on a lane and leaves its head in place. */
export function freeLane(scope: QueueScope, lane: string, state: string, dueAt = 0): void {
  const sql = 'UPDATE lanes SET state = ?, due_at = ?, token = NULL WHERE queue = ? AND lane = ?';
  scope.db.run(sql, state, dueAt, scope.queue, lane);
}

function applyEffects(scope: QueueScope, lane: string, effects: Effects, now: number): void {
  const { db, queue } = scope;
  if (effects.laneState === null) {
    db.run('DELETE FROM lane_states WHERE queue = ? AND lane = ?', queue, lane);
  } else if (effects.laneState !== undefined) {
    db.run(
      'INSERT INTO lane_states VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state',
      queue,
      lane,
      effects.laneState,
    );
  }
  for (const row of effects.outbound ?? []) insertRow(scope.sibling(), row, now);
  for (const id of effects.completes ?? []) {
    const seq = seqOf(scope, id) ?? 0;
    const other = db.get<[lane: string, bytes: number]>(
      'SELECT lane, octet_length(payload) FROM items WHERE seq = ? AND failed_at IS NULL',
      seq,
    );
    if (!other) continue;
    bury(scope, seq, now, null);
    leaveLane(scope, { seq, lane: other[0], bytes: other[1] });
  }
}

/** False, with nothing written, if the token is stale. */
export function applyWrite(scope: QueueScope, { token, settlement }: Write, now: number): boolean {
  const item = heldItem(scope, token);
  if (!item) return false;

  if (settlement.progress !== undefined) {
    scope.db.run('UPDATE items SET progress = ? WHERE seq = ?', settlement.progress, item.seq);
  }
  if (settlement.kind === 'complete') {
    bury(scope, item.seq, now, null);
    leaveLane(scope, item, settlement.restUntil);
  } else if (settlement.kind === 'fail') {
    failItem(scope, item, now, settlement.reason, settlement.message);
  } else if (settlement.kind === 'release') {
    const { dueAt = 0, error, refund } = settlement;
    scope.db.run(
      'UPDATE items SET attempts = attempts - ?, last_error = coalesce(?, last_error) WHERE seq = ?',
      refund ? 1 : 0,
      error === undefined ? null : escapeText(error),
      item.seq,
    );
    freeLane(scope, item.lane, dueAt > 0 ? 'waiting' : 'ready', dueAt);
  }
  if (settlement.effects) applyEffects(scope, item.lane, settlement.effects, now);
  return true;
}

export function discard(scope: QueueScope, { now, id }: RequestOf<'discard'>): boolean {
  const seq = seqOf(scope, id) ?? 0;
  if (!scope.db.get('SELECT 1 FROM items WHERE seq = ? AND failed_at IS NOT NULL', seq))
    return false;
  bury(scope, seq, now, 'discarded');
  scope.counts.failed -= 1;
  return true;
}

export function withdraw(scope: QueueScope, { id, token }: RequestOf<'withdraw'>): boolean {
  const { db, queue } = scope;
  const seq = seqOf(scope, id) ?? 0;
  const isHeld = token !== undefined && heldItem(scope, token)?.seq === seq;
  const erased = db.get<[lane: string, bytes: number]>(
    `DELETE FROM items WHERE seq = ? AND failed_at IS NULL AND (progress IS NULL OR ?)
     RETURNING lane, octet_length(payload)`,
    seq,
    isHeld ? 1 : 0,
  );
  if (!erased) return false;
  db.run('DELETE FROM ids WHERE queue = ? AND id = ?', queue, escapeText(id));
  leaveLane(scope, { seq, lane: erased[0], bytes: erased[1] });
  return true;
}
