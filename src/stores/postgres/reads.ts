/** The calls that only read. Each is one statement, and takes no lock. */
import type { SharedEntry, SharedQuery, StoredTimer } from '../../core/effects.ts';
import { unescapeText } from '../../core/json.ts';
import { MAX_LANE_DEPTH, type Counts, type FailureFilter, type Lane } from '../../core/queue.ts';
import type { QueueAddress, RequestOf, ResultOf, Row } from '../../core/queue.ts';
import type { StoreProcess, StatusPost, QueueSummary, StoredAccount } from '../../core/store.ts';
import type { Call } from '../calls.ts';
import { toColumn, toSqlLimit } from '../columns.ts';
import type { Database } from './database.ts';
import { decodeRow, decodeTimer } from './decode.ts';
import type { AnyCall } from './encode.ts';
import { accountKey, keyOf } from './keys.ts';
import { timerKey } from './wire.ts';

type QueueRead =
  | 'find'
  | 'list'
  | 'lanes'
  | 'count'
  | 'cursor'
  | 'laneState'
  | 'lanesWithState'
  | 'timers'
  | 'step'
  | 'result'
  | 'file';

/** Gives the column `value` of each row. In a queue's statements, `$1` and `$2` name the queue. */
type Select = <Value>(sql: string, ...values: unknown[]) => Promise<Value[]>;

const QUEUE = '(SELECT 2 * account + $2::integer FROM ~.accounts a WHERE a.key = $1)';
const WITHOUT_CONTENT = `~.row_of(queue, key, false) - 'progress'`;
/** A `next` row has the seq of the row that it followed. */
const ADMISSION_ORDER = 'seq, is_next, key';
const NO_COUNTS: Counts = { backlog: 0, backlogBytes: 0, completed: 0, failed: 0 };

/** Between them they cover every lane, and each has an index. */
const LANE_STATES = [
  `state = 'ready' AND control = false AND low = false`,
  `state = 'ready' AND control = false AND low = true`,
  `state = 'ready' AND control = true AND low = false`,
  `state = 'waiting'`,
  `state = 'suspect'`,
  `state IN ('claimed', 'on trial')`,
];

/** `$3` is the limit, and `$4` the lane's key. */
const NAMED_OR_UNREADY_LANES = `
  SELECT * FROM ~.lanes WHERE queue = ${QUEUE} AND (key = $4 OR $4 IS NULL AND
    (state = 'waiting' OR state = 'suspect' OR state IN ('claimed', 'on trial')))
  ORDER BY head LIMIT $3`;

/** `$3` is the limit, `$4` is `now` and `$5` is `forMs`. Only a long backlog's oldest lanes are read. */
const BLOCKED_LANES = `
  SELECT l.* FROM (${oldestLanes(QUEUE, `greatest($3::bigint, ${MAX_LANE_DEPTH})`)} ORDER BY head) l,
    LATERAL (SELECT queued_at, last_error FROM ~.items WHERE key = head_key AND queue = l.queue LIMIT 1) i
  WHERE abs(queued_at - $4) >= $5 OR last_error IS NOT NULL OR state = 'suspect'
    OR state = 'waiting' AND due_at >= $4 + $5
  ORDER BY head LIMIT $3`;

/** A condition on items. `$3` to `$5` come from `toParameters`. */
const MATCHING = `queue = ${QUEUE}
  AND ($3::text[] IS NULL OR lane_key = ANY ($3)) AND ($4::text IS NULL OR reason = $4)
  AND ($5::text IS NULL OR strpos(
    lower(concat_ws(chr(10), id, lane, reason, last_error, payload) COLLATE "C"), lower($5 COLLATE "C")) > 0)`;

/** The oldest `limit` lanes in each state. */
function oldestLanes(queue: string, limit: string): string {
  return LANE_STATES.map(
    (state) =>
      `(SELECT * FROM ~.lanes WHERE queue = ${queue} AND ${state} ORDER BY head LIMIT ${limit})`,
  ).join(' UNION ALL ');
}

function toParameters({ lanes, reason, search }: FailureFilter): unknown[] {
  return [lanes?.map(keyOf) ?? null, toColumn(reason), toColumn(search)];
}

