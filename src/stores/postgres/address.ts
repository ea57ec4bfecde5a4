/** Providers write addresses for libpq. The package pg misreads or ignores some of their parameters. */
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { codeOf } from '../../core/errors.ts';
import { OptionsError } from '../../core/options.ts';

export interface Address {
  /** What to give the driver. */
  config: { connectionString: string; enableChannelBinding: boolean };
  /** One for each parameter that asks for something which the driver does not do. */
  warnings: string[];
}

const NOT_CHECKED = 'No such check is made, so remove it.';

/** Parameters that pg ignores although they affect a connection's target or safety, with remedies. */
const IGNORED: Record<string, string> = {
  hostaddr: 'Give the server as the host.',
  service: 'Write the host, the user and the database in the address.',
  passfile: 'Name the file in the environment variable PGPASSFILE.',
  sslpassword: 'Give "sslkey" a key that is not encrypted.',
  sslcrl: NOT_CHECKED,
  sslcrldir: NOT_CHECKED,
  require_auth: NOT_CHECKED,
  requirepeer: NOT_CHECKED,
  ssl_min_protocol_version: 'Set the minimum on the server.',
};

function refuse(problem: string, remedy: string): never {
  throw new OptionsError(`The PostgreSQL address ${problem}. ${remedy}`);
}

/** Refuses the parameters that, if ignored, would lead to a different database than was meant. */
function checkTarget({ hostname, pathname, searchParams }: URL): void {
  const name = searchParams.get('dbname');
  if (name !== null && pathname !== `/${encodeURI(name)}`)
    refuse('has "dbname", which is not read', 'Give the database as the path, as in /bots.');
  if (hostname || searchParams.has('host')) return;
  for (const key of ['hostaddr', 'service'])
    if (searchParams.has(key)) refuse(`has "${key}", which is not read`, IGNORED[key]!);
}

function checkFiles(parameters: URLSearchParams): void {
  for (const key of ['sslrootcert', 'sslcert', 'sslkey']) {
    const file = parameters.get(key);
    if (!file || (key === 'sslrootcert' && file === 'system')) continue;
    try {
      readFileSync(file);
    } catch (error) {
      refuse(
        `gives "${key}" the file ${resolve(file)}, which cannot be read (${codeOf(error)})`,
        `Correct the path, or remove "${key}".`,
      );
    }
  }
}

/** `ssl` and `requiressl` are older ways to say `sslmode`. */
function modeOf(parameters: URLSearchParams): string | undefined {
  const mode = parameters.get('sslmode') || parameters.get('ssl');
  if (!mode) return parameters.get('requiressl') === '1' ? 'require' : undefined;
  return mode === 'false' || mode === '0' ? 'disable' : mode;
}

/** The parameters that make the driver treat TLS as the address means it. */
function tlsOverrides(parameters: URLSearchParams): string {
  const mode = modeOf(parameters);
  const authority = parameters.get('sslrootcert');
  const isUnchecked = mode === 'disable' || mode === 'no-verify';
  if (authority === 'system') {
    if (!isUnchecked) return 'sslrootcert=&sslmode=verify-full';
    refuse(`has both sslrootcert=system and sslmode=${mode}`, 'Remove one of them.');
  }
  if (mode === undefined) return '';
  if (parameters.get('uselibpqcompat') === 'true' && parameters.has('sslmode')) return '';
  if (isUnchecked) return `sslmode=${mode}`;
  if (mode === 'verify-ca' && authority) return 'sslmode=verify-ca&uselibpqcompat=true';
  // libpq accepts any certificate under `require`. Here that has to be asked for, with `no-verify`.
  return 'sslmode=verify-full';
}

/** Takes a well-formed address. Throws if it could not work, or would be misread. */
export function readAddress(text: string): Address {
  const url = new URL(URL.canParse(text) ? text : text.replace(/\/\/.*?@\//, '///'));
  const { searchParams } = url;
  checkTarget(url);
  checkFiles(searchParams);
  // Of two parameters with one name, the driver takes the later.
  const [given] = text.split('#') as [string];
  const connectionString = `${given}${given.includes('?') ? '&' : '?'}${tlsOverrides(searchParams)}`;
  return {
    config: {
      connectionString,
      enableChannelBinding: searchParams.get('channel_binding') === 'require',
    },
    warnings: Object.entries(IGNORED)
      .filter(([key]) => searchParams.has(key))
      .map(([key, remedy]) => `"${key}" in the PostgreSQL address is ignored. ${remedy}`),
  };
}
