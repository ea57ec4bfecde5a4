/** The operations that only read. */
import { escapeText, unescapeText } from '../../core/json.ts';
import { MAX_LANE_DEPTH, type FailureFilter, type HeldFilter } from '../../core/queue.ts';
import type { RequestOf, ResultOf, Row, RowState } from '../../core/queue.ts';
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
const WITHOUT_CONTENT = {
  items: SELECT_ROW.items.replace('payload, progress', 'NULL, NULL'),
  failures: SELECT_ROW.failures.replace('payload, progress', 'NULL, NULL'),
};

// `octet_length` reads no content.
const BYTES = 'SELECT octet_length(payload) + coalesce(octet_length(progress), 0)';
const BYTES_OF = {
  items: `${BYTES} FROM items LEFT JOIN heads USING (queue, seq) WHERE queue = +? AND seq = +?`,
  failures: `${BYTES} FROM failures WHERE queue = ? AND seq = ?`,
};

const TABLE_OF = (['tombstones', 'items', 'failures'] as const)
  .map((table) => `SELECT '${table}' FROM ${table} WHERE queue = ?1 AND seq = ?2 AND id = ?3`)
  .join(' UNION ALL ');

const ITEMS_PAGE = 'SELECT seq FROM items WHERE queue = +? AND seq > +? ORDER BY seq LIMIT +?';

// A filter that is not given reads no column, so without one only the index is read.
const MATCHING_FAILURES = `
  FROM failures INDEXED BY failures_by_age WHERE queue = ?1
    AND (?2 IS NULL OR lane IN (SELECT value FROM json_each(?2))) AND (?3 IS NULL OR reason = ?3)
    AND (?4 IS NULL OR instr(lower(concat_ws(char(10), id, lane, reason, last_error, payload)), lower(?4)))`;
const FAILURES_PAGE = `SELECT seq ${MATCHING_FAILURES} AND seq > ?5 ORDER BY seq LIMIT +?6`;
const LATEST_FAILURES = `SELECT seq ${MATCHING_FAILURES} ORDER BY settled_at DESC, seq DESC LIMIT +?5`;

const LAST_OLD_ITEM = `
  SELECT seq FROM items INDEXED BY items_in_order
  WHERE queue = +? AND abs(queued_at - ?) >= ? ORDER BY seq DESC LIMIT 1`;
const TROUBLED_HEADS = `
  SELECT seq FROM heads WHERE queue = +? AND seq > +?
    AND (last_error IS NOT NULL OR state = 'suspect' OR state = 'waiting' AND due_at >= ?)`;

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

/** The values of `MATCHING_FAILURES` after the queue. */
function toValues({ lanes, reason, search }: FailureFilter): Maybe<string>[] {
  const column = (text: string | undefined): Maybe<string> =>
    text === undefined ? null : escapeText(text);
  return [lanes ? JSON.stringify(lanes.map(escapeText)) : null, column(reason), column(search)];
}

export function list(scope: QueueScope, query: RequestOf<'list'>): Row[] {
  const { db, queue } = scope;
  const { lane, matching, maxBytes = Infinity } = query;
  const after = query.after === undefined ? 0 : (locate(scope, query.after)?.seq ?? 0);
  const limit = Math.min(query.limit, Number.MAX_SAFE_INTEGER);
  const table = query.state === 'failed' ? 'failures' : 'items';
  const filter = toValues({ ...matching, ...(lane !== undefined && { lanes: [lane] }) });

  if (table === 'failures' && query.latest) {
    return db
      .values<number>(LATEST_FAILURES, queue, ...filter, limit)
      .map((seq) => toRow(db.get<RowTuple>(WITHOUT_CONTENT.failures, queue, seq)!));
  }

  function page(): number[] {
    if (table === 'failures') return db.values(FAILURES_PAGE, queue, ...filter, after, limit);
    if (lane === undefined) return db.values(ITEMS_PAGE, queue, after, limit);
    return scope.lanes().get(escapeText(lane))?.seqs(after, limit) ?? [];
  }

  let room = maxBytes;
  return page().map((seq) => {
    if (room >= 0 && room < Infinity) room -= db.value<number>(BYTES_OF[table], queue, seq)!;
    if (room >= 0) return rowAt(scope, { table, seq });
    return toRow(db.get<RowTuple>(WITHOUT_CONTENT[table], queue, seq)!);
  });
}

/** The `seq` of each held lane's head, in no order. Only the items of the last `forMs` are read. */
export function* heldHeads(scope: QueueScope, { now, forMs }: HeldFilter): Generator<number> {
  const { db, queue } = scope;
  const lastOld = db.value<number>(LAST_OLD_ITEM, queue, now, forMs) ?? 0;
  const troubled = new Set(db.values<number>(TROUBLED_HEADS, queue, lastOld, now + forMs));
  if (lastOld === 0 && troubled.size === 0) return;
  for (const { head } of scope.lanes().all()) if (head <= lastOld || troubled.has(head)) yield head;
}

export function count(scope: QueueScope, { failed, held }: RequestOf<'count'>): ResultOf<'count'> {
  const { db, queue } = scope;
  const counts: ResultOf<'count'> = { ...scope.counts };
  if (failed) {
    const sql = `SELECT count(*) ${MATCHING_FAILURES}`;
    counts.failed = db.value<number>(sql, queue, ...toValues(failed))!;
  }
  if (held) {
    counts.held = 0;
    for (const _ of heldHeads(scope, held)) if (++counts.held === MAX_LANE_DEPTH) break;
  }
  return counts;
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
