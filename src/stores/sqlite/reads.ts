/** The operations that only read. */
import { escapeText, unescapeText } from '../../core/json.ts';
import { MAX_LANE_DEPTH, type FailureFilter, type BlockedFilter } from '../../core/queue.ts';
import type { RequestOf, ResultOf, Row, RowState } from '../../core/queue.ts';
import { fromColumn, fromLaneColumn, toColumn, toSqlLimit } from '../columns.ts';
import { countsOf, type QueueScope } from './queue-scope.ts';

type Nullable<T> = T | null;
type RowTuple = [
  id: string,
  lane: string,
  state: RowState,
  payload: Nullable<string>,
  progress: Nullable<string>,
  receivedAt: number,
  attempts: number,
  lastAttemptAt: Nullable<number>,
  lastError: Nullable<string>,
  dueAt: Nullable<number>,
  reason: Nullable<string>,
  settledAt: Nullable<number>,
];

export interface RowLocation {
  table: 'items' | 'failures' | 'tombstones';
  seq: number;
}

const SELECT_ROW: Record<RowLocation['table'], string> = {
  items: `
    SELECT id, lane, iif(token IS NULL, 'pending', 'claimed'), payload, progress, received_at,
      coalesce(attempts, 0), last_attempt_at, last_error, iif(state = 'waiting', due_at, NULL), NULL, NULL
    FROM hawser_items LEFT JOIN hawser_heads USING (queue, seq) WHERE queue = +? AND seq = +?`,
  failures: `
    SELECT id, lane, 'failed', payload, progress, received_at,
      attempts, last_attempt_at, last_error, NULL, reason, settled_at
    FROM hawser_failures WHERE queue = ? AND seq = ?`,
  tombstones: `
    SELECT id, lane, 'completed', NULL, progress, received_at,
      attempts, NULL, NULL, NULL, reason, settled_at
    FROM hawser_tombstones WHERE queue = ? AND seq = ?`,
};

const ITEM_WITHOUT_PAYLOAD = SELECT_ROW.items.replace('payload', 'NULL');
const WITHOUT_CONTENT = {
  items: SELECT_ROW.items.replace('payload, progress', 'NULL, NULL'),
  failures: SELECT_ROW.failures.replace('payload, progress', 'NULL, NULL'),
};

// `octet_length` reads no content.
const BYTES = 'SELECT octet_length(payload) + coalesce(octet_length(progress), 0)';
const BYTES_OF = {
  items: `${BYTES} FROM hawser_items LEFT JOIN hawser_heads USING (queue, seq) WHERE queue = +? AND seq = +?`,
  failures: `${BYTES} FROM hawser_failures WHERE queue = ? AND seq = ?`,
};

const TABLE_OF = (['tombstones', 'items', 'failures'] as const)
  .map(
    (table) => `SELECT '${table}' FROM hawser_${table} WHERE queue = ?1 AND seq = ?2 AND id = ?3`,
  )
  .join(' UNION ALL ');

const ITEMS_PAGE =
  'SELECT seq FROM hawser_items WHERE queue = +? AND seq > +? ORDER BY seq LIMIT +?';

// A filter that is not given reads no column, so without one only the index is read.
const MATCHING_FAILURES = `
  FROM hawser_failures INDEXED BY hawser_failures_by_age WHERE queue = ?1
    AND (?2 IS NULL OR lane IN (SELECT value FROM json_each(?2))) AND (?3 IS NULL OR reason = ?3)
    AND (?4 IS NULL OR instr(lower(concat_ws(char(10), id, lane, reason, last_error, payload)), lower(?4)))`;
const FAILURES_PAGE = `SELECT seq ${MATCHING_FAILURES} AND seq > ?5 ORDER BY seq LIMIT +?6`;
const LATEST_FAILURES = `SELECT seq ${MATCHING_FAILURES} ORDER BY settled_at DESC, seq DESC LIMIT +?5`;

const LANES_WITH_STATE = `
  SELECT lane FROM hawser_lane_states
  WHERE queue = +?1 AND lane >= coalesce(?2, '') AND lane IS NOT ?2 ORDER BY lane LIMIT +?3`;

const LAST_OLD_ITEM = `
  SELECT seq FROM hawser_items INDEXED BY hawser_items_in_order
  WHERE queue = +? AND abs(queued_at - ?) >= ? ORDER BY seq DESC LIMIT 1`;
