/** Copies a stopped SQLite store into an empty PostgreSQL one. */
import { HawserError } from '../../core/errors.ts';
import { unescapeText } from '../../core/json.ts';
import type { Database as Sqlite } from '../sqlite/database.ts';
import { toStoreFault } from '../sqlite/errors.ts';
import { isCreated, lockStore, openDatabase } from '../sqlite/open.ts';
import { SOURCES, type Source } from './copy-sources.ts';
import type { Database, Query } from './database.ts';
import { accountKey } from './keys.ts';

export interface Copied {
  accounts: number;
  /** Unfinished, failed and completed rows. */
  rows: number;
  /** The application's own tables in the file, which were not copied. */
  ownTables: string[];
}

const PAGE_ROWS = 2000;
const PAGE_CHARS = 8 * 1024 * 1024;

const OWN_TABLES = `
  SELECT name FROM sqlite_schema
  WHERE type = 'table' AND name NOT GLOB 'hawser_*' AND name NOT GLOB 'sqlite_*' ORDER BY name`;

const FILES = `
  SELECT id, (SELECT count(*) FROM hawser_file_uses WHERE file = f.file), bytes FROM hawser_files f`;

async function copyTables(source: Sqlite, query: Query): Promise<Copied> {
  const queues = new Map<number, number>();
  const accounts = new Map<string, number>();

  async function copy(table: string, { sql, convert }: Source): Promise<number> {
    const insert = `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1)`;
    const page: string[] = [];
    let [count, chars] = [0, 0];
    for (const [queue, ...tuple] of source.iterate<[number, ...never[]]>(sql)) {
      page.push(JSON.stringify({ queue: queues.get(queue), ...convert(...tuple) }));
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
    `SELECT queue, channel, account, direction, backlog, backlog_bytes, completed, failed, timers, questions
     FROM hawser_queues`,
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
    await query('SELECT tally($1, $2, $3, $4, $5, $6, $7)', [queues.get(queue), ...counts]);
  }

  const copied = new Map<string, number>();
  for (const [table, from] of Object.entries(SOURCES)) copied.set(table, await copy(table, from));
  for (const file of source.iterate<[string, number, Uint8Array]>(FILES))
    await query('INSERT INTO files VALUES ($1, $2, $3)', file);
  // A next row, or one taken by id, is a head that may have older rows behind it.
  await query(`UPDATE lanes l SET (head, low) = (
    SELECT min(seq), bool_and(low) FROM items WHERE queue = l.queue AND lane_key = l.key AND state = 'unfinished')`);
  await query(`SELECT setval('admissions', $1)`, [
    source.value<number>('SELECT last_seq + 1 FROM hawser_store'),
  ]);
  await query('ANALYZE items, lanes, timers');
  const ownTables = source.all<[string]>(OWN_TABLES).map(([name]) => name);
  return { accounts: accounts.size, rows: copied.get('items')!, ownTables };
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
