/** Keeps waits, leases and ages at their length when the wall clock is stepped. */
import { MIN_CLOCK_STEP_MS } from '../../core/clock-steps.ts';
import type { ClockStep } from '../../core/queue.ts';
import type { QueueScope } from './queue-scope.ts';

const KEPT_STEPS = 100;

const IS_KNOWN = `
  SELECT 1 FROM hawser_clock_steps
  WHERE queue = ?1 AND abs(ms - ?2) < ${MIN_CLOCK_STEP_MS} AND latest >= ?3 AND earliest <= ?4`;

const DELETE_OLD_STEPS = `
  DELETE FROM hawser_clock_steps WHERE queue = ?1 AND seq <= (
    SELECT seq FROM hawser_clock_steps WHERE queue = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ${KEPT_STEPS})`;

const SHIFT_HEADS = `
  UPDATE hawser_heads SET due_at = due_at + ?2, since = since + ?2
  WHERE queue = ?1 AND state NOT IN ('ready', 'suspect', 'in line')`;

const SHIFT_RESERVATIONS = `
  UPDATE hawser_lines INDEXED BY hawser_lines_reserved SET reserved_at = reserved_at + ?2
  WHERE queue = ?1 AND reserved_at IS NOT NULL`;

const RESTART_WAITS = `
  UPDATE hawser_heads INDEXED BY hawser_heads_since SET due_at = ?2 + due_at - since, since = ?2
  WHERE queue = +?1 AND since > ?2 + ${MIN_CLOCK_STEP_MS} RETURNING seq`;

const RESET_FUTURE_AGE = `
  UPDATE hawser_items AS i SET queued_at = ?2 - ${steppedMs('i')}
  WHERE seq = ?1 AND queued_at + ${steppedMs('i')} > ?2 + ${MIN_CLOCK_STEP_MS}`;

/**
 * SQL for the sum of the clock steps since a row was admitted. The row's dates are corrected when
 * they are read, because updating them would rewrite every payload.
 */
export function steppedMs(row: string): string {
  return `(SELECT total(ms) FROM hawser_clock_steps WHERE queue = ${row}.queue AND seq > ${row}.seq)`;
}

/**
 * Records clock steps, and shifts waits, leases and reservations by them. Other processes skip this:
 * only the owner may change a wait, and it detects the same clock steps.
 */
export function applyClockSteps(scope: QueueScope, steps: ClockStep[] | undefined): void {
  if (!steps || scope.tokens.owner === '') return;
  const { db, queue } = scope;
  for (const { ms, from, to } of steps) {
    if (db.get(IS_KNOWN, queue, ms, from, to)) continue;
    db.run(
      'INSERT INTO hawser_clock_steps VALUES (?, ?, ?, ?, ?)',
      queue,
      scope.nextSeq(),
      ms,
      from,
      to,
    );
    db.run(DELETE_OLD_STEPS, queue);
    db.run(SHIFT_HEADS, queue, ms);
    db.run(SHIFT_RESERVATIONS, queue, ms);
    scope.lanes().readHeads();
  }
}

/** A wait that began in the future means that the clock was set back unnoticed. This restarts it now. */
export function restartFutureWaits(scope: QueueScope, now: number): void {
  if (scope.db.all(RESTART_WAITS, scope.queue, now).length > 0) scope.lanes().readHeads();
}

/** Likewise, an item that was queued in the future has its age counted from now. */
export function resetFutureAge({ db }: QueueScope, seq: number, now: number): void {
  db.run(RESET_FUTURE_AGE, seq, now);
}