const QUEUE_READS: {
  [Name in QueueRead]: (select: Select, request: RequestOf<Name>) => Promise<ResultOf<Name>>;
} = {
  async find(select, { id }) {
    const [row] = await select<Row | null>(`SELECT ~.row_of(${QUEUE}, $3) AS value`, keyOf(id));
    return row ? decodeRow(row) : undefined;
  },

  async list(select, { state, lane, matching, after, latest, limit, maxBytes = Infinity }) {
    const filter = toParameters({ ...matching, ...(lane !== undefined && { lanes: [lane] }) });
    const rows =
      state === 'failed' && latest
        ? await select<Row>(
            `SELECT ${WITHOUT_CONTENT} AS value FROM (
               SELECT queue, key, settled_at, seq FROM ~.items WHERE state = 'failed' AND ${MATCHING}
               ORDER BY settled_at DESC, seq DESC LIMIT $6) page ORDER BY settled_at DESC, seq DESC`,
            ...filter,
            toSqlLimit(limit),
          )
        : await select<Row>(
            `SELECT CASE WHEN sum(bytes) OVER (ORDER BY ${ADMISSION_ORDER}) <= $9 THEN ~.row_of(queue, key)
               ELSE ${WITHOUT_CONTENT} END AS value
             FROM (
               SELECT queue, key, seq, is_next, bytes::bigint + coalesce(octet_length(progress), 0) AS bytes
               FROM ~.items WHERE state = $7 AND ${MATCHING}
                 AND (${ADMISSION_ORDER}) > (
                   SELECT coalesce(max(seq), 0), bool_or(is_next), max(key) FROM ~.items WHERE key = $8 AND queue = ${QUEUE})
               ORDER BY ${ADMISSION_ORDER} LIMIT $6) page ORDER BY ${ADMISSION_ORDER}`,
            ...filter,
            toSqlLimit(limit),
            state,
            after === undefined ? null : keyOf(after),
            toSqlLimit(maxBytes),
          );
    return rows.map(decodeRow);
  },

  async lanes(select, { lane, blocked, limit }) {
    const [chosen, ...values] =
      lane === undefined && blocked
        ? [BLOCKED_LANES, blocked.now, blocked.forMs]
        : [NAMED_OR_UNREADY_LANES, lane === undefined ? null : keyOf(lane)];
    const lanes = await select<Lane>(
      `SELECT jsonb_build_object(
         'state', replace(state, 'on trial', 'claimed'),
         'head', ~.row_of(queue, head_key, false),
         'low', l.low,
         'depth', (SELECT count(*) FROM (
           SELECT FROM ~.items i WHERE i.queue = l.queue AND lane_key = l.key AND i.state = 'unfinished'
           LIMIT ${MAX_LANE_DEPTH}) counted),
         'awaits', CASE WHEN state = 'waiting' THEN (SELECT array_agg(name ORDER BY name) FROM ~.lines
           WHERE ticket = (SELECT ticket FROM ~.items WHERE key = head_key AND queue = l.queue)) END) AS value
       FROM (${chosen}) l ORDER BY head`,
      toSqlLimit(limit),
      ...values,
    );
    return lanes.map(({ head, awaits, low, ...found }) => ({
      ...found,
      head: decodeRow(head),
      ...(awaits && { awaits }),
      ...(low && { low }),
    }));
  },

  async count(select, { failed, blocked }) {
    const countOf = async (rows: string, ...values: unknown[]): Promise<number> =>
      (await select<number>(`SELECT count(*)::float8 AS value FROM ${rows}`, ...values))[0] ?? 0;
    const [counts = NO_COUNTS] = await select<Counts>(`SELECT ~.counts(${QUEUE}) AS value`);
    const matching = `~.items WHERE state = 'failed' AND ${MATCHING}`;
    return {
      ...counts,
      ...(failed && { failed: await countOf(matching, ...toParameters(failed)) }),
      ...(blocked && {
        blocked: await countOf(
          `(${BLOCKED_LANES}) held`,
          MAX_LANE_DEPTH,
          blocked.now,
          blocked.forMs,
        ),
      }),
    };
  },

  async cursor(select, { key }) {
    const sql = `SELECT value FROM ~.cursors WHERE key = $3 AND queue = ${QUEUE}`;
    return (await select<string>(sql, keyOf(key))).map(unescapeText)[0];
  },

  async laneState(select, { lane }) {
    const sql = `SELECT state AS value FROM ~.lane_states WHERE key = $3 AND queue = ${QUEUE}`;
    return (await select<string>(sql, keyOf(lane)))[0];
  },

  async lanesWithState(select, { after, limit }) {
    // A lane that is one row's own has no name. Nor has a long one whose rows format 1 had all pruned.
    const found = await select<[key: string, lane: string]>(
      `SELECT jsonb_build_array(key, coalesce(lane, key)) AS value FROM ~.lane_states
       WHERE queue = ${QUEUE} AND ($3::text IS NULL OR key > $3)
         AND (lane IS NOT NULL OR NOT ~.is_hash(key) AND NOT starts_with(key, chr(92) || '#'))
       ORDER BY key LIMIT $4`,
      after ?? null,
      toSqlLimit(limit + 1),
    );
    const page = found.slice(0, limit);
    const lanes = page.map(([, lane]) => unescapeText(lane));
    return found.length > limit ? { lanes, next: page.at(-1)?.[0] } : { lanes };
  },

  async timers(select, { kind, lane, names, tag, limit, withPayload = false }) {
    const [chosen, ...values] =
      lane === undefined
        ? ['NOT has_fired']
        : [
            'lane_key = $6 AND ($7::text[] IS NULL OR key = ANY ($7)) AND ($8::text IS NULL OR $8 = ANY (tags))',
            keyOf(lane),
            names?.map((name) => timerKey(kind, name)) ?? null,
            toColumn(tag),
          ];
    const found = await select<StoredTimer>(
      `SELECT jsonb_strip_nulls(jsonb_build_object('lane', coalesce(lane, ''), 'kind', kind, 'name', name, 'id', id,
         'dueAt', due_at, 'rule', rule, 'order', seq, 'payload', CASE WHEN $5 THEN payload END)) AS value
       FROM (SELECT * FROM ~.timers WHERE queue = ${QUEUE} AND kind = $3 AND ${chosen} ORDER BY due_at, seq LIMIT $4) page
       ORDER BY due_at, seq`,
      kind,
      toSqlLimit(limit),
      withPayload,
      ...values,
    );
    return found.map(decodeTimer);
  },

  async step(select, { id, name }) {
    const sql = `SELECT value FROM ~.steps WHERE item = $3 AND queue = ${QUEUE} AND key = $4`;
    return (await select<string>(sql, keyOf(id), keyOf(name)))[0];
  },

  async result(select, { id }) {
    const sql = `SELECT value FROM ~.results WHERE item = $3 AND queue = ${QUEUE}`;
    return (await select<string>(sql, keyOf(id)))[0];
  },

  // The driver takes every column for text, and base64 is shorter than a bytea's own hexadecimal.
  // A file belongs to no queue, but the server must be told the types of that queue's parameters.
  async file(select, { id }) {
    const sql = `SELECT encode(bytes, 'base64') AS value FROM ~.files, (SELECT $1::text, $2::integer) queue WHERE id = $3`;
    const [text] = await select<string>(sql, keyOf(id));
    return text === undefined ? undefined : Buffer.from(text, 'base64');
  },
};

