/** The exchange: writes the workers' results, and claims the next rows. */
import { unescapeText } from '../../core/json.ts';
import type { Claim, ClaimRequest, ExchangeResult, RequestOf } from '../../core/queue.ts';
import { fromColumn, fromLaneColumn } from '../columns.ts';
import { applyClockSteps, steppedMs } from './clock-steps.ts';
import { advanceTrial, isIsolating, SUSPECT_CRASHES } from './crash-isolation.ts';
import type { Lane } from './lane.ts';
import type { LaneHeap, LaneHeaps } from './lane-heaps.ts';
import { countsOf, type QueueScope } from './queue-scope.ts';
import { fireTimers, nextTimerAt } from './schedule.ts';
import { applyWrite } from './settle.ts';
import { hasTimers, timersOfLane } from './timers.ts';

/** Only claims above this size count towards `maxBytes`, so that small ones need no accounting. */
const LARGE_BYTES = 64 * 1024;
/**
 * How often a lane that a trial or a large claim holds back is checked again. That trial or claim
 * may be another account's, and then its end does not wake this queue.
 */
const POLL_MS = 100;

type Head = [
  bytes: number,
  crashes: number,
  low: number,
  payloadBytes: number,
  id: string,
  payload: string,
  progress: string | null,
  laneState: string | null,
  receivedAt: number,
  queuedAt: number,
  attempts: number,
  excused: number,
  lastError: string | null,
  reason: string | null,
];

const BYTES = `
  octet_length(payload) + coalesce(octet_length(progress), 0) + coalesce(octet_length(s.state), 0)`;

/** SQL that reads the column as NULL if it is longer than `?2` bytes. */
function upToLimit(column: string): string {
  return `iif(octet_length(${column}) <= ?2, ${column}, NULL)`;
}

const READ_HEAD = `
  SELECT ${BYTES}, coalesce(crashes, 0), low, octet_length(payload),
    id, ${['payload', 'progress', 's.state'].map(upToLimit).join()},
    received_at, queued_at + ${steppedMs('i')}, coalesce(attempts, 0), coalesce(excused, 0),
    last_error, reason
  FROM hawser_items i LEFT JOIN hawser_heads USING (queue, seq) LEFT JOIN hawser_lane_states s USING (queue, lane)
  WHERE seq = +?1`;

const HELD_BYTES = `
  SELECT total(bytes) FROM hawser_heads INDEXED BY hawser_heads_large CROSS JOIN hawser_items USING (queue, seq) CROSS JOIN hawser_queues USING (queue)
  WHERE bytes IS NOT NULL AND instr(token, ?) = 1 AND direction = +? AND control = +?`;

/** The first item of each lane by id, sorted by id. An item that was put first, or attempted, stays first. */
const FIRST_BY_ID = `
  SELECT lane, seq FROM (
    SELECT lane, seq, i.id,
      row_number() OVER (PARTITION BY lane ORDER BY is_next IS NOT 1, coalesce(attempts, 0) = 0, i.id) AS position
    FROM json_each(?) CROSS JOIN hawser_items i ON i.seq = value LEFT JOIN hawser_heads USING (queue, seq))
  WHERE position = 1 ORDER BY id`;

/** The caller must take each lane out of the heap, by changing its state, before asking for the next. */
function* byAdmission(_: QueueScope, heap: LaneHeap): Generator<Lane> {
  for (let lane; (lane = heap.first);) yield lane;
}

/** This order has no index, so each claim reads the items of every lane that is ready. */
function* byId(scope: QueueScope, heap: LaneHeap): Generator<Lane> {
  const seqs = JSON.stringify(heap.list().flatMap((lane) => lane.seqs()));
  for (const [column, seq] of scope.db.all<[string, number]>(FIRST_BY_ID, seqs)) {
    const lane = scope.lanes().byColumn.get(column)!;
    scope.lanes().promote(lane, seq);
    yield lane;
  }
}

/** How much one request may still claim: of all lanes, of low lanes among them, or of control rows. */
interface Quota {
  heaps: LaneHeaps;
  remaining: number;
  /** The total size of the large claims that this process holds. It is read on first use. */
  heldBytes?: number;
  /** A large row did not fit, so no later large row may overtake it. */
  isFull?: boolean;
}

interface Claimed {
  claims: Claim[];
  /** Another low lane could have been claimed. */
  hasLowRoom: boolean;
}

function toClaim(scope: QueueScope, lane: Lane, head: Head, token: string): Claim {
  const [, , , , id, payload, progress, laneState, receivedAt, queuedAt, ...history] = head;
  const [earlier, excused, lastError, reason] = history;
  const attempts = reason === null ? earlier + 1 : earlier;
  const claim: Claim = {
    token,
    id: unescapeText(id),
    lane: fromLaneColumn(lane.column),
    payload,
    progress: progress ?? undefined,
    laneState: laneState ?? undefined,
    receivedAt,
    queuedAt,
    order: lane.head,
    attempts,
    countedAttempts: attempts - excused,
    lastError: fromColumn(lastError),
    control: lane.control,
  };
  if (lane.isLow) claim.low = true;
  if (reason !== null) claim.reason = reason;
  return hasTimers(scope) ? Object.assign(claim, timersOfLane(scope, lane.column)) : claim;
}

