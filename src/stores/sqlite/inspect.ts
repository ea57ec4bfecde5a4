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

/** Where a row is. */
export interface Place {
  table: 'items' | 'failures' | 'tombstones';
  seq: number;
}

const SELECT_ROW: Record<Place['table'], string> = {
  items: `
    SELECT id, lane, iif(token IS NULL, 'pending', 'claimed'), payload, progress, received_at,
      coalesce(attempts, 0), last_attempt_at, last_error, iif(state = 'waiting', due_at, NULL), NULL, NULL
    FROM items LEFT JOIN heads USING (queue, seq) WHERE queue = +? AND seq = +?`,
  failures: `
    SELECT id, lane, 'failed', payload, progress, received_at,
      attempts, last_attempt_at, last_error, NULL, reason, settled_at
    FROM failures WHERE queue = ? AND seq = ?`,
  tombstones: `
    SELECT id, lane, 'completed', NULL, progress, received_at,
      attempts, NULL, NULL, NULL, reason, settled_at
    FROM tombstones WHERE queue = ? AND seq = ?`,
};

const ITEM_WITHOUT_PAYLOAD = SELECT_ROW.items.replace('payload', 'NULL');

const TABLE_OF = (['tombstones', 'items', 'failures'] as const)
  .map((table) => `SELECT '${table}' FROM ${table} WHERE queue = ?1 AND seq = ?2 AND id = ?3`)
  .join(' UNION ALL ');

const ITEMS_PAGE = 'SELECT seq FROM items WHERE queue = +? AND seq > +? ORDER BY seq LIMIT +?';
// The page is chosen from an index, so only its own payloads are read.
const FAILURES_PAGE = `
  SELECT seq FROM failures INDEXED BY failures_by_age
  WHERE queue = ?1 AND seq > ?2 AND (?4 IS NULL OR lane = ?4) ORDER BY seq LIMIT +?3`;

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

export function locate(scope: QueueScope, id: string): Place | undefined {
  const { db, queue } = scope;
  const column = escapeText(id);
  for (const seq of scope.ids().places(queue, column)) {
    const table = db.value<Place['table']>(TABLE_OF, queue, seq, column);
    if (table) return { table, seq };
  }
  return undefined;
}

export function rowAt({ db, queue }: QueueScope, { table, seq }: Place): Row {
  return toRow(db.get<RowTuple>(SELECT_ROW[table], queue, seq)!);
}

export function headAt({ db, queue }: QueueScope, seq: number): Row {
  return toRow(db.get<RowTuple>(ITEM_WITHOUT_PAYLOAD, queue, seq)!);
}

export function find(scope: QueueScope, { id }: RequestOf<'find'>): Row | undefined {
  const place = locate(scope, id);
  return place && rowAt(scope, place);
}

export function list(scope: QueueScope, query: RequestOf<'list'>): Row[] {
  const { db, queue } = scope;
  const lane = query.lane === undefined ? null : escapeText(query.lane);
  const after = query.after === undefined ? 0 : (locate(scope, query.after)?.seq ?? 0);
  const limit = Math.min(query.limit, Number.MAX_SAFE_INTEGER);
  const table = query.state === 'failed' ? 'failures' : 'items';

  function page(): number[] {
    if (table === 'failures') return db.values(FAILURES_PAGE, queue, after, limit, lane);
    if (lane === null) return db.values(ITEMS_PAGE, queue, after, limit);
    return scope.lanes().get(lane)?.seqs(after, limit) ?? [];
  }

  return page().map((seq) => rowAt(scope, { table, seq }));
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
