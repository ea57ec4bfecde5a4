import { ConnectionError } from '../core/connection-failure.ts';
import { codeOf, messageOf } from '../core/errors.ts';

// Each message names the host alone: a path or a query may hold a credential.

/** 16 MiB. */
export const MAX_FRAME_BYTES = 16 * 1024 * 1024;

/** The server answered with a status that opens no connection. */
export function refusal(host: string, status: number, retryAfter?: string): ConnectionError {
  if (status >= 500 || status === 408 || status === 425 || status === 429) {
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

/** The network failed before the server answered. */
export function unreachable(host: string, error: unknown): ConnectionError {
  const cause = causeOf(error);
  const remedy = /CERT|SSL|TLS|EPROTO|SIGNATURE/.test(cause)
    ? "Check the url's scheme, and that the server's certificate is trusted."
    : "Check the url's host and port, and that the server is running.";
  return new ConnectionError('unreachable', `Cannot connect to ${host} (${cause}).`, remedy);
}

/** An open connection broke. */
export function broken(host: string, error: unknown): ConnectionError {
  const problem = `The connection to ${host} broke (${causeOf(error)}).`;
  return new ConnectionError('connection_broken', problem, '');
}

export function oversized(host: string, maxFrameBytes: number): ConnectionError {
  return new ConnectionError(
    'frame_too_large',
    `${host} sent a frame of more than ${maxFrameBytes} bytes.`,
    'Raise maxFrameBytes, or have the server send less at once.',
  );
}

/** `fetch` says only "fetch failed", and keeps the reason in its cause. */
function causeOf(error: unknown): string {
  const cause = error instanceof Error && error.cause !== undefined ? error.cause : error;
  const code = codeOf(cause);
  return typeof code === 'string' ? code : messageOf(cause);
}
