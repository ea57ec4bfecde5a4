import type pg from 'pg';
import { HawserError, messageOf } from '../../core/errors.ts';
import { OptionsError } from '../../core/options.ts';
import { requireInstalled } from '../../core/package-files.ts';
import type { Fault } from '../../core/reports.ts';
import { createSecrets } from '../../core/secrets.ts';
import { readAddress } from './address.ts';
import { toStoreFault } from './errors.ts';
import { createLimiter } from './limiter.ts';
import type { PostgresSettings } from './options.ts';

/** Without `values`, the text may hold several statements, and the rows are those of the last. */
export type Query = <Found extends object>(text: string, values?: unknown[]) => Promise<Found[]>;

/** The connections to one database. They are made on demand, and again after `end`. */
export interface Database {
  /** The server and database, with no credentials. */
  readonly label: string;
  readonly schemaName: string;
  /** The schema's name, quoted for SQL. */
  readonly schema: string;
  /** One for each parameter of the address that is ignored. */
  readonly warnings: readonly string[];
  query: Query;
  /** Runs `work` on one connection, so that a failure to connect can be told apart from a lost answer. */
  withClient<T>(work: (query: Query) => Promise<T>): Promise<T>;
  /** For the application's queries. However many are slow, they leave connections for our own. */
  withSpareClient<T>(work: (query: Query) => Promise<T>): Promise<T>;
  /**
   * For migrations: names need no schema, and statements have no time limit. Functions keep its search
   * path, on which temporary tables come last so that none of the application's can hide one of ours.
   */
  transaction<T>(work: (query: Query) => Promise<T>): Promise<T>;
  /** A connection outside the pool, not yet made. */
  newClient(): pg.Client;
  /** A text as an SQL literal. */
  quote(text: string): string;
  redact(text: string): string;
  toStoreFault(error: unknown): Fault;
  end(): Promise<void>;
}

/** One for the batch in flight, and the rest for reads. */
const CONNECTIONS = 4;
/** Of a pool that is the application's, its queries leave this many connections to us. */
const KEPT_CONNECTIONS = 2;
/** The client waits this much longer for a query than the server does, so that the server ends it. */
const GRACE_MS = 1000;

function loadDriver(): typeof pg {
  try {
    return requireInstalled('pg') as typeof pg;
  } catch (cause) {
    throw new HawserError(
      'driver_missing',
      'The PostgreSQL store needs the package pg.',
      'Run "npm install pg".',
      { cause },
    );
  }
}

/** A broken connection also fails the query that is using it, which is where it is reported. */
function ignore(): void {}

/** The driver reads an address only when it makes a client. */
function readSettings(newClient: () => pg.Client): pg.Client {
  try {
    return newClient();
  } catch (error) {
    const remedy =
      error instanceof URIError ? 'Write any "%" in it as %25.' : 'Correct its parameters.';
    throw new OptionsError(`The PostgreSQL address cannot be used: ${messageOf(error)}. ${remedy}`);
  }
}

export function createDatabase(settings: PostgresSettings): Database {
  const { url, schema: schemaName, timeoutMs } = settings;
  const driver = loadDriver();
  const userPool = settings.pool as pg.Pool | undefined;
  const address = url ? readAddress(url) : undefined;
  const config: pg.PoolConfig = userPool?.options ?? {
    ...address?.config,
    max: CONNECTIONS,
    connectionTimeoutMillis: timeoutMs,
    keepAlive: true,
    allowExitOnIdle: true,
    fallback_application_name: 'hawser',
  };
  const newClient = (): pg.Client => new driver.Client(config).on('error', ignore) as pg.Client;
  const { host, port, database, password } = readSettings(newClient);
  const label = `The database at ${host}:${port}/${database}`;
  const secrets = createSecrets();
  if (typeof password === 'string') secrets.add(password);
  const schema = `"${schemaName}"`;
  const ownPools = new Map<'store' | 'queries', pg.Pool>();
  const inTurn = createLimiter(
    userPool ? Math.max(1, (config.max ?? 10) - KEPT_CONNECTIONS) : CONNECTIONS,
  );

  function poolFor(use: 'store' | 'queries'): pg.Pool {
    if (userPool) return userPool;
    if (!ownPools.has(use)) ownPools.set(use, new driver.Pool(config).on('error', ignore));
    return ownPools.get(use)!;
  }

  async function withClient<T>(
    work: (query: Query) => Promise<T>,
    limitMs?: number,
    pool = poolFor('store'),
  ): Promise<T> {
    const client = await pool.connect();
    client.on('error', ignore);
    try {
      const result = await work(async (text, values) => {
        const queryMode = values && 'extended';
        const statement = { text, values, queryMode, query_timeout: limitMs };
        return [await client.query(statement)].flat().at(-1)!.rows;
      });
      client.off('error', ignore).release();
      return result;
    } catch (error) {
      // Closing it also rolls back whatever was open.
      client.release(true);
      throw error;
    }
  }

  return {
    label,
    schemaName,
    schema,
    warnings: address?.warnings ?? [],
    newClient,
    withClient: (work) => withClient(work, timeoutMs),
    withSpareClient: (work) =>
      inTurn(() => withClient(work, timeoutMs + GRACE_MS, poolFor('queries'))),
    quote: (text) => driver.escapeLiteral(text),
    redact: secrets.redact,
    query: (text, values) => withClient((query) => query(text, values), timeoutMs),
    transaction: (work) =>
      withClient(async (query) => {
        await query(`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = ${schema}, pg_temp;
          SET LOCAL idle_in_transaction_session_timeout = '60s'`);
        const result = await work(query);
        await query('COMMIT');
        return result;
      }),
    toStoreFault(error) {
      const { code, message } = toStoreFault(label, error);
      return { code, message: secrets.redact(message) };
    },
    async end() {
      const pools = [...ownPools.values()];
      ownPools.clear();
      await Promise.all(pools.map((pool) => pool.end()));
    },
  };
}
