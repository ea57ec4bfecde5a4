import {
  codeOf,
  isInstance,
  memberOf,
  messageOf,
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
} from '../core/errors.ts';
import { parseRetryAfter } from '../core/http.ts';

/** Failures of the TLS handshake, and of the wait for a connection: no request byte was written. */
const BEFORE_REQUEST =
  /^(UND_ERR_CONNECT_TIMEOUT|ERR_SSL_WRONG_VERSION_NUMBER|ERR_TLS_CERT_ALTNAME_INVALID|CERT_\w+|\w*SELF_SIGNED_CERT\w*|UNABLE_TO_(GET|VERIFY)_\w+)$/;

/** The wait after a 429 without `Retry-After`. */
export const RATE_LIMIT_MS = 5000;
/** Replaces a 429's `Retry-After` of zero. A wait uses no attempt, so zero would be a tight loop. */
const NO_WAIT_MS = 1000;
/** A longer wait is more likely a date given as seconds. If it was meant, the platform asks again. */
const LONGEST_WAIT_MS = 24 * 3_600_000;

type ResponseHead = Pick<Response, 'status' | 'headers'>;

function failedBeforeRequest(error: unknown): boolean {
  // A name with several addresses fails once for each.
  if (isInstance(error, AggregateError)) return error.errors.every(failedBeforeRequest);
  // The code is not enough: an established socket can report ETIMEDOUT or EHOSTUNREACH too.
  const syscall = memberOf(error, 'syscall');
  return (
    syscall === 'connect' || syscall === 'getaddrinfo' || BEFORE_REQUEST.test(String(codeOf(error)))
  );
}

/**
 * What a send should throw when `fetch` rejects: proof that nothing left, or else an error that
 * leaves the outcome unknown. The request must not have followed redirects. The cause is left off,
 * since it can hold the request's address. `redact` takes credentials out of its text.
 */
export function fromFetchError(
  platform: string,
  error: unknown,
  redact = (text: string): string => text,
): Error {
  if (isInstance(error, PlatformMessageNotDispatchedError))
    return new PlatformMessageNotDispatchedError(redact(error.message));
  const cause = isInstance(error, TypeError) && error.cause !== undefined ? error.cause : error;
  const reason = redact(messageOf(isInstance(cause, AggregateError) ? cause.errors[0] : cause));
  return failedBeforeRequest(cause)
    ? new PlatformMessageNotDispatchedError(`Could not reach ${platform}: ${reason}.`)
    : new Error(`Got no answer from ${platform}: ${reason}.`);
}

/** The wait that a `Retry-After` header asks for, in milliseconds. Zero asks for none, except in a 429. */
export function retryAfterMs({ status, headers }: ResponseHead, now: number): number | undefined {
  // A date is on the server's clock, so it is measured from the server's own date.
  const serverNow = Date.parse(headers.get('date') ?? '') || now;
  const waitMs = parseRetryAfter(headers.get('retry-after') ?? '', serverNow);
  if (waitMs !== 0) return waitMs && Math.min(waitMs, LONGEST_WAIT_MS);
  return status === 429 ? NO_WAIT_MS : undefined;
}

/** The wait that an error asks for, in milliseconds, if any. */
export function waitAskedBy(error: unknown): number | undefined {
  const waitMs = memberOf(error, 'retryAfterMs');
  return typeof waitMs === 'number' ? waitMs : undefined;
}

/** A 5xx that names a wait. The outcome is unknown, and the whole account waits. */
export class UnavailableError extends Error {
  readonly code = 'platform_unavailable';
  readonly retryAfterMs: number;

  constructor(message: string, waitMs: number) {
    super(message);
    this.retryAfterMs = waitMs;
  }
}

interface HttpRefusal {
  /** What the platform said, and what to do about it. */
  message: string;
  /** Epoch milliseconds. */
  now: number;
  /** What a rate limit holds back. Default `destination`. */
  scope?: 'destination' | 'account';
  /** The wait after a 429 without `Retry-After`, in milliseconds. Default 5000. */
  waitMs?: number;
}

/**
 * What a send should throw for an unsuccessful response. A 5xx leaves the outcome unknown, since
 * the message may have been accepted before the server, or a proxy in front of it, failed. Any
 * error with `Retry-After` is waited out. On a redirect, that header only delays the redirect.
 */
export function fromHttpStatus(
  { status, headers }: ResponseHead,
  { message, now, scope, waitMs = RATE_LIMIT_MS }: HttpRefusal,
): Error {
  const askedMs = status >= 400 ? retryAfterMs({ status, headers }, now) : undefined;
  if (status >= 500)
    return askedMs === undefined ? new Error(message) : new UnavailableError(message, askedMs);
  return new PlatformMessageRejectedError(
    message,
    status === 429 || askedMs !== undefined
      ? { retryable: true, retryAfterMs: askedMs ?? waitMs, scope }
      : { retryable: status === 408 || status === 425 },
  );
}
