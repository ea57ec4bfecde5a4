/** How claims begin, are kept alive, and are taken back from an owner that is gone. */
import { unescapeText } from '../../core/json.ts';
import type { Claim, ClaimRequest, Exchanged, RequestOf, Swept } from '../../core/store.ts';
import { rowAt } from './inspect.ts';
import type { Lane } from './lane.ts';
import type { Line } from './lanes.ts';
import { fromLaneColumn, type QueueScope } from './queue-scope.ts';
import { applyWrite, failHead } from './settle.ts';

/** An item that was running in this many crashes may be their cause. */
const SUSPECT_CRASHES = 2;
/** The suspect on trial may be another account's, whose end wakes nobody here. */
const SUSPECT_POLL_MS = 100;

type Head = [
  id: string,
  payload: string,
  progress: string | null,
  laneState: string | null,
  receivedAt: number,
  queuedAt: number,
  attempts: number,
  lastError: string | null,
  crashes: number,
];

const READ_HEAD = `
  SELECT id, payload, progress, s.state, received_at, queued_at,
    coalesce(attempts, 0), last_error, coalesce(crashes, 0)
  FROM items LEFT JOIN heads USING (queue, seq) LEFT JOIN lane_states s USING (queue, lane)
  WHERE seq = +?`;

/** The first item of each lane by id, in that order. A begun item keeps its place. */
const FIRST_BY_ID = `
  SELECT lane, seq FROM (
    SELECT lane, seq, i.id,
      row_number() OVER (PARTITION BY lane ORDER BY coalesce(attempts, 0) = 0, i.id) AS place
    FROM json_each(?) CROSS JOIN items i ON i.seq = value LEFT JOIN heads USING (queue, seq))
  WHERE place = 1 ORDER BY id`;

/** A dead owner's does not count: its account may no longer be configured, and never be swept. */
const TRIAL = `SELECT 1 FROM heads WHERE state = 'on trial' AND instr(token, ?) = 1`;

const COUNT_CRASH = 'UPDATE heads SET crashes = crashes + 1 WHERE queue = ? AND seq = ?';

function isSuspect(lane: Lane, crashes: number): boolean {
  return crashes >= SUSPECT_CRASHES && !lane.control;
}

/** Each lane must have left the line before the next is asked for. */
function* byAdmission(_: QueueScope, line: Line): Generator<Lane> {
  for (let lane; (lane = line.first);) yield lane;
}

/** This order has no index, so each claim reads the items of every lane that is ready. */
function* byId(scope: QueueScope, line: Line): Generator<Lane> {
  const seqs = JSON.stringify(line.all().flatMap((lane) => lane.seqs()));
  for (const [column, seq] of scope.db.all<[string, number]>(FIRST_BY_ID, seqs)) {
    const lane = scope.lanes().get(column)!;
    scope.lanes().promote(lane, seq);
    yield lane;
  }
}

function claimLanes(scope: QueueScope, request: ClaimRequest, now: number): Claim[] {
  const { db } = scope;
  const { limit, controlLimit = 0, leaseMs, orderBy } = request;
  const inOrder = orderBy === 'id' ? byId : byAdmission;
  const lanes = scope.lanes();
  const claims: Claim[] = [];

  function take(lane: Lane, head: Head, state: 'claimed' | 'on trial'): void {
    const [id, payload, progress, laneState, receivedAt, queuedAt, attempts, lastError] = head;
    const token = scope.tokens.next();
    lanes.claim(lane, state, token, now, leaseMs);
    claims.push({
      token,
      id: unescapeText(id),
      lane: fromLaneColumn(lane.column),
      payload,
      progress: progress ?? undefined,
      laneState: laneState ?? undefined,
      receivedAt,
      queuedAt,
      attempts: attempts + 1,
      lastError: lastError === null ? undefined : unescapeText(lastError),
      control: lane.control,
    });
  }

  function trySuspect(): void {
    const lane = lanes.suspects.first;
    if (!lane || db.get(TRIAL, scope.tokens.owner)) return;
    take(lane, db.get<Head>(READ_HEAD, lane.head)!, 'on trial');
  }

  /** Takes from a line until there are `most` claims. A suspect that was released is set apart again. */
  function fill(line: Line, most: number): void {
    if (claims.length >= most) return;
    for (const lane of inOrder(scope, line)) {
      const head = db.get<Head>(READ_HEAD, lane.head)!;
      if (isSuspect(lane, head[8])) {
        lanes.free(lane, 'suspect');
        trySuspect();
      } else take(lane, head, 'claimed');
      if (claims.length >= most) return;
    }
  }

  for (let lane; (lane = lanes.waiting.first) && lane.dueAt <= now;) lanes.free(lane, 'ready');
  if (limit > 0) trySuspect();
  fill(lanes.ready, limit);
  fill(lanes.controls, claims.length + controlLimit);
  return claims;
}

function nextDueAt(scope: QueueScope, now: number): number | undefined {
  const { waiting, suspects } = scope.lanes();
  const dueAt = waiting.first?.dueAt;
  return suspects.first ? Math.min(dueAt ?? Infinity, now + SUSPECT_POLL_MS) : dueAt;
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
  const { db, queue } = scope;
  const { owner } = scope.tokens;
  const lanes = scope.lanes();
  const swept: Swept = { lost: [], recovered: 0, failed: [] };

  for (const token of tokens) {
    const lane = lanes.claimed.get(token);
    if (lane) lanes.renew(lane, now + leaseMs);
    else swept.lost.push(token);
  }

  for (const [token, lane] of lanes.claimed) {
    if (token.startsWith(owner) && lane.dueAt > now) continue;
    const seq = lane.head;
    const [attempts, crashes, queuedAt] = db.get<[number, number, number]>(
      'SELECT attempts, crashes, queued_at FROM items JOIN heads USING (queue, seq) WHERE seq = +?',
      seq,
    )!;
    if (blame && attempts >= blame.maxAttempts && now - queuedAt >= blame.minAgeMs) {
      const message = `The process died or hung while handling it, on attempt ${attempts}.`;
      failHead(scope, lane, now, { reason: 'retry-limit-exceeded', message });
      swept.failed.push(rowAt(scope, { table: 'failures', seq }));
    } else {
      if (blame) db.run(COUNT_CRASH, queue, seq);
      lanes.free(lane, blame && isSuspect(lane, crashes + 1) ? 'suspect' : 'ready');
      swept.recovered += 1;
    }
  }
  return swept;
}
