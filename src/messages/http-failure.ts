import {
  codeOf,
  messageOf,
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
} from '../core/errors.ts';
import { parseRetryAfter } from '../core/retry-after.ts';

/** Failures of the TLS handshake, and of the wait for a connection: no request byte was written. */
const BEFORE_REQUEST =
  /^(UND_ERR_CONNECT_TIMEOUT|ERR_SSL_WRONG_VERSION_NUMBER|ERR_TLS_CERT_ALTNAME_INVALID|CERT_\w+|\w*SELF_SIGNED_CERT\w*|UNABLE_TO_(GET|VERIFY)_\w+)$/;

/** The wait after a 429 without `Retry-After`. */
const RATE_LIMIT_MS = 5000;

function precedesRequest(error: unknown): boolean {
  // A name with several addresses fails once for each.
  if (error instanceof AggregateError) return error.errors.every(precedesRequest);
  // The code is not enough: an established socket can report ETIMEDOUT or EHOSTUNREACH too.
  const { syscall } = Object(error) as NodeJS.ErrnoException;
  return (
    syscall === 'connect' || syscall === 'getaddrinfo' || BEFORE_REQUEST.test(String(codeOf(error)))
  );
}

/**
 * What a send should throw when `fetch` rejects: proof that nothing left, or else an error that
 * leaves the outcome unknown. The request must not have followed redirects. The cause is left off,
 * since it can hold the request's address. `hide` takes credentials out of its text.
 */
export function fromFetchError(
  platform: string,
  error: unknown,
  hide = (text: string): string => text,
): Error {
  if (error instanceof PlatformMessageNotDispatchedError)
    return new PlatformMessageNotDispatchedError(hide(error.message));
  const cause = error instanceof TypeError && error.cause !== undefined ? error.cause : error;
  const reason = hide(messageOf(cause instanceof AggregateError ? cause.errors[0] : cause));
  return precedesRequest(cause)
    ? new PlatformMessageNotDispatchedError(`Could not reach ${platform}: ${reason}.`)
    : new Error(`Got no answer from ${platform}: ${reason}.`);
}

/** The wait that a `Retry-After` header asks for, in milliseconds. */
function retryAfterMs(headers: Headers, now: number): number | undefined {
  // A date is on the server's clock, so it is measured from the server's own date.
  const serverNow = Date.parse(headers.get('date') ?? '') || now;
  return parseRetryAfter(headers.get('retry-after') ?? '', serverNow);
}

export interface HttpRefusal {
  /** What the platform said, and what to do about it. */
  message: string;
  /** Epoch milliseconds. */
  now: number;
  /** What a 429 holds back. Default `destination`. */
  scope?: 'destination' | 'account';
}

/**
 * What a send should throw for an unsuccessful response. A 5xx leaves the outcome unknown, since
 * the message may have been accepted before the server, or a proxy in front of it, failed.
 */
export function fromHttpStatus(
  { status, headers }: Pick<Response, 'status' | 'headers'>,
  { message, now, scope }: HttpRefusal,
): Error {
  if (status >= 500) return new Error(message);
  return new PlatformMessageRejectedError(
    message,
    status === 429
      ? { retryable: true, retryAfterMs: retryAfterMs(headers, now) ?? RATE_LIMIT_MS, scope }
      : { retryable: status === 408 || status === 425 },
  );
}
