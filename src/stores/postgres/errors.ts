import { codeOf, HawserError, messageOf } from '../../core/errors.ts';
import type { Fault } from '../../core/reports.ts';

type Known = [code: string, remedy: string];

const UNREACHABLE: Known = [
  'store_unreachable',
  'Check the address, and that the server is running; a running bot resumes by itself.',
];
const LOGIN: Known = ['store_denied', 'Check the user and the password.'];
const LOCKED: Known = ['store_locked', 'Another transaction was in the way; nothing was changed.'];

/** By SQLSTATE, or by its class. */
const KNOWN: Record<string, Known> = {
  '08': UNREACHABLE,
  '25006': ['store_unwritable', 'Point the store at the primary server.'],
  '28': LOGIN,
  '3D000': ['store_missing', 'Create the database, or correct its name.'],
  '40': LOCKED,
  '42501': ['store_denied', 'Let this user create a schema, or make it the owner of this one.'],
  '53100': ['store_full', 'Free some disk space on the server; work resumes by itself.'],
  '53300': ['store_unreachable', 'Raise max_connections, or use a pooler.'],
  '55P03': LOCKED,
  '57': UNREACHABLE,
};

/** Remedies for a refusal of TLS, by the error's code and message. The first match counts. */
const TLS: [RegExp, string][] = [
  [
    /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/,
    'Hawser checks the certificate under every sslmode but no-verify. Add sslrootcert=<file> to the address, with the certificate of the server or of its authority, or set sslmode=no-verify to encrypt without the check.',
  ],
  [
    /ALTNAME_INVALID/,
    'Use a host name that the certificate has, or set sslmode=verify-ca with sslrootcert=<file> to check only its authority.',
  ],
  [
    /does not support SSL/,
    'Hawser never falls back to plain text. Turn TLS on at the server, or set sslmode=disable in the address.',
  ],
  [
    /no encryption|SSL off|(SSL|TLS)( connection is)? required|connection is insecure/,
    'Add sslmode=verify-full to the address, or let this user in without TLS in pg_hba.conf.',
  ],
  [
    /client certificate|ERR_OSSL/,
    'Give "sslcert" and "sslkey" in the address as PEM files, with a key that is not encrypted.',
  ],
];

export function sqlStateOf(error: unknown): string | undefined {
  return error instanceof Error && 'severity' in error ? String(codeOf(error)) : undefined;
}

export function isConnectionFailure(error: unknown): boolean {
  return /^(08(?!P01)|57P)/.test(sqlStateOf(error) ?? '08');
}

/**
 * Whether the server said that the batch failed. After anything else it may have committed, as
 * after a cancellation or a lack of memory, which can come while the answer is being sent.
 */
export function wasRefused(error: unknown): boolean {
  return !/^(08|57|53200)/.test(sqlStateOf(error) ?? '08');
}

function classify(error: unknown): Known {
  const state = sqlStateOf(error);
  const tls = TLS.find(([pattern]) => pattern.test(`${codeOf(error)} ${messageOf(error)}`));
  if (tls) return ['store_denied', tls[1]];
  if (state)
    return KNOWN[state] ?? KNOWN[state.slice(0, 2)] ?? ['store_failed', 'Nothing was changed.'];
  // The driver gives these no code.
  if (/^SASL|password/.test(messageOf(error))) return LOGIN;
  if (/SSL|certificate/.test(messageOf(error)))
    return ['store_denied', 'Check "sslmode" and "sslrootcert" in the address.'];
  return UNREACHABLE;
}

export function toStoreFault(label: string, error: unknown): Fault {
  if (error instanceof HawserError) return { code: error.code, message: error.message };
  const [code, remedy] = classify(error);
  // A name with several addresses fails with an error for each, and no message of its own.
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
  return { code, message: `${label} cannot be used: ${messageOf(cause)}. ${remedy}` };
}
