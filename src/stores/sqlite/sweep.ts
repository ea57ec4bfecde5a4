/** How claims are kept alive, and taken back from an owner that is gone. */
import type { RequestOf, SweepRequest, Swept } from '../../core/queue.ts';
import { applySteps, limitAge, limitWaits, steppedMs } from './clock-steps.ts';
import { rowAt } from './inspect.ts';
import type { Lane } from './lane.ts';
import type { QueueScope } from './queue-scope.ts';
import { failHead } from './settle.ts';
import { FIRST_ISOLATION_MS, RUNNING, SUSPECT_CRASHES } from './trials.ts';

const EXCUSE = 'SELECT excuse FROM heads WHERE queue = ? AND seq = ?';

const COMPANY = `
  SELECT count(*), max(iif(state = 'on trial', last_attempt_at, NULL)) FROM heads WHERE ${RUNNING}`;

const EXCUSE_ALL = `
  UPDATE heads SET excuse = iif(state = 'on trial' AND last_attempt_at < ?2, 'overtaken', 'shared')
  WHERE ${RUNNING}`;

const RECORD = `
  SELECT excuse, attempts, attempts - excused, queued_at + ${steppedMs('i')}
  FROM items i JOIN heads USING (queue, seq) WHERE seq = +?`;

const COUNT_CRASH = `
  UPDATE heads SET
    crashes = crashes + (excuse IS NOT 'waiting'),
    excused = excused + (excuse IS NOT NULL),
    overtaken = overtaken + (excuse IS 'overtaken'),
    isolation_ms = iif(state = 'on trial' AND excuse IN ('shared', 'overtaken'),
      max(${FIRST_ISOLATION_MS}, 2 * isolation_ms), isolation_ms)
  WHERE queue = ? AND seq = ? RETURNING crashes`;

/** Each inbox is swept by itself, so the first to find that claims shared a process marks them all. */
function excuseIfShared({ db, queue }: QueueScope, { head, token }: Lane): void {
  if (db.value(EXCUSE, queue, head) !== null) return;
  const owner = token!.slice(0, token!.indexOf('.'));
  const [running, lastTrialAt] = db.get<[number, number | null]>(COMPANY, owner)!;
  if (running > 1) db.run(EXCUSE_ALL, owner, lastTrialAt);
}

/** Ends a claim that a crash interrupted. Returns true if its item has been set aside. */
function blameHead(
  scope: QueueScope,
  lane: Lane,
  now: number,
  { maxAttempts, minAgeMs }: NonNullable<SweepRequest['blame']>,
): boolean {
  const { db, queue } = scope;
  excuseIfShared(scope, lane);
  limitAge(scope, lane.head, now);
  type Record = [excuse: string | null, attempts: number, counted: number, queuedAt: number];
  const [excuse, attempts, counted, queuedAt] = db.get<Record>(RECORD, lane.head)!;
  if (excuse === null && counted >= maxAttempts && Math.max(0, now - queuedAt) >= minAgeMs) {
    const message = `The process died or hung while handling it, on attempt ${attempts}.`;
    failHead(scope, lane, now, { reason: 'retry-limit-exceeded', message });
    return true;
  }
  const crashes = db.value<number>(COUNT_CRASH, queue, lane.head)!;
  scope.lanes().free(lane, crashes >= SUSPECT_CRASHES ? 'suspect' : 'ready');
  return false;
}

export function sweep(
  scope: QueueScope,
  { now, steps, tokens, leaseMs, blame }: RequestOf<'sweep'>,
): Swept {
  applySteps(scope, steps);
  limitWaits(scope, now);
  const lanes = scope.lanes();
  const swept: Omit<Swept, 'counts'> = { lost: [], recovered: 0, failed: [] };

  for (const token of tokens) {
    const lane = lanes.claimed.get(token);
    if (lane) lanes.renew(lane, now + leaseMs);
    else swept.lost.push(token);
  }

  for (const [token, lane] of lanes.claimed) {
    if (token.startsWith(scope.tokens.owner) && lane.dueAt > now) continue;
    const seq = lane.head;
    if (!blame) lanes.free(lane, 'ready');
    if (blame && blameHead(scope, lane, now, blame)) {
      swept.failed.push(rowAt(scope, { table: 'failures', seq }));
    } else swept.recovered += 1;
  }
  return { ...swept, counts: { ...scope.counts } };
}
