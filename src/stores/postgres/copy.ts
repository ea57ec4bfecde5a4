/** Copies a stopped SQLite store into an empty PostgreSQL one. */
import { HawserError } from '../../core/errors.ts';
import { unescapeText } from '../../core/json.ts';
import { fromLaneColumn } from '../columns.ts';
import type { Database as Sqlite, Value } from '../sqlite/database.ts';
import { toStoreFault } from '../sqlite/errors.ts';
import { isCreated, lockStore, openDatabase } from '../sqlite/open.ts';
import type { Database, Query } from './database.ts';
import { accountKey, keyOfEscaped } from './keys.ts';

export interface Copied {
  accounts: number;
  /** Unfinished, failed and completed rows. */
  rows: number;
}

const PAGE_ROWS = 2000;
const PAGE_CHARS = 8 * 1024 * 1024;

const NO_CRASHES = { crashes: 0, excused: 0, overtaken: 0, isolation_ms: 0, stalls: 0 };

/** Selects the columns of PostgreSQL's `items`, except for the keys, which are computed here. */
const ITEMS = `
  SELECT queue, id, lane, payload, progress, json_object('seq', seq, 'state', 'unfinished',
    'control', control, 'received_at', received_at, 'queued_at', queued_at,
    'attempts', coalesce(attempts, 0), 'crashes', coalesce(crashes, 0), 'excused', coalesce(excused, 0),
    'overtaken', coalesce(overtaken, 0), 'isolation_ms', coalesce(isolation_ms, 0),
    'last_attempt_at', last_attempt_at, 'last_error', last_error, 'bytes', octet_length(payload))
  FROM items LEFT JOIN heads USING (queue, seq)
  UNION ALL
  SELECT queue, id, lane, payload, progress, json_object('seq', seq, 'state', 'failed',
    'control', control, 'received_at', received_at, 'queued_at', received_at, 'attempts', attempts,
    'last_attempt_at', last_attempt_at, 'last_error', last_error, 'reason', reason,
    'settled_at', settled_at, 'bytes', octet_length(payload))
  FROM failures
  UNION ALL
  SELECT queue, id, lane, NULL, progress, json_object('seq', seq, 'state', 'completed', 'control', 0,
    'received_at', received_at, 'queued_at', received_at, 'attempts', attempts,
    'reason', reason, 'settled_at', settled_at, 'bytes', 0)
  FROM tombstones`;

/** Claimed and suspect lanes become ready: the owner has stopped, and a claim detects a suspect anew. */
const LANES = `
  SELECT queue, lane, iif(state = 'waiting', state, 'ready'), control, seq, id, coalesce(due_at, 0), since
  FROM (
    SELECT queue, lane, state, control, seq, id, due_at, since,
      row_number() OVER (PARTITION BY queue, lane ORDER BY coalesce(state, 'ready') = 'ready', seq) AS place
    FROM items LEFT JOIN heads USING (queue, seq))
  WHERE place = 1`;

