/**
 * The application's own SQL: `store.query`, and the statements that commit with a turn. Both run in a
 * transaction that gives them a time limit, takes our schema off the search path, and ends by putting
 * back any setting that they have changed.
 */
import type { SqlStatement, SqlValue } from '../../core/effects.ts';
import { codeOf, HawserError, messageOf } from '../../core/errors.ts';
import type { Write } from '../../core/queue.ts';
import type { Database, Query } from './database.ts';
import { isConnectionFailure, sqlStateOf } from './errors.ts';
import type { PostgresSettings } from './options.ts';
import { BYTES_CURSOR } from './sql/files.ts';
import { restoreSettings, SAVE_SETTINGS, STATEMENT_FAILED } from './sql/statements.ts';

export interface WriteStatements {
  /** The write's index in its exchange. */
  write: number;
  /** Its statements, as JSON. */
  json: string;
}

/** A batch that holds statements. `args` are those of `run_batch`. */
export interface BatchWithStatements {
  args: [host: string, batch: number, leaseMs: number, request: string, bytes: Buffer | null];
  /** For each call. */
  statements: WriteStatements[][];
  /** It is one write, tried again by itself. */
  isRetry: boolean;
}

/** A statement has failed, and nothing of its batch was applied. */
export class StatementError extends HawserError {
  readonly isDeadlock: boolean;

  constructor(db: Database, error: unknown, state: string, limitMs: number) {
    const remedy =
      state === '57014'
        ? `The limit is ${limitMs} ms. Make it faster, or end the transaction that is in its way.`
        : 'Nothing of it was applied.';
    super('sql_failed', `The SQL statement failed: ${db.redact(messageOf(error))}.`, remedy);
    this.isDeadlock = state === '40P01';
  }
}

/** The time for a turn's statements. The host can renew nothing meanwhile, and its lanes stay locked. */
export function statementLimitMs({ leaseMs, timeoutMs }: PostgresSettings): number {
  return Math.ceil(Math.min(2000, leaseMs / 5, timeoutMs / 2));
}

/** The text that node-postgres would send, except that bytes are in bytea's text form. */
function toText(value: SqlValue): string | null {
  if (value instanceof Uint8Array) return `\\x${Buffer.from(value).toString('hex')}`;
  return value === null ? null : String(value);
}

export function statementsOf({ settlement }: Write): SqlStatement[] | undefined {
  const sql = settlement.effects?.sql;
  return settlement.kind === 'complete' && sql?.length ? sql : undefined;
}

export function encodeStatements(writes: Write[]): WriteStatements[] {
  const encoded: WriteStatements[] = [];
  writes.forEach((write, index) => {
    const sql = statementsOf(write)?.map(({ text, params }) => ({
      text,
      params: params.map(toText),
    }));
    if (sql) encoded.push({ write: index, json: JSON.stringify(sql) });
  });
  return encoded;
}

/**
 * Resolves to the connection's settings. A role that is named like our schema has it on its search
 * path, where the application's `items` would be ours.
 */
async function begin(db: Database, query: Query, opening: string): Promise<string> {
  const [found] = await query<{ saved: string }>(`${opening};
    WITH before AS MATERIALIZED (${SAVE_SETTINGS})
    SELECT saved, set_config('idle_in_transaction_session_timeout', '60s', true),
      CASE WHEN '${db.schemaName}' = ANY (current_schemas(false)) THEN set_config('search_path', coalesce((
        SELECT string_agg(quote_ident(name), ', ') FROM unnest(current_schemas(false)) name
        WHERE name <> '${db.schemaName}'), ''), true) END
    FROM before`);
  return found!.saved;
}

/**
 * Commits a batch with its statements, and resolves to its answer. Only a statement that is not nested
 * can be given a time limit, so they follow `run_batch` in one of their own. One last message holds
 * everything from the first lock to the commit: a host that freezes cannot leave a lock held.
 */
export async function commitWithStatements(
  db: Database,
  { args: [host, batch, leaseMs, request, bytes], statements, isRetry }: BatchWithStatements,
  limitMs: number,
  onSent: () => void,
): Promise<string> {
  const { schema, schemaName } = db;
  const writes = statements.flatMap((ofCall, call) =>
    ofCall.map(({ write, json }) => `{"call":${call},"write":${write},"statements":${json}}`),
  );
  const answer = `SELECT answer FROM ${schema}.hosts WHERE host = '${host}'`;
  const staged = (name: string): string => `current_setting('hawser.${name}')::jsonb`;
  const stagedBytes = bytes ? `${schema}.staged_bytes()` : 'NULL';
  // A retry may be the statement that takes all its time, so it does not make other hosts wait.
  const lock = isRetry ? 'NULL' : `'${schemaName} statements'`;

  const outcome = await db.withClient(async (query) => {
    const saved = await begin(db, query, 'BEGIN ISOLATION LEVEL READ COMMITTED');
    // As parameters, they stay out of the server's log of errors.
    await query(
      `SELECT set_config('hawser.request', $1, true) IS NULL, set_config('hawser.writes', $2, true) IS NULL,
         set_config('hawser.saved', $3, true) IS NULL`,
      [request, `[${writes.join()}]`, saved],
    );
    // A setting holds only text. A cursor keeps a parameter as it is, and locks nothing.
    if (bytes)
      await query(`DECLARE ${BYTES_CURSOR} NO SCROLL CURSOR FOR SELECT $1::bytea`, [bytes]);
    onSent();
    try {
      const [found] = await query<{ answer: string }>(
        `SELECT ${schema}.run_batch('${host}', ${batch}, ${leaseMs}, ${staged('request')}, ${stagedBytes}) IS NULL;
         SELECT set_config('hawser.written', jsonb_agg(result->'written')::text, true) IS NULL
         FROM json_array_elements((${answer})::json) result;
         SET LOCAL statement_timeout = ${limitMs};
         SELECT ${schema}.run_statements(${staged('writes')}, ${staged('written')}, ${staged('saved')}, ${lock});
         COMMIT; ${answer}`,
      );
      return found!.answer;
    } catch (error) {
      if (codeOf(error) !== STATEMENT_FAILED) throw error;
      await query('ROLLBACK');
      return new StatementError(db, error, (error as { detail: string }).detail, limitMs);
    }
  });
  if (outcome instanceof StatementError) throw outcome;
  return outcome;
}

/** `store.query`. */
export async function runQuery(
  db: Database,
  { text, params }: SqlStatement,
  timeoutMs: number,
): Promise<object[]> {
  const limitMs = Math.ceil(timeoutMs);
  const outcome = await db.withSpareClient(async (query) => {
    const saved = await begin(db, query, 'BEGIN');
    await query(`SET LOCAL statement_timeout = ${limitMs}`);
    try {
      // With parameters, even none, the server takes only one statement.
      const rows = await query(text, params);
      // A commit has no time limit, so deferred constraints are checked before it.
      await query(`SET CONSTRAINTS ALL IMMEDIATE;
        ${restoreSettings(`${db.quote(saved)}::jsonb`)}; COMMIT`);
      return rows;
    } catch (error) {
      if (isConnectionFailure(error)) throw error;
      await query('ROLLBACK');
      return new StatementError(db, error, sqlStateOf(error)!, limitMs);
    }
  });
  if (outcome instanceof StatementError) throw outcome;
  return outcome;
}
