/** Asks the application's code what a failure means and how long to wait. The chart acts on it. */
import { clampDelay } from '../../core/clock.ts';
import { ConnectionError, requestedWaitMs, toFailure } from '../../core/connection-failure.ts';
import type { Verdict } from '../../core/connection-failure.ts';
import { isWait, retryWaitMs, type ConnectionPolicy } from '../../core/connection-policy.ts';
import { complain } from './diagnostics.ts';
import type { EndpointInput } from './input.ts';

/** A failure as it was thrown, so not free of credentials. */
export interface Loss {
  readonly reason: unknown;
  readonly verdict: Verdict;
}

export function classify(input: EndpointInput, reason: unknown): Verdict {
  try {
    const answer = input.classify?.(toFailure(reason));
    const verdict = typeof answer === 'string' ? { kind: answer } : answer;
    if (verdict && ['retry', 'fatal', 'ended'].includes(verdict.kind)) return verdict;
    if (verdict) throw new TypeError('Return "retry", "fatal", a verdict or undefined.');
  } catch (error) {
    complain(input, 'classify failed', error);
  }
  return reason instanceof ConnectionError ? reason.verdict : { kind: 'retry' };
}

/** The verdict's own wait, or else the longer of the backoff and `Retry-After`. */
export function chooseWaitMs(
  input: EndpointInput,
  policy: ConnectionPolicy['reconnect'],
  { loss, retries, now }: { loss: Loss | undefined; retries: number; now: number },
): number {
  const { reason, verdict } = loss ?? {};
  if (verdict?.kind === 'retry' && isWait(verdict.afterMs)) return clampDelay(verdict.afterMs);
  const requestedMs = Math.min(requestedWaitMs(toFailure(reason), now), policy.maxRetryAfterMs);
  return clampDelay(Math.max(backoffMs(input, policy, retries), requestedMs));
}

function backoffMs(
  input: EndpointInput,
  policy: ConnectionPolicy['reconnect'],
  retries: number,
): number {
  try {
    const { random = Math.random } = input;
    const waitMs = policy.delay ? policy.delay(retries) : retryWaitMs(policy, retries, random());
    if (!isWait(waitMs)) throw new TypeError('Return a number of milliseconds, zero or more.');
    return waitMs;
  } catch (error) {
    complain(input, 'reconnect.delay failed, so the usual backoff applies', error);
    return retryWaitMs(policy, retries, 0.5);
  }
}
