/** Classifies a failure and chooses the wait before a retry, using the application's hooks. */
import { clampDelay } from '../../core/clock.ts';
import { ConnectionError, type Verdict } from '../../core/connection/failure.ts';
import { codeOf, isInstance } from '../../core/errors.ts';
import { parseRetryAfter } from '../../core/http.ts';
import { refusePromise } from '../../core/thenable.ts';
import { isWait, retryWaitMs, type ConnectionPolicy } from '../../machines/endpoint/policy.ts';
import { notifyError, toFailure } from './diagnostics.ts';
import type { EndpointInput } from './input.ts';

/** A failure as it was thrown. It may hold credentials. */
export interface LastFailure {
  readonly reason: unknown;
  readonly verdict: Verdict;
  /** The attempt had a connection. */
  readonly hadConnected: boolean;
}

/** The longest wait after a store failure, so that work resumes within 5 s of its recovery. */
const STORE_WAIT_MS = 4000;

/** Fatal errors that a proxy also causes while the server behind it is deployed or restarted. */
const MAYBE_TRANSIENT = new Set([
  'wrong_address',
  'wrong_content_type',
  'wrong_subprotocol',
  'unsupported_encoding',
  'proxy_refused',
]);

export function mayBeTransient(reason: unknown): boolean {
  return isInstance(reason, ConnectionError) && MAYBE_TRANSIENT.has(reason.code);
}

/** The application's verdict, if it gives one. */
export function classify(input: EndpointInput, reason: unknown): Verdict | undefined {
  try {
    const answer = refusePromise('classify', input.classify?.(toFailure(reason)));
    if (answer) return toVerdict(typeof answer === 'string' ? { kind: answer } : answer);
  } catch (error) {
    notifyError(input, 'classify failed', error);
  }
  return undefined;
}

/** A copy, since the application's object may hold anything. */
function toVerdict({ kind, message, afterMs, resume }: Record<string, unknown>): Verdict {
  if (kind === 'ended') return { kind };
  if (kind === 'fatal') return { kind, message: typeof message === 'string' ? message : undefined };
  if (kind !== 'retry') throw new TypeError('Return "retry", "fatal", a verdict or undefined.');
  return {
    kind,
    afterMs: isWait(afterMs) ? afterMs : undefined,
    resume: resume === 'refused' || resume === 'invalid' ? resume : undefined,
  };
}

export function ownVerdict(reason: unknown): Verdict {
  return isInstance(reason, ConnectionError) ? reason.verdict : { kind: 'retry' };
}

/** The milliseconds that a 429 or 503 asks us to wait, or 0 if it names no usable time. */
function requestedWaitMs(reason: unknown, now: number): number {
  const { status, retryAfter } = toFailure(reason);
  if ((status !== 429 && status !== 503) || retryAfter === undefined) return 0;
  return parseRetryAfter(retryAfter, now) ?? 0;
}

interface RetryState {
  lastFailure: LastFailure | undefined;
  retries: number;
  /** Epoch milliseconds. */
  now: number;
  minWaitMs: number;
}

/** The verdict's own wait, or else the longer of the backoff and what the peer asked for. */
export function chooseWaitMs(
  input: EndpointInput,
  policy: ConnectionPolicy['reconnect'],
  { lastFailure, retries, now, minWaitMs }: RetryState,
): number {
  const { reason, verdict, hadConnected } = lastFailure ?? {};
  if (verdict?.kind === 'retry' && isWait(verdict.afterMs)) return clampDelay(verdict.afterMs);
  const waitMs = backoffMs(input, policy, retries);
  // The cursor is read before dialling, so these retries cost the peer nothing.
  if (!hadConnected && codeOf(reason)?.startsWith('store_')) return Math.min(waitMs, STORE_WAIT_MS);
  const requestedMs = Math.max(requestedWaitMs(reason, now), minWaitMs);
  return clampDelay(Math.max(waitMs, Math.min(requestedMs, policy.maxRetryAfterMs)));
}

function backoffMs(
  input: EndpointInput,
  policy: ConnectionPolicy['reconnect'],
  retries: number,
): number {
  try {
    const { random = Math.random } = input;
    const waitMs = policy.delay
      ? refusePromise('reconnect.delay', policy.delay(retries))
      : retryWaitMs(policy, retries, random());
    if (!isWait(waitMs)) throw new TypeError('Return a number of milliseconds, zero or more.');
    return waitMs;
  } catch (error) {
    notifyError(input, 'reconnect.delay failed, so the usual backoff applies', error);
    return retryWaitMs(policy, retries, 0.5);
  }
}