function readShared(select: Select, query: SharedQuery): Promise<SharedEntry[]> {
  const entries = (rows: string): string =>
    `SELECT jsonb_build_object('key', name, 'value', value, 'version', version) AS value FROM ${rows}`;
  if ('key' in query) return select(entries('~.shared WHERE key = $1'), keyOf(query.key));
  const [direction, beyond] = query.reverse ? ['DESC', '<'] : ['ASC', '>'];
  const order = `ORDER BY left(name, 500) ${direction}, name ${direction}`;
  return select(
    entries(`(
      SELECT * FROM ~.shared
      WHERE left(name, 500) BETWEEN left($1, 500) AND ~.last_stem($1) AND starts_with(name, $1)
        AND ($2::text IS NULL OR left(name, 500) ${beyond}= left($2, 500) AND name ${beyond} $2)
      ${order} LIMIT $3) page ${order}`),
    query.prefix,
    query.after ?? null,
    toSqlLimit(query.limit),
  );
}

function summaryOf(queue: string): string {
  return `~.counts(${queue}) || jsonb_build_object(
    'oldestAt', (SELECT queued_at FROM ~.items WHERE queue = ${queue} AND key = (
      SELECT head_key FROM (${oldestLanes(queue, '1')}) heads ORDER BY head LIMIT 1)),
    'reasons', ARRAY(SELECT jsonb_build_array(reason, count(*)) FROM ~.items
      WHERE queue = ${queue} AND state = 'failed' GROUP BY reason ORDER BY reason COLLATE "C"))`;
}