async function copyTables(source: Sqlite, query: Query): Promise<Copied> {
  const queues = new Map<number, number>();
  const accounts = new Map<string, number>();

  /** The first column of `sql` must be the queue. */
  async function copy<Tuple extends Value[]>(
    table: string,
    sql: string,
    convert: (tuple: Tuple) => object,
  ): Promise<number> {
    const insert = `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1)`;
    const page: string[] = [];
    let [count, chars] = [0, 0];
    for (const [queue, ...tuple] of source.iterate<[number, ...Tuple]>(sql)) {
      page.push(JSON.stringify({ queue: queues.get(queue), ...convert(tuple) }));
      count += 1;
      chars += page.at(-1)!.length;
      if (page.length < PAGE_ROWS && chars < PAGE_CHARS) continue;
      await query(insert, [`[${page.splice(0).join()}]`]);
      chars = 0;
    }
    await query(insert, [`[${page.join()}]`]);
    return count;
  }

  for (const [queue, channel, name, direction, ...counts] of source.all<
    [number, string, string, string, ...number[]]
  >(
    'SELECT queue, channel, account, direction, backlog, backlog_bytes, completed, failed FROM queues',
  )) {
    const key = accountKey({ channel: unescapeText(channel), accountId: unescapeText(name) });
    if (!accounts.has(key)) {
      const [created] = await query<{ account: number }>(
        `WITH made AS (INSERT INTO accounts (key, channel, name) VALUES ($1, $2, $3) RETURNING account)
         INSERT INTO leases (account) SELECT account FROM made RETURNING account`,
        [key, channel, name],
      );
      accounts.set(key, created!.account);
    }
    queues.set(queue, 2 * accounts.get(key)! + (direction === 'out' ? 1 : 0));
    await query('SELECT tally($1, $2, $3, $4, $5)', [queues.get(queue), ...counts]);
  }

  const rows = await copy<[string, string, Value, Value, string]>(
    'items',
    ITEMS,
    ([id, lane, payload, progress, rest]) => ({
      ...NO_CRASHES,
      ...(JSON.parse(rest) as object),
      key: keyOfEscaped(id),
      id,
      lane: fromLaneColumn(lane) === undefined ? null : lane,
      lane_key: keyOfEscaped(lane),
      payload,
      progress,
    }),
  );
  await copy<[string, string, number, number, string, number, Value]>(
    'lanes',
    LANES,
    ([lane, state, control, head, id, dueAt, since]) => {
      const keys = { key: keyOfEscaped(lane), head_key: keyOfEscaped(id) };
      return { ...keys, state, control, head, due_at: dueAt, waiting_since: since, trial_rank: 0 };
    },
  );
  await copy<[string, string]>(
    'lane_states',
    'SELECT queue, lane, state FROM lane_states',
    ([lane, state]) => ({ key: keyOfEscaped(lane), state }),
  );
  await copy<[string, string]>(
    'cursors',
    'SELECT queue, key, value FROM cursors',
    ([key, value]) => ({ key: keyOfEscaped(key), value }),
  );
  await copy<[number, number, number, number]>(
    'clock_steps',
    'SELECT queue, seq, ms, earliest, latest FROM clock_steps',
    ([seq, ms, earliest, latest]) => ({ seq, ms, earliest, latest }),
  );
  // Where rows are taken by id, a head may have older rows behind it.
  await query(`UPDATE lanes l SET head = (
    SELECT min(seq) FROM items WHERE queue = l.queue AND lane_key = l.key AND state = 'unfinished')`);
  await query(`SELECT setval('admissions', $1)`, [
    source.value<number>('SELECT last_seq + 1 FROM store'),
  ]);
  await query('ANALYZE items, lanes');
  return { accounts: accounts.size, rows };
}

/** Copies everything in one transaction. The SQLite file keeps its rows. */
export async function copyFromSqlite(db: Database, path: string): Promise<Copied> {
  if (!isCreated(path))
    throw new HawserError('store_missing', `There is no store ${path}.`, 'Check the path.');
  let source: Sqlite | undefined;
  let lock: Sqlite | undefined;
  try {
    try {
      source = openDatabase(path);
      lock = lockStore(path);
      // Operator commands write without the lock, and must wait too.
      source.exec('BEGIN IMMEDIATE');
    } catch (error) {
      throw HawserError.from(toStoreFault(path, error));
    }
    return await db.transaction(async (query) => {
      await query('LOCK TABLE accounts IN EXCLUSIVE MODE');
      if ((await query('SELECT FROM accounts LIMIT 1')).length === 0)
        return copyTables(source!, query);
      throw new HawserError(
        'store_not_empty',
        `${db.label} already has a store with endpoints, so nothing was copied.`,
        `If this file was copied before, start the hosts. Otherwise stop them and copy into another schema: dropping ${db.schema} loses its messages and state.`,
      );
    });
  } finally {
    source?.close();
    lock?.close();
  }
}