function claimLanes(scope: QueueScope, request: ClaimRequest, now: number): Claimed {
  const { db, tokens, direction } = scope;
  const { limit, lowLimit = limit, lowFirst = 0, controlLimit = 0 } = request;
  const { leaseMs, orderBy, maxBytes = Infinity } = request;
  const inOrder = orderBy === 'id' ? byId : byAdmission;
  const lanes = scope.lanes();
  const ordinary: Quota = { heaps: lanes.ordinary, remaining: limit };
  const low: Quota = { heaps: lanes.low, remaining: lowLimit };
  const controls: Quota = { heaps: lanes.controls, remaining: controlLimit };
  const claims: Claim[] = [];

  const peek = (lane: Lane): Head => db.get<Head>(READ_HEAD, lane.head, LARGE_BYTES)!;

  function roomIn(quota: Quota): number {
    return quota === low ? Math.min(low.remaining, ordinary.remaining) : quota.remaining;
  }

  function reserve(quota: Quota, { control }: Lane, bytes: number): boolean {
    quota.heldBytes ??= db.value<number>(HELD_BYTES, tokens.owner, direction, control ? 1 : 0)!;
    quota.isFull ||= quota.heldBytes > 0 && quota.heldBytes + bytes > maxBytes;
    if (!quota.isFull) quota.heldBytes += bytes;
    return !quota.isFull;
  }

  /** Returns the token, or nothing if the head is large and does not fit. */
  function take(lane: Lane, peeked: Head, state: 'claimed' | 'on trial'): string | undefined {
    const quota = lane.control ? controls : ordinary;
    const bytes = peeked[0] > LARGE_BYTES ? peeked[0] : null;
    if (bytes && !reserve(quota, lane, bytes)) return undefined;
    const head = bytes ? db.get<Head>(READ_HEAD, lane.head, bytes)! : peeked;
    const token = tokens.next();
    lanes.claim(lane, { state, token, now, dueAt: now + leaseMs, bytes });
    lane.facts = [lane.column, head[2], head[3]];
    quota.remaining -= 1;
    if (lane.isLow) low.remaining -= 1;
    claims.push(toClaim(scope, lane, head, token));
    return token;
  }

  function startNextTrial(): void {
    let suspect: Lane | undefined;
    for (const quota of [ordinary, low, controls]) {
      const first = roomIn(quota) > 0 ? quota.heaps.suspects.first : undefined;
      if (first && first.trialOrder < (suspect?.trialOrder ?? Infinity)) suspect = first;
    }
    if (direction === 'out' || !(suspect ?? scope.cache.trial)) return;
    advanceTrial(scope, now, suspect, (lane) => take(lane, peek(lane), 'on trial'));
  }

  /** Control rows are claimed even during an isolated trial, since one may end the suspect's turn. */
  function mayClaim(quota: Quota): boolean {
    return roomIn(quota) > 0 && (quota === controls || !isIsolating(scope));
  }

  function fill(quota: Quota, most = Infinity): void {
    const end = claims.length + most;
    const wantsMore = (): boolean => claims.length < end && mayClaim(quota);
    for (let lane; wantsMore() && (lane = quota.heaps.deferred.first);) {
      if (!take(lane, peek(lane), 'claimed')) break;
    }
    if (!wantsMore() || !quota.heaps.ready.first) return;
    for (const lane of inOrder(scope, quota.heaps.ready)) {
      const head = peek(lane);
      // A released lane is ready, so one whose head is a suspect is marked as such again here.
      if (head[1] >= SUSPECT_CRASHES) {
        lanes.free(lane, 'suspect');
        startNextTrial();
      } else if (!take(lane, head, 'claimed')) lanes.defer(lane);
      if (!wantsMore()) return;
    }
  }

  for (let lane; (lane = lanes.waiting.first) && lane.dueAt <= now;) lanes.free(lane, 'ready');
  startNextTrial();
  if (mayClaim(low)) fireTimers(scope, now, roomIn(low));
  fill(low, lowFirst);
  fill(ordinary);
  fill(low);
  fill(controls);
  return { claims, hasLowRoom: mayClaim(low) };
}

/** When a lane that a trial or a large claim holds back should be checked again. */
function nextCheckAt(scope: QueueScope, now: number): number {
  const { ordinary, low, controls } = scope.lanes();
  const isHeldBack =
    isIsolating(scope) ||
    [ordinary, low, controls].some(({ suspects, deferred }) => suspects.first ?? deferred.first);
  if (!isHeldBack) return Infinity;
  const trialEnd = scope.cache.trial?.until ?? now;
  return Math.min(now + POLL_MS, trialEnd > now ? trialEnd : Infinity);
}

function nextDueAt(scope: QueueScope, now: number, hasLowRoom: boolean): number | undefined {
  const dueAt = Math.min(
    scope.lanes().waiting.first?.dueAt ?? Infinity,
    nextCheckAt(scope, now),
    hasLowRoom ? nextTimerAt(scope) : Infinity,
  );
  return dueAt < Infinity ? dueAt : undefined;
}

export function exchange(
  scope: QueueScope,
  { now, steps, writes, claim }: RequestOf<'exchange'>,
): ExchangeResult {
  applyClockSteps(scope, steps);
  let sqlErrors: ExchangeResult['sqlErrors'];
  const written = writes.map((write, index) => {
    const outcome = applyWrite(scope, write, now);
    if (typeof outcome === 'object') (sqlErrors ??= {})[index] = outcome;
    return outcome === true;
  });
  const { claims = [], hasLowRoom = false } = claim ? claimLanes(scope, claim, now) : {};
  return {
    written,
    ...(sqlErrors && { sqlErrors }),
    claims,
    nextDueAt: nextDueAt(scope, now, hasLowRoom),
    counts: countsOf(scope),
  };
}
