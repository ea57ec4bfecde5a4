/** The operations that only read. */
import { escapeText, unescapeText } from '../../core/json.ts';
import type { Counts, RequestOf, Row, RowState } from '../../core/store.ts';
import { fromLaneColumn, type QueueScope } from './queue-scope.ts';

type Maybe<T> = T | null;
type RowTuple = [
  id: string,
  lane: string,
  state: RowState,
  payload: Maybe<string>,
  progress: Maybe<string>,
  receivedAt: number,
  attempts: number,
  lastAttemptAt: Maybe<number>,
  lastError: Maybe<string>,
  dueAt: Maybe<number>,
  reason: Maybe<string>,
  settledAt: Maybe<number>,
];

const SELECT_ITEMS = `
  SELECT i.id, i.lane,
    CASE WHEN i.failed_at IS NOT NULL THEN 'failed' WHEN l.token IS NOT NULL THEN 'claimed' ELSE 'pending' END,
    i.payload, i.progress, i.received_at, i.attempts, i.last_attempt_at, i.last_error,
    CASE WHEN l.state = 'waiting' THEN l.due_at END, i.reason, i.failed_at
  FROM items i LEFT JOIN lanes l ON l.queue = i.queue AND l.lane = i.lane AND l.head = i.seq`;

const SELECT_TOMBSTONE = `
  SELECT id, lane, 'completed', NULL, progress, received_at, attempts, NULL, NULL, NULL, reason, settled_at
  FROM tombstones WHERE queue = ? AND seq = ?`;

const ITEM_BY_SEQ = `${SELECT_ITEMS} WHERE i.seq = ?`;

const ITEM_WITHOUT_PAYLOAD = ITEM_BY_SEQ.replace('i.payload', 'NULL');

function toRow(tuple: RowTuple): Row {
  const [id, lane, state, payload, progress, receivedAt, attempts, ...rest] = tuple;
  const [lastAttemptAt, lastError, dueAt, reason, settledAt] = rest;
  return {
    id: unescapeText(id),
    lane: fromLaneColumn(lane),
    state,
    payload: payload ?? undefined,
    progress: progress ?? undefined,
    receivedAt,
    attempts,
    lastAttemptAt: lastAttemptAt ?? undefined,
    lastError: lastError === null ? undefined : unescapeText(lastError),
    dueAt: dueAt ?? undefined,
    reason: reason === null ? undefined : unescapeText(reason),
    settledAt: settledAt ?? undefined,
  };
}

export function seqOf({ db, queue }: QueueScope, id: string): number | undefined {
  return db.value<number>('SELECT seq FROM ids WHERE queue = ? AND id = ?', queue, escapeText(id));
}

export function rowAt({ db, queue }: QueueScope, seq: number): Row {
  return toRow(
    db.get<RowTuple>(ITEM_BY_SEQ, seq) ?? db.get<RowTuple>(SELECT_TOMBSTONE, queue, seq)!,
  );
}

export function headAt({ db }: QueueScope, seq: number): Row {
  return toRow(db.get<RowTuple>(ITEM_WITHOUT_PAYLOAD, seq)!);
}

export function find(scope: QueueScope, { id }: RequestOf<'find'>): Row | undefined {
  const seq = seqOf(scope, id);
  return seq === undefined ? undefined : rowAt(scope, seq);
}

export function list(scope: QueueScope, { state, lane, after, limit }: RequestOf<'list'>): Row[] {
  const failed = state === 'failed' ? 'IS NOT NULL' : 'IS NULL';
  // The page is chosen from an index alone, so only its own payloads are read.
  const page = `
    SELECT seq FROM items INDEXED BY ${state === 'failed' ? 'items_failed' : 'items_by_lane'}
    WHERE queue = ? AND failed_at ${failed} ${lane === undefined ? '' : 'AND lane = ?'} AND seq > ?
    ORDER BY seq LIMIT ?`;
  return scope.db
    .all<RowTuple>(
      `${SELECT_ITEMS} WHERE i.seq IN (${page}) ORDER BY i.seq`,
      scope.queue,
      ...(lane === undefined ? [] : [escapeText(lane)]),
      after === undefined ? 0 : (seqOf(scope, after) ?? 0),
      Math.min(limit, Number.MAX_SAFE_INTEGER),
    )
    .map(toRow);
}

export function count({ counts }: QueueScope): Counts {
  return { ...counts };
}

export function cursor(
  { db, queue }: QueueScope,
  { key }: RequestOf<'cursor'>,
): string | undefined {
  const sql = 'SELECT value FROM cursors WHERE queue = ? AND key = ?';
  const value = db.value<string>(sql, queue, escapeText(key));
  return value === undefined ? undefined : unescapeText(value);
}

export function laneState(scope: QueueScope, { lane }: RequestOf<'laneState'>): string | undefined {
  const sql = 'SELECT state FROM lane_states WHERE queue = ? AND lane = ?';
  return scope.db.value<string>(sql, scope.queue, escapeText(lane));
}
