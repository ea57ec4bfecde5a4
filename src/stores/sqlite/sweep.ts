/** Renews claims, and recovers abandoned ones. `crash-isolation.ts` explains how a crash is counted. */
import type { RequestOf, SweepRequest, SweepResult } from '../../core/queue.ts';
import { applyClockSteps, resetFutureAge, restartFutureWaits, steppedMs } from './clock-steps.ts';
import { FIRST_ISOLATION_MS, RUNNING, SUSPECT_CRASHES } from './crash-isolation.ts';
import type { Lane } from './lane.ts';
import { countsOf, type QueueScope } from './queue-scope.ts';
import { rowAt } from './reads.ts';
import { failItem } from './removal.ts';
import { expireReservations, leaveLines } from './reservations.ts';

const GIVEN_UP = 'retry-limit-exceeded';

const READ_EXCUSE = 'SELECT excuse FROM hawser_heads WHERE queue = ? AND seq = ?';

const COUNT_RUNNING = `
  SELECT count(*), max(iif(state = 'on trial', last_attempt_at, NULL)) FROM hawser_heads WHERE ${RUNNING}`;

const MARK_SHARED = `
  UPDATE hawser_heads SET excuse = iif(state = 'on trial' AND last_attempt_at < ?2, 'overtaken', 'shared')
  WHERE ${RUNNING}`;

const READ_ATTEMPTS = `
  SELECT reason, excuse, attempts, attempts - excused, queued_at + ${steppedMs('i')}
  FROM hawser_items i JOIN hawser_heads USING (queue, seq) WHERE seq = +?`;

const GIVE_UP = `
  UPDATE hawser_heads SET reason = '${GIVEN_UP}', last_error = ?, crashes = 0 WHERE queue = ? AND seq = ?`;

const COUNT_CRASH = `
  UPDATE hawser_heads SET
    crashes = crashes + (excuse IS NOT 'waiting'),
    excused = excused + (excuse IS NOT NULL),
    overtaken = overtaken + (excuse IS 'overtaken'),
    isolation_ms = iif(state = 'on trial' AND excuse IN ('shared', 'overtaken'),
      max(${FIRST_ISOLATION_MS}, 2 * isolation_ms), isolation_ms)
  WHERE queue = ? AND seq = ? RETURNING crashes`;

/**
 * If several claims were running in the process that crashed, records that none of them ran alone.
 * Each inbox is swept separately, so the first sweep marks the claims of all inboxes.
 */
function markSharedCrash({ db, queue }: QueueScope, { head, token }: Lane): void {
  if (db.value(READ_EXCUSE, queue, head) !== null) return;
  const owner = token!.slice(0, token!.indexOf('.'));
  const [running, lastTrialAt] = db.get<[number, number | null]>(COUNT_RUNNING, owner)!;
  if (running > 1) db.run(MARK_SHARED, owner, lastTrialAt);
}

/** Counts a crash against the head of a lane, and ends its claim. True if the item has been set aside. */
function recordCrash(
  scope: QueueScope,
  lane: Lane,
  now: number,
  { maxAttempts, minAgeMs, byWorker }: NonNullable<SweepRequest['blame']>,
): boolean {
  const { db, queue } = scope;
  markSharedCrash(scope, lane);
  resetFutureAge(scope, lane.head, now);
  type Attempts = [string | null, string | null, number, number, number];
  const [reason, excuse, attempts, counted, queuedAt] = db.get<Attempts>(READ_ATTEMPTS, lane.head)!;
  const isSpent = counted >= maxAttempts && Math.max(0, now - queuedAt) >= minAgeMs;
  if (reason !== null || (excuse === null && isSpent)) {
    const message = `The process died or hung while handling it, on attempt ${attempts}.`;
    if (!byWorker) {
      failItem(scope, lane.head, now, { reason: GIVEN_UP, message });
      return true;
    }
    db.run(GIVE_UP, message, queue, lane.head);
    scope.lanes().free(lane, 'ready');
    return false;
  }
  const crashes = db.value<number>(COUNT_CRASH, queue, lane.head)!;
  scope.lanes().free(lane, crashes >= SUSPECT_CRASHES ? 'suspect' : 'ready');
  return false;
}

export function sweep(
  scope: QueueScope,
  { now, steps, tokens, leaseMs, blame }: RequestOf<'sweep'>,
): SweepResult {
  applyClockSteps(scope, steps);
  restartFutureWaits(scope, now);
  const lanes = scope.lanes();
  const swept: Omit<SweepResult, 'counts'> = { lost: [], recovered: 0, failed: [] };

  for (const token of tokens) {
    const lane = lanes.claimed.get(token);
    if (lane) lanes.renew(lane, now + leaseMs);
    else swept.lost.push(token);
  }

  for (const [token, lane] of lanes.claimed) {
    if (token.startsWith(scope.tokens.owner) && lane.dueAt > now) continue;
    const seq = lane.head;
    leaveLines(scope, seq, now);
    if (!blame) lanes.free(lane, 'ready');
    if (blame && recordCrash(scope, lane, now, blame)) {
      swept.failed.push(rowAt(scope, { table: 'failures', seq }));
    } else swept.recovered += 1;
  }
  expireReservations(scope, now);
  return { ...swept, counts: countsOf(scope) };
}
