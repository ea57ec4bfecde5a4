import { formatDuration, fromNow } from '../../inspector/operator/format.ts';
import type { TimerInfo } from '../../inspector/operator/overview.ts';
import { isOverdue } from '../../inspector/operator/timers.ts';

/** When a timer fires or a question times out, for a table's cell. */
export function describeDue(timer: TimerInfo, now: number): string {
  const { dueAt } = timer;
  if (dueAt === undefined) return 'no deadline';
  const when = isOverdue(timer, now)
    ? `overdue by ${formatDuration(now - dueAt)}`
    : fromNow(dueAt, now);
  return `${new Date(dueAt).toISOString()} (${when})`;
}
