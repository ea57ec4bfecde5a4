/** Runs the application's own statements, so that one that fails harms nothing else. */
import type { SqlStatement, SqlValue } from '../../core/effects.ts';
import { HawserError, messageOf } from '../../core/errors.ts';
import type { Fault } from '../../core/reports.ts';
import type { Database, Statement } from './database.ts';
import { isStoreFailure, resultCode, SQLITE_FULL } from './errors.ts';
import { checkStatement, sqlError, type StatementShape } from './statement-check.ts';

type Bound = Exclude<SqlValue, boolean>;
type Prepared = StatementShape & { statement: Statement };

/** Text with its values written into it is new each time, so only so much is kept. */
const MAX_CACHED = 100;
const MAX_CACHED_CHARS = 10_000;

const MAY_DEFER = `
  SELECT 1 FROM (SELECT type, name, sql FROM sqlite_schema UNION ALL SELECT type, name, sql FROM sqlite_temp_schema)
  WHERE type = 'table' AND name NOT GLOB 'hawser_*' AND sql LIKE '%deferred%'`;

/** A statement failed and took the whole transaction with it, as `INSERT OR ROLLBACK` does. */
export class RolledBack extends Error {
  readonly fault: Fault;

  constructor(fault: Fault) {
    super(fault.message);
    this.fault = fault;
  }
}

/** The drivers differ in how they bind numbers and booleans, and agree on bigints. */
function toBound(value: SqlValue): Bound {
  const isWhole = Number.isInteger(value) && Math.abs(value as number) < 2 ** 63;
  return typeof value === 'boolean' || isWhole ? BigInt(value as number | boolean) : value;
}

function bind({ parameters }: StatementShape, params: SqlValue[]): Bound[] {
  if (params.length === parameters) return params.map(toBound);
  throw sqlError(
    `The statement takes ${parameters} ${parameters === 1 ? 'parameter' : 'parameters'}, and params has ${params.length}.`,
    'Give one value for each placeholder.',
  );
}

function fromResult(value: unknown): unknown {
  return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** SQLite reports such a table as a full disk, for which the whole store would wait. */
function findExhaustedTable(db: Database): string | undefined {
  if (!db.get(`SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'`)) return undefined;
  return db.value('SELECT name FROM sqlite_sequence WHERE seq = 9223372036854775807');
}

/** Gives a statement's own error the code `sql_failed`. A failure of the store is thrown as it is. */
export function toSqlError(db: Database, error: unknown): HawserError {
  if (error instanceof HawserError) return error;
  const exhausted = resultCode(error) === SQLITE_FULL && findExhaustedTable(db);
  if (exhausted)
    return sqlError(
      `The table ${exhausted} has used its last AUTOINCREMENT id.`,
      'Give each new row an id.',
    );
  if (isStoreFailure(error)) throw error;
  return sqlError(`The statement failed: ${messageOf(error)}.`, 'Nothing was changed.');
}

/** It is prepared anew each time, since its columns may have changed. */
export function queryRows(
  db: Database,
  { text, params }: SqlStatement,
  shape: StatementShape,
): object[] {
  const values = bind(shape, params);
  const statement = db.prepare(text);
  statement.setReadBigInts(true);
  const rows = statement.all(...values) as unknown[][];
  const names = statement.columns().map(({ name }) => name);
  return rows.map((row) =>
    Object.fromEntries(row.map((value, n) => [names[n], fromResult(value)])),
  );
}

/** The statements of turns, on one connection. */
export class TurnStatements {
  readonly #db: Database;
  /** By text, least recently used first. */
  readonly #cached = new Map<string, Prepared>();

  constructor(db: Database) {
    this.#db = db;
  }

  /** Runs all of them, or none and returns why. Throws `RolledBack` if the transaction has ended. */
  run(statements: SqlStatement[]): Fault | undefined {
    const db = this.#db;
    let fault: Fault | undefined;
    db.run('SAVEPOINT turn');
    try {
      for (const { text, params } of statements) {
        const prepared = this.#prepare(text);
        prepared.statement.run(...bind(prepared, params));
      }
      // The commit would find this too, but could not say whose it is.
      if (db.get(MAY_DEFER) && db.breaksDeferredKeys())
        throw new Error('FOREIGN KEY constraint failed');
    } catch (error) {
      const { code, message } = toSqlError(db, error);
      fault = { code, message };
      if (!db.isInTransaction) throw new RolledBack(fault);
      db.run('ROLLBACK TO turn');
    }
    db.run('RELEASE turn');
    return fault;
  }

  #prepare(text: string): Prepared {
    const cached = this.#cached;
    const prepared = cached.get(text) ?? {
      ...checkStatement(text),
      statement: this.#db.prepare(text),
    };
    cached.delete(text);
    if (text.length <= MAX_CACHED_CHARS) cached.set(text, prepared);
    if (cached.size > MAX_CACHED) cached.delete(cached.keys().next().value!);
    return prepared;
  }
}