const DELAYED_HEADS = `
  SELECT seq FROM hawser_heads WHERE queue = +? AND seq > +?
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
    lastError: fromColumn(lastError),
    dueAt: dueAt ?? undefined,
    reason: fromColumn(reason),
    settledAt: settledAt ?? undefined,
  };
}

export function locate(scope: QueueScope, id: string): RowLocation | undefined {
  const { db, queue } = scope;
  const column = escapeText(id);
  for (const seq of scope.ids().candidates(queue, column)) {
    const table = db.value<RowLocation['table']>(TABLE_OF, queue, seq, column);
    if (table) return { table, seq };
  }
  return undefined;
}

export function rowAt({ db, queue }: QueueScope, { table, seq }: RowLocation): Row {
  return toRow(db.get<RowTuple>(SELECT_ROW[table], queue, seq)!);
}

export function headAt({ db, queue }: QueueScope, seq: number): Row {
  return toRow(db.get<RowTuple>(ITEM_WITHOUT_PAYLOAD, queue, seq)!);
}

export function find(scope: QueueScope, { id }: RequestOf<'find'>): Row | undefined {
  const location = locate(scope, id);
  return location && rowAt(scope, location);
}

/** The parameters `?2` to `?4` of `MATCHING_FAILURES`. */
function toParameters({ lanes, reason, search }: FailureFilter): Nullable<string>[] {
  return [lanes ? JSON.stringify(lanes.map(escapeText)) : null, toColumn(reason), toColumn(search)];
}

export function list(scope: QueueScope, query: RequestOf<'list'>): Row[] {
  const { db, queue } = scope;
  const { lane, matching, maxBytes = Infinity } = query;
  const after = query.after === undefined ? 0 : (locate(scope, query.after)?.seq ?? 0);
  const limit = toSqlLimit(query.limit);
  const table = query.state === 'failed' ? 'failures' : 'items';
  const filter = toParameters({ ...matching, ...(lane !== undefined && { lanes: [lane] }) });

  if (table === 'failures' && query.latest) {
    return db
      .values<number>(LATEST_FAILURES, queue, ...filter, limit)
      .map((seq) => toRow(db.get<RowTuple>(WITHOUT_CONTENT.failures, queue, seq)!));
  }

  function page(): number[] {
    if (table === 'failures') return db.values(FAILURES_PAGE, queue, ...filter, after, limit);
    if (lane === undefined) return db.values(ITEMS_PAGE, queue, after, limit);
    return scope.lanes().byColumn.get(escapeText(lane))?.seqs(after, limit) ?? [];
  }

  let bytesLeft = maxBytes;
  return page().map((seq) => {
    if (bytesLeft >= 0 && bytesLeft < Infinity)
      bytesLeft -= db.value<number>(BYTES_OF[table], queue, seq)!;
    if (bytesLeft >= 0) return rowAt(scope, { table, seq });
    return toRow(db.get<RowTuple>(WITHOUT_CONTENT[table], queue, seq)!);
  });
}

/** The head of each lane that the filter picks, unordered. It reads only the last `forMs` of items. */
export function* blockedHeads(scope: QueueScope, { now, forMs }: BlockedFilter): Generator<number> {
  const { db, queue } = scope;
  const lastOld = db.value<number>(LAST_OLD_ITEM, queue, now, forMs) ?? 0;
  const delayed = new Set(db.values<number>(DELAYED_HEADS, queue, lastOld, now + forMs));
  if (lastOld === 0 && delayed.size === 0) return;
  for (const { head } of scope.lanes().byColumn.values())
    if (head <= lastOld || delayed.has(head)) yield head;
}

export function count(
  scope: QueueScope,
  { failed, blocked }: RequestOf<'count'>,
): ResultOf<'count'> {
  const { db, queue } = scope;
  const counts: ResultOf<'count'> = countsOf(scope);
  if (failed) {
    const sql = `SELECT count(*) ${MATCHING_FAILURES}`;
    counts.failed = db.value<number>(sql, queue, ...toParameters(failed))!;
  }
  if (blocked) {
    counts.blocked = 0;
    for (const _ of blockedHeads(scope, blocked)) if (++counts.blocked === MAX_LANE_DEPTH) break;
  }
  return counts;
}

export function cursor(
  { db, queue }: QueueScope,
  { key }: RequestOf<'cursor'>,
): string | undefined {
  const sql = 'SELECT value FROM hawser_cursors WHERE queue = ? AND key = ?';
  return fromColumn(db.value<string>(sql, queue, escapeText(key)));
}

export function lanesWithState(
  { db, queue }: QueueScope,
  { after, limit }: RequestOf<'lanesWithState'>,
): ResultOf<'lanesWithState'> {
  const columns = db.values<string>(LANES_WITH_STATE, queue, after ?? null, toSqlLimit(limit + 1));
  const lanes = columns.slice(0, limit).flatMap((column) => fromLaneColumn(column) ?? []);
  return columns.length > limit ? { lanes, next: columns[limit - 1] } : { lanes };
}

export function laneState(scope: QueueScope, { lane }: RequestOf<'laneState'>): string | undefined {
  const sql = 'SELECT state FROM hawser_lane_states WHERE queue = ? AND lane = ?';
  return scope.db.value<string>(sql, scope.queue, escapeText(lane));
}
