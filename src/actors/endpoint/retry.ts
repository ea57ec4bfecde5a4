/** Asks the application's code what a failure means and how long to wait. The chart acts on it. */
import { clampDelay } from '../../core/clock.ts';
import { ConnectionError, requestedWaitMs, toFailure } from '../../core/connection/failure.ts';
import type { Verdict } from '../../core/connection/failure.ts';
import { isWait, retryWaitMs, type ConnectionPolicy } from '../../machines/endpoint/policy.ts';
import { codeOf, isInstance } from '../../core/errors.ts';
import { refusePromise } from '../../core/thenable.ts';
import { reportError } from './diagnostics.ts';
import type { EndpointInput } from './input.ts';

/** A failure as it was thrown, so not free of credentials. */
export interface Loss {
  readonly reason: unknown;
  readonly verdict: Verdict;
  /** The attempt had a connection. */
  readonly hadConnected: boolean;
}

/** So that work resumes within 5 s of the store's return. */
const STORE_WAIT_MS = 4000;

/** The application's verdict, if it gives one. */
export function classify(input: EndpointInput, reason: unknown): Verdict | undefined {
  try {
    const answer = refusePromise('classify', input.classify?.(toFailure(reason)));
    if (answer) return toVerdict(typeof answer === 'string' ? { kind: answer } : answer);
  } catch (error) {
    reportError(input, 'classify failed', error);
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

interface Situation {
  loss: Loss | undefined;
  retries: number;
  /** Epoch milliseconds. */
  now: number;
  leastWaitMs: number;
}

/** The verdict's own wait, or else the longer of the backoff and what the peer asked for. */
export function chooseWaitMs(
  input: EndpointInput,
  policy: ConnectionPolicy['reconnect'],
  { loss, retries, now, leastWaitMs }: Situation,
): number {
  const { reason, verdict, hadConnected } = loss ?? {};
  if (verdict?.kind === 'retry' && isWait(verdict.afterMs)) return clampDelay(verdict.afterMs);
  const waitMs = backoffMs(input, policy, retries);
  // The cursor is read before dialling, so these retries cost the peer nothing.
  if (!hadConnected && codeOf(reason)?.startsWith('store_')) return Math.min(waitMs, STORE_WAIT_MS);
  const requestedMs = Math.max(requestedWaitMs(toFailure(reason), now), leastWaitMs);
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
    reportError(input, 'reconnect.delay failed, so the usual backoff applies', error);
    return retryWaitMs(policy, retries, 0.5);
  }
}
