/** The calls that only read. Each is one statement, and takes no lock. */
import { unescapeText } from '../../core/json.ts';
import { MAX_LANE_DEPTH } from '../../core/store.ts';
import type { Counts, Holder, Lane, Notice, QueueAddress, QueueSummary } from '../../core/store.ts';
import type { RequestOf, ResultOf, Row, StoredAccount } from '../../core/store.ts';
import type { Call } from '../calls.ts';
import { decodeRow } from './answers.ts';
import type { Database } from './database.ts';
import { accountKey, keyOf } from './keys.ts';
import type { AnyCall } from './requests.ts';

type QueueRead = 'find' | 'list' | 'lanes' | 'count' | 'cursor' | 'laneState';

/** Gives the column `value` of each row. In a queue's statements, `$1` and `$2` name the queue. */
type Select = <Value>(sql: string, ...values: unknown[]) => Promise<Value[]>;

const QUEUE = '(SELECT 2 * ~.account_of($1) + $2::integer)';
const NO_COUNTS: Counts = { backlog: 0, backlogBytes: 0, completed: 0, failed: 0 };

function bounded(limit: number): number {
  return Math.min(limit, Number.MAX_SAFE_INTEGER);
}

const QUEUE_READS: {
  [Name in QueueRead]: (select: Select, request: RequestOf<Name>) => Promise<ResultOf<Name>>;
} = {
  async find(select, { id }) {
    const [row] = await select<Row | null>(`SELECT ~.row_of(${QUEUE}, $3) AS value`, keyOf(id));
    return row ? decodeRow(row) : undefined;
  },

  async list(select, { state, lane, after, limit }) {
    const rows = await select<Row>(
      `SELECT ~.row_of(queue, key) AS value FROM (
         SELECT queue, key, seq FROM ~.items
         WHERE queue = ${QUEUE} AND state = $3 AND ($4::text IS NULL OR lane_key = $4)
           AND seq > coalesce((SELECT seq FROM ~.items WHERE key = $5 AND queue = ${QUEUE}), 0)
         ORDER BY seq LIMIT $6) page ORDER BY seq`,
      state,
      lane === undefined ? null : keyOf(lane),
      after === undefined ? null : keyOf(after),
      bounded(limit),
    );
    return rows.map(decodeRow);
  },

  async lanes(select, { lane, limit }) {
    const lanes = await select<Lane>(
      `SELECT jsonb_build_object(
         'state', replace(state, 'on trial', 'claimed'),
         'head', ~.row_of(queue, head_key, false),
         'depth', (SELECT count(*) FROM (
           SELECT FROM ~.items i WHERE i.queue = l.queue AND lane_key = l.key AND i.state = 'unfinished'
           LIMIT ${MAX_LANE_DEPTH}) counted)) AS value
       FROM (
         SELECT * FROM ~.lanes WHERE queue = ${QUEUE} AND (key = $3 OR $3 IS NULL AND
           (state = 'waiting' OR state = 'suspect' OR state IN ('claimed', 'on trial')))
         ORDER BY head LIMIT $4) l ORDER BY head`,
      lane === undefined ? null : keyOf(lane),
      bounded(limit),
    );
    return lanes.map((found) => ({ ...found, head: decodeRow(found.head) }));
  },

  async count(select) {
    return (await select<Counts>(`SELECT ~.counts(${QUEUE}) AS value`))[0] ?? { ...NO_COUNTS };
  },

  async cursor(select, { key }) {
    const sql = `SELECT value FROM ~.cursors WHERE key = $3 AND queue = ${QUEUE}`;
    return (await select<string>(sql, keyOf(key))).map(unescapeText)[0];
  },

  async laneState(select, { lane }) {
    const sql = `SELECT state AS value FROM ~.lane_states WHERE key = $3 AND queue = ${QUEUE}`;
    return (await select<string>(sql, keyOf(lane)))[0];
  },
};

function summaryOf(queue: string): string {
  const first = (where: string): string =>
    `(SELECT head, head_key FROM ~.lanes WHERE queue = ${queue} AND ${where} ORDER BY head LIMIT 1)`;
  const heads = [
    `state = 'ready' AND control = false`,
    `state = 'ready' AND control = true`,
    `state = 'waiting'`,
    `state = 'suspect'`,
    `state IN ('claimed', 'on trial')`,
  ].map(first);
  return `~.counts(${queue}) || jsonb_build_object(
    'oldestAt', (SELECT queued_at FROM ~.items WHERE queue = ${queue} AND key = (
      SELECT head_key FROM (${heads.join(' UNION ALL ')}) heads ORDER BY head LIMIT 1)),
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

async function holders(select: Select): Promise<Holder[]> {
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
        notice: notice === null ? undefined : (JSON.parse(notice) as Notice),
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
  return call.name in QUEUE_READS || call.name === 'accounts' || call.name === 'holders';
}

/** Without `db`, it answers as an empty store does. */
export function read(db: Database | undefined, call: Call): Promise<unknown> {
  if (!('address' in call)) return (call.name === 'accounts' ? accounts : holders)(selector(db));
  const select = selector(db, accountKey(call.address), call.address.direction === 'out' ? 1 : 0);
  return QUEUE_READS[call.name as QueueRead](select, call.request as never);
}

/** The queues in which something can be claimed, each as its account's key and its direction. */
export function busyQueues(db: Database): Promise<[string, QueueAddress['direction']][]> {
  return selector(db)(
    `SELECT jsonb_build_array(key, direction) AS value
     FROM ~.accounts, (VALUES (0, 'in'), (1, 'out')) AS ways (way, direction)
     WHERE EXISTS (SELECT FROM ~.lanes WHERE queue = 2 * account + way AND state = 'ready')
       OR EXISTS (SELECT FROM ~.lanes WHERE queue = 2 * account + way AND state = 'waiting' AND due_at <= $1)`,
    Date.now(),
  );
}
