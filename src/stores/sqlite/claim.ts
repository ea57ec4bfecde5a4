/** How claims begin, are kept alive, and are taken back from an owner that is gone. */
import { unescapeText } from '../../core/json.ts';
import type { Claim, ClaimRequest, Exchanged, RequestOf, Swept } from '../../core/store.ts';
import { rowAt } from './inspect.ts';
import { fromLaneColumn, type QueueScope } from './queue-scope.ts';
import { applyWrite, failItem, freeLane, heldItem } from './settle.ts';

/** An item that was running in this many crashes may be their cause. */
const SUSPECT_CRASHES = 2;
/** The suspect on trial may be another account's, whose end wakes nobody here. */
const SUSPECT_POLL_MS = 100;

type Candidate = [
  seq: number,
  id: string,
  lane: string,
  payload: string,
  progress: string | null,
  laneState: string | null,
  receivedAt: number,
  queuedAt: number,
  attempts: number,
  lastError: string | null,
  crashes: number,
];

const COLUMNS = `i.seq, i.id, i.lane, i.payload, i.progress,
  (SELECT state FROM lane_states s WHERE s.queue = l.queue AND s.lane = l.lane),
  i.received_at, i.queued_at, i.attempts, i.last_error, i.crashes`;

// SQLite plans a statement anew at each run if a bare parameter is its limit, or could select a partial index.
const CANDIDATES = {
  received: `
    SELECT ${COLUMNS} FROM lanes l CROSS JOIN items i ON i.seq = l.head
    WHERE l.state = +? AND l.queue = ? AND l.due_at = 0 AND l.control = ? ORDER BY l.head LIMIT +?`,
  // This order has no index, so each claim reads the lanes that are ready. A begun item keeps its place.
  id: `
    SELECT ${COLUMNS} FROM lanes l CROSS JOIN items i ON i.seq = (
      SELECT seq FROM items WHERE queue = l.queue AND lane = l.lane AND failed_at IS NULL
      ORDER BY attempts = 0, id LIMIT 1)
    WHERE l.state = +? AND l.queue = ? AND l.due_at = 0 AND l.control = ? ORDER BY i.id LIMIT +?`,
};

function isSuspect(candidate: Candidate): boolean {
  return candidate[10] >= SUSPECT_CRASHES;
}

function claimLanes(scope: QueueScope, request: ClaimRequest, now: number): Claim[] {
  const { db, queue } = scope;
  const { limit, controlLimit = 0, leaseMs, orderBy = 'received' } = request;
  const claims: Claim[] = [];

  function take(candidate: Candidate, state: 'claimed' | 'on trial', control: boolean): void {
    const [seq, id, lane, payload, progress, laneState, receivedAt, queuedAt, attempts, lastError] =
      candidate;
    const token = `${scope.nextToken()}.${seq}`;
    db.run(
      'UPDATE lanes SET state = ?, due_at = ?, head = ?, token = ? WHERE queue = ? AND lane = ?',
      state,
      now + leaseMs,
      seq,
      token,
      queue,
      lane,
    );
    db.run('UPDATE items SET attempts = attempts + 1, last_attempt_at = ? WHERE seq = ?', now, seq);
    claims.push({
      token,
      id: unescapeText(id),
      lane: fromLaneColumn(lane),
      payload,
      progress: progress ?? undefined,
      laneState: laneState ?? undefined,
      receivedAt,
      queuedAt,
      attempts: attempts + 1,
      lastError: lastError === null ? undefined : unescapeText(lastError),
      control,
    });
  }

  function candidates(state: string, control: number, most: number): Candidate[] {
    return most > 0 ? db.all<Candidate>(CANDIDATES[orderBy], state, queue, control, most) : [];
  }

  db.run(
    `UPDATE lanes SET state = 'ready', due_at = 0 WHERE state = 'waiting' AND queue = ? AND due_at <= ?`,
    queue,
    now,
  );
  // Suspects are set apart as they come up, which leaves room for the lanes behind them.
  let ready = candidates('ready', 0, limit);
  while (ready.some(isSuspect)) {
    for (const [, , lane] of ready.filter(isSuspect)) freeLane(scope, lane, 'suspect');
    ready = candidates('ready', 0, limit);
  }
  const [suspect] = candidates('suspect', 0, Math.min(limit, 1));
  if (suspect && !db.get(`SELECT 1 FROM lanes WHERE state = 'on trial'`)) {
    take(suspect, 'on trial', false);
  }
  for (const candidate of ready.slice(0, limit - claims.length)) take(candidate, 'claimed', false);
  for (const candidate of candidates('ready', 1, controlLimit)) take(candidate, 'claimed', true);
  return claims;
}

function nextDueAt({ db, queue }: QueueScope, now: number): number | undefined {
  const [waiting, hasSuspect] = db.get<[number | null, number]>(
    `SELECT (SELECT min(due_at) FROM lanes WHERE state = 'waiting' AND queue = ?1),
       EXISTS (SELECT 1 FROM lanes WHERE state = 'suspect' AND queue = ?1)`,
    queue,
  )!;
  return hasSuspect ? Math.min(waiting ?? Infinity, now + SUSPECT_POLL_MS) : (waiting ?? undefined);
}

export function exchange(
  scope: QueueScope,
  { now, writes, claim }: RequestOf<'exchange'>,
): Exchanged {
  return {
    written: writes.map((write) => applyWrite(scope, write, now)),
    claims: claim ? claimLanes(scope, claim, now) : [],
    nextDueAt: nextDueAt(scope, now),
    counts: { ...scope.counts },
  };
}

export function sweep(
  scope: QueueScope,
  { now, tokens, leaseMs, blame }: RequestOf<'sweep'>,
): Swept {
  const { db, queue, owner } = scope;
  const swept: Swept = { lost: [], recovered: 0, failed: [] };

  for (const token of tokens) {
    const item = heldItem(scope, token);
    const renew = 'UPDATE lanes SET due_at = ? WHERE queue = ? AND lane = ?';
    if (item) db.run(renew, now + leaseMs, queue, item.lane);
    else swept.lost.push(token);
  }

  // A trial of an account that is no longer configured must not hold up the others for ever.
  db.run(
    `UPDATE lanes SET state = 'claimed' WHERE state = 'on trial' AND instr(token, ?) != 1`,
    owner,
  );
  const abandoned = db.all<
    [seq: number, lane: string, bytes: number, attempts: number, queuedAt: number]
  >(
    `SELECT i.seq, i.lane, octet_length(i.payload), i.attempts, i.queued_at
     FROM lanes l CROSS JOIN items i ON i.seq = l.head
     WHERE l.state IN ('claimed', 'on trial') AND l.queue = ? AND (l.due_at <= ? OR instr(l.token, ?) != 1)`,
    queue,
    now,
    owner,
  );
  for (const [seq, lane, bytes, attempts, queuedAt] of abandoned) {
    if (blame && attempts >= blame.maxAttempts && now - queuedAt >= blame.minAgeMs) {
      const message = `The process died or hung while handling it, on attempt ${attempts}.`;
      failItem(scope, { seq, lane, bytes }, now, 'retry-limit-exceeded', message);
      swept.failed.push(rowAt(scope, seq));
    } else {
      if (blame) db.run('UPDATE items SET crashes = crashes + 1 WHERE seq = ?', seq);
      freeLane(scope, lane, 'ready');
      swept.recovered += 1;
    }
  }
  return swept;
}
