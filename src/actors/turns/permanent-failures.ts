import { codeOf, HawserError, isInstance, messageOf } from '../../core/errors.ts';
import type { PermanentFailure } from '../ingress/settings.ts';

/** The errors of a turn that no retry can mend, by code, each with the reason for its dead letter. */
const REASONS = new Map<unknown, string>([
  ['unreadable_event', 'unreadable'],
  ['event_too_old', 'too-old'],
  ['not_allowed', 'reply-not-allowed'],
  ['no_control_handler', 'no-control-handler'],
]);

export function toPermanentFailure(error: unknown): PermanentFailure | null {
  const reason = isInstance(error, HawserError) ? REASONS.get(codeOf(error)) : undefined;
  return reason === undefined ? null : { reason, message: messageOf(error) };
}