function decodeSummary({ oldestAt, reasons, ...counts }: QueueSummary): QueueSummary {
  return {
    ...counts,
    oldestAt: oldestAt ?? undefined,
    reasons: reasons.map(([reason, count]) => [unescapeText(reason), count]),
  };
}

async function accounts(select: Select): Promise<StoredAccount[]> {
  const found = await select<StoredAccount>(
    `SELECT jsonb_build_object('channel', channel, 'accountId', name,
       'inbox', ${summaryOf('2 * account')}, 'outbox', ${summaryOf('2 * account + 1')}) AS value
     FROM ~.accounts ORDER BY channel, name`,
  );
  return found.map(({ channel, accountId, inbox, outbox }) => ({
    channel: unescapeText(channel),
    accountId: unescapeText(accountId),
    inbox: decodeSummary(inbox),
    outbox: decodeSummary(outbox),
  }));
}

async function holders(select: Select): Promise<StoreProcess[]> {
  const found = await select<[boolean, string | null, [string, string][]]>(
    `SELECT jsonb_build_array(NOT closed AND alive_until > ~.clock_ms(), notice, ARRAY(
       SELECT jsonb_build_array(channel, name) FROM ~.leases l JOIN ~.accounts USING (account)
       WHERE l.host = h.host AND ends_at > ~.clock_ms() ORDER BY channel, name)) AS value
     FROM ~.hosts h WHERE acquired ORDER BY host`,
  );
  return found
    .filter(([running, notice]) => running || notice !== null)
    .map(([running, notice, held]) => {
      const holds = held.map(([channel, name]) => ({
        channel: unescapeText(channel),
        accountId: unescapeText(name),
      }));
      return {
        running,
        notice: notice === null ? undefined : (JSON.parse(notice) as StatusPost),
        ...(holds.length > 0 && { holds }),
      };
    });
}

/** In this file's statements, `~.` stands for the store's schema. */
function selector(db: Database | undefined, ...first: unknown[]): Select {
  return async <Value>(sql: string, ...values: unknown[]) => {
    if (!db) return [];
    const text = sql.replaceAll('~.', `${db.schema}.`);
    return (await db.query<{ value: Value }>(text, [...first, ...values])).map((row) => row.value);
  };
}

export function isRead(call: AnyCall): call is Call {
  return (
    call.name in QUEUE_READS || ['accounts', 'holders', 'readShared', 'scrub'].includes(call.name)
  );
}

/** Without `db`, it answers as an empty store does. */
export function read(db: Database | undefined, call: Call): Promise<unknown> {
  // What PostgreSQL's own files keep is beyond our reach.
  if (call.name === 'scrub') return Promise.resolve();
  if (call.name === 'readShared') return readShared(selector(db), call.query);
  if (!('address' in call)) return (call.name === 'accounts' ? accounts : holders)(selector(db));
  const select = selector(db, accountKey(call.address), call.address.direction === 'out' ? 1 : 0);
  return QUEUE_READS[call.name as QueueRead](select, call.request as never);
}

/**
 * The queues in which something can be claimed, or a timer is due within `aheadMs`. Each is given as
 * its account's key and its direction. Each `ORDER BY` picks an index: with `EXISTS`, PostgreSQL would
 * read all of another queue's backlog to find that this one has none.
 */
export function claimableQueues(
  db: Database,
  aheadMs: number,
): Promise<[string, QueueAddress['direction']][]> {
  return selector(db)(
    `SELECT jsonb_build_array(key, direction) AS value
     FROM ~.accounts, (VALUES (0, 'in'), (1, 'out')) AS ways (way, direction)
     WHERE (SELECT true FROM ~.lanes WHERE queue = 2 * account + way AND state = 'ready'
         ORDER BY control, low, head LIMIT 1)
       OR (SELECT due_at FROM ~.lanes WHERE queue = 2 * account + way AND state = 'waiting'
         ORDER BY due_at LIMIT 1) <= $1
       OR EXISTS (SELECT FROM ~.lines WHERE queue = 2 * account + way AND needs_waking)
       OR (SELECT due_at FROM ~.timers WHERE queue = 2 * account + way AND NOT has_fired AND due_at IS NOT NULL
         ORDER BY due_at LIMIT 1) <= $1 + $2`,
    Date.now(),
    aheadMs,
  );
}
