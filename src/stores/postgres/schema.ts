import { HawserError } from '../../core/errors.ts';
import type { Database, Query } from './database.ts';
import { APPEND } from './sql/append.ts';
import { BATCH } from './sql/batch.ts';
import { CLAIMS } from './sql/claims.ts';
import { CLOCK_STEPS } from './sql/clock-steps.ts';
import { CRASH_ISOLATION } from './sql/crash-isolation.ts';
import { ERASURE } from './sql/erasure.ts';
import { EXCHANGE } from './sql/exchange.ts';
import { FILES } from './sql/files.ts';
import { DROP_FUNCTIONS_1, FUNCTIONS_1 } from './sql/format-1.ts';
import { HOSTS } from './sql/hosts.ts';
import { NAMES } from './sql/names.ts';
import { ROWS } from './sql/rows.ts';
import { SETTLE } from './sql/settle.ts';
import { SHARED_DATA } from './sql/shared-data.ts';
import { STATEMENTS } from './sql/statements.ts';
import { SWEEP } from './sql/sweep.ts';
import { TABLES_2 } from './sql/tables-2.ts';
import { TABLES } from './sql/tables.ts';
import { TIMERS } from './sql/timers.ts';
import { BACKFILL, REFUSE_OLD_HOSTS, STOP_BATCHES } from './sql/upgrade-1.ts';

const FUNCTIONS = [
  NAMES,
  CLOCK_STEPS,
  ROWS,
  APPEND,
  FILES,
  SETTLE,
  TIMERS,
  SHARED_DATA,
  ERASURE,
  CLAIMS,
  CRASH_ISOLATION,
  EXCHANGE,
  SWEEP,
  HOSTS,
  BATCH,
  STATEMENTS,
].join('');

/** Each entry takes the schema from its index to the next version. Released entries never change. */
export const MIGRATIONS: readonly string[] = [
  TABLES + FUNCTIONS_1,
  STOP_BATCHES + DROP_FUNCTIONS_1 + TABLES_2 + FUNCTIONS + BACKFILL + REFUSE_OLD_HOSTS,
];

const OLDEST_SERVER = 130_000;

/** 0 if there is no store yet. It only reads, so a schema that is not ours, or is too new, stays as it was. */
export async function schemaVersion(db: Database, query: Query = db.query): Promise<number> {
  const [found] = await query<{ tables: string[]; encoding: string; server: number }>(
    `SELECT ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = $1) AS tables,
       current_setting('server_encoding') AS encoding,
       current_setting('server_version_num')::integer AS server`,
    [db.schemaName],
  );
  const { tables, encoding, server } = found!;
  if (encoding !== 'UTF8' || server < OLDEST_SERVER) {
    throw new HawserError(
      'store_unsupported',
      `${db.label} is PostgreSQL ${Math.floor(server / 10_000)} with the encoding ${encoding}.`,
      'Use PostgreSQL 13 or later, and a database created with ENCODING UTF8.',
    );
  }
  if (tables.length === 0) return 0;
  if (!tables.includes('hawser_format')) {
    throw new HawserError(
      'store_foreign',
      `The schema ${db.schema} of ${db.label} holds another program's tables.`,
      'Give the store a schema of its own; this one was left untouched.',
    );
  }
  const [format] = await query<{ version: number }>(
    `SELECT version FROM ${db.schema}.hawser_format`,
  );
  if (format!.version > MIGRATIONS.length) {
    throw new HawserError(
      'store_too_new',
      `${db.label} has store format ${format!.version}, and this Hawser reads up to ${MIGRATIONS.length}.`,
      'Upgrade Hawser; the database was left untouched.',
    );
  }
  return format!.version;
}

/** Creates the store or brings it up to date, and resolves to the version that it had. */
export async function migrate(db: Database): Promise<number> {
  if ((await schemaVersion(db)) === MIGRATIONS.length) return MIGRATIONS.length;
  return db.transaction(async (query) => {
    await query(`SELECT pg_advisory_xact_lock(hashtext($1 || ' migration'), 0)`, [db.schemaName]);
    // Read again under the lock: another host may have migrated meanwhile.
    const version = await schemaVersion(db, query);
    if (version === 0) {
      // Even IF NOT EXISTS needs the right to create schemas, which the owner of one may lack.
      const known = await query('SELECT FROM pg_namespace WHERE nspname = $1', [db.schemaName]);
      if (known.length === 0) await query(`CREATE SCHEMA ${db.schema}`);
      await query('CREATE TABLE hawser_format AS SELECT 0 AS version');
    }
    for (const migration of MIGRATIONS.slice(version)) await query(migration);
    await query('UPDATE hawser_format SET version = $1', [MIGRATIONS.length]);
    return version;
  });
}
