import { z } from 'zod';
import { parseOptions, port, strictOptions } from '../../core/options.ts';

/** A `Pool` from the package pg. */
export interface PostgresPool {
  connect(): Promise<unknown>;
}

/** Give `url` or `pool`. */
export interface PostgresStoreOptions {
  /** Such as `postgres://bot:secret@db.example.com/bots`. */
  url?: string | undefined;
  /** A pool of your own. It is never ended, and its errors are yours to listen for. */
  pool?: PostgresPool | undefined;
  /** The schema that holds the store, and nothing else. Default `hawser`. */
  schema?: string | undefined;
  /** How long a silent host keeps its connections and turns, in milliseconds. Default 10000. */
  leaseMs?: number | undefined;
  /** Milliseconds between polls for work whose notification was missed. Default 1000. */
  pollMs?: number | undefined;
  /** Milliseconds for connecting, and for each statement. Default 10000. */
  timeoutMs?: number | undefined;
}

const URL_FORM =
  'must be an address such as postgres://user:password@host/database, with any "/", "?" or "#" in the password percent-encoded';

export function isPostgresUrl(text: string): boolean {
  return /^postgres(ql)?:\/\//.test(text);
}

function isWellFormed(text: string): boolean {
  // An address with a user and no host names a Unix socket in its query.
  const address = text.replace('@/', '@socket/');
  if (!isPostgresUrl(address) || !URL.canParse(address)) return false;
  // A password such as 12/ab parses as a port and a database, which messages would then show.
  const { pathname, searchParams, hash } = new URL(address);
  return ![pathname, ...searchParams.keys(), hash].some((part) => part.includes('@'));
}

const ONE_HOST =
  'must name one host. Give a name or a proxy that always leads to the primary server';

function hasOneHost(text: string): boolean {
  const isListed = /^[a-z]+:\/\/([^/?]*@)?[^/?@]*,[^/?@]*([/?][^@]*)?$/.test(text);
  return !isListed && !/[?&]host(addr)?=[^&/]*(,|%2C)/i.test(text);
}

export const postgresUrl = z
  .string(URL_FORM)
  .refine(hasOneHost, { error: ONE_HOST, abort: true })
  .refine(isWellFormed, URL_FORM);

const milliseconds = z.number().min(10).max(3_600_000);

/** The options that are plain data, and so can also stand in a config file. */
export const postgresShape = {
  schema: z
    .string()
    .regex(/^[a-z_][a-z0-9_]{0,62}$/, 'must be up to 63 lower-case letters, digits or "_"')
    .default('hawser'),
  leaseMs: milliseconds.default(10_000),
  pollMs: milliseconds.default(1000),
  timeoutMs: milliseconds.default(10_000),
};

const schema = strictOptions({
  url: postgresUrl.optional(),
  pool: port<PostgresPool>('a Pool from the package pg', 'connect').optional(),
  ...postgresShape,
}).refine(({ url, pool }) => !url !== !pool, 'give either "url" or "pool"');

export type PostgresSettings = z.output<typeof schema>;

export function toSettings(options: PostgresStoreOptions): PostgresSettings {
  return parseOptions('postgresStore', schema, options);
}
