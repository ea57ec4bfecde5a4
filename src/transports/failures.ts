import { ConnectionError } from '../core/connection/failure.ts';
import { codeOf, isInstance, memberOf, messageOf } from '../core/errors.ts';
import { OptionsError } from '../core/option-errors.ts';

// Each message names the host alone: a path or a query may hold a credential.

export const MAX_FRAME_BYTES = 16 * 1024 * 1024;

/** How far past the limit an event is read in search of its end. An endless one must not look healthy. */
export const MAX_SKIPPED_BYTES = 1024 * 1024 * 1024;

/** The cause reported for a connection attempt that timed out. */
export const TIMED_OUT = 'no answer in time';

function isTransient(status: number): boolean {
  return status >= 500 || status === 408 || status === 425 || status === 429;
}

/** The server answered with a status that opens no connection. */
export function refusal(host: string, status: number, retryAfter?: string): ConnectionError {
  if (isTransient(status)) {
    return new ConnectionError(
      'server_unavailable',
      `${host} answered HTTP ${status}.`,
      'It is busy or down; try again later.',
      { status, retryAfter },
    );
  }
  const details = { status, verdict: { kind: 'fatal' } } as const;
  return status === 401 || status === 403 || status === 407
    ? new ConnectionError(
        'credentials_refused',
        `${host} refused the credentials (HTTP ${status}).`,
        'Check the token or password, and what it may access.',
        details,
      )
    : new ConnectionError(
        'wrong_address',
        `${host} has no stream at this address (HTTP ${status}).`,
        'Check the path and query of the url.',
        details,
      );
}

/** The ways in which a TLS handshake is refused, by Node's codes for them, each with its remedy. */
const TLS_REMEDIES: [code: RegExp, remedy: string][] = [
  [
    /^ERR_SSL_\w*ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA|HANDSHAKE_FAILURE)$/,
    'If it asks for a client certificate, give one that it trusts as tls.cert and tls.key.',
  ],
  [
    /^ERR_TLS_CERT_ALTNAME_INVALID$/,
    'Its certificate is for another name: use that name as the host.',
  ],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/, "Renew its certificate, or correct this machine's clock."],
  [
    /^(CERT_\w+|\w*SELF_SIGNED_CERT\w*|UNABLE_TO_(GET|VERIFY)_\w+)$/,
    'Its certificate is not trusted: give the certificate of its authority as tls.ca.',
  ],
  [
    /^ERR_SSL_WRONG_VERSION_NUMBER$/,
    "It does not speak TLS on this port: check the address's scheme.",
  ],
];

function tlsRemedy(cause: string): string | undefined {
  return TLS_REMEDIES.find(([code]) => code.test(cause))?.[1];
}

/** The handshake failed, so the server has read nothing of the request. */
export function isTlsRefusal(error: unknown): boolean {
  return tlsRemedy(causeOf(error)) !== undefined;
}

/** The error for a permission that Deno was not given, or else `undefined`. Its text names the flag. */
function notPermitted(error: unknown): ConnectionError | undefined {
  const cause = memberOf(error, 'cause') ?? error;
  if (!/^Requires \w+ access .*--allow-\w+/.test(messageOf(cause))) return undefined;
  return new ConnectionError('not_permitted', `${messageOf(cause)}.`, '', {
    verdict: { kind: 'fatal' },
  });
}

function cannotConnect(peer: string, error: unknown, usualRemedy: string): ConnectionError {
  const refused = notPermitted(error);
  if (refused) return refused;
  const cause = causeOf(error);
  const remedy =
    tlsRemedy(cause) ??
    (/CERT|SSL|TLS|EPROTO|SIGNATURE/.test(cause)
      ? "Check the address's scheme, and the tls option."
      : usualRemedy);
  return new ConnectionError('unreachable', `Cannot connect to ${peer} (${cause}).`, remedy);
}

/** The network failed before the server answered. A proxy's failure is already a `ConnectionError`. */
export function unreachable(host: string, error: unknown): ConnectionError {
  if (isInstance(error, ConnectionError)) return error;
  return cannotConnect(
    host,
    error,
    "Check the url's host and port, and that the server is running.",
  );
}

export function proxyUnreachable(proxy: string, error: unknown): ConnectionError {
  const remedy = "Check the proxy's host and port, and that it is running.";
  return cannotConnect(`the proxy ${proxy}`, error, remedy);
}

/** It has no `status`, which an adapter would take for its platform's. */
export function proxyRefusal(proxy: string, target: string, status: number): ConnectionError {
  const remedy =
    status === 407 || status === 401
      ? "Check the user and password in the proxy's address."
      : isTransient(status)
        ? 'Check that the proxy can reach it, and that the server is running.'
        : 'Have the proxy allow CONNECT to that host and port, or go round it with NO_PROXY.';
  return new ConnectionError(
    'proxy_refused',
    `The proxy ${proxy} would not connect to ${target} (HTTP ${status}).`,
    remedy,
    { verdict: { kind: isTransient(status) ? 'retry' : 'fatal' } },
  );
}

export function ended(host: string): ConnectionError {
  return new ConnectionError('connection_closed', `${host} ended the stream.`, '');
}

/** An open connection broke. */
export function broken(host: string, error: unknown): ConnectionError {
  const problem = `The connection to ${host} broke (${causeOf(error)}).`;
  return new ConnectionError('connection_broken', problem, '');
}

export function oversized(host: string, maxFrameBytes: number, bytes?: number): ConnectionError {
  const size = bytes === undefined ? '' : `${bytes} bytes, which is `;
  return new ConnectionError(
    'frame_too_large',
    `${host} sent a frame of ${size}more than ${maxFrameBytes} bytes.`,
    'Raise maxFrameBytes, or have the server send less at once.',
  );
}

/** `fetch` says only "fetch failed", and keeps the reason in its cause. */
function causeOf(error: unknown): string {
  const cause = memberOf(error, 'cause') ?? error;
  return (isInstance(cause, OptionsError) ? undefined : codeOf(cause)) ?? messageOf(cause);
}
