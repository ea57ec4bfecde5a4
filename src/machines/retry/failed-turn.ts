/** The retry rules for a failed turn, which the delivery chart applies. */
import { codeOf, describeError, HawserError, isInstance } from '../../core/errors.ts';
import { messageOf } from '../../core/errors.ts';
import { isPermanentError } from '../../core/permanent-error.ts';
import { refusePromise } from '../../core/thenable.ts';
import { backoff } from '../shared/backoff.ts';

export const DEFAULT_TURN_RETRY = {
  maxAttempts: 8,
  baseMs: 1000,
  maxMs: 180_000,
  deadLetterMinAgeMs: 0,
};

export type TurnRetry = typeof DEFAULT_TURN_RETRY;

export interface PermanentFailure {
  reason: string;
  message: string;
}

export type Classifier = (error: unknown) => PermanentFailure | null | undefined;

/**
 * The codes of a `HawserError` that no retry can mend, each with the reason for its dead letter.
 * Other errors are always retried, since an application's own may have any `code`.
 */
const PERMANENT = new Map<unknown, string>([
  ['unreadable_event', 'unreadable'],
  ['event_too_old', 'too-old'],
  ['not_allowed', 'reply-not-allowed'],
  ['no_control_handler', 'no-control-handler'],
  ['no_event_handler', 'no-event-handler'],
  ['step_not_stored', 'step-not-stored'],
]);

/** The runtime's classifier. `hawser/channels` takes the application's instead. */
export function classifyTurnError(error: unknown): PermanentFailure | null {
  const reason = isInstance(error, HawserError) ? PERMANENT.get(codeOf(error)) : undefined;
  return reason === undefined ? null : { reason, message: messageOf(error) };
}

/** Unless it is a `PermanentError`, asks the classifier whether an error is permanent. If the classifier throws, the event is retried. */
export function permanentFailureOf(
  error: unknown,
  classify?: Classifier,
): PermanentFailure | undefined {
  if (isPermanentError(error)) return { reason: 'permanent', message: describeError(error) };
  try {
    const answer = refusePromise('resolveNonRetryableFailure', classify?.(error));
    if (answer === undefined || answer === null) return undefined;
    // The answer is the application's and may be anything, so it is read once, inside this `try`.
    const { reason = 'retry-limit-exceeded', message } = answer as Partial<PermanentFailure>;
    return { reason: messageOf(reason), message: describeError(message ?? error) };
  } catch {
    return undefined;
  }
}

export function isOutOfAttempts(policy: TurnRetry, attempts: number, ageMs: number): boolean {
  return attempts >= policy.maxAttempts && ageMs >= policy.deadLetterMinAgeMs;
}

export function retryDelayMs({ baseMs, maxMs }: TurnRetry, attempts: number): number {
  return backoff(attempts - 1, baseMs, maxMs);
}
