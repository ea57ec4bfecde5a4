/** The exchange: writes the workers' results, and claims the next rows. */
import { unescapeText } from '../../core/json.ts';
import type { Claim, ClaimRequest, ExchangeResult, RequestOf } from '../../core/queue.ts';
import { fromColumn, fromLaneColumn } from '../columns.ts';
import { applyClockSteps, steppedMs } from './clock-steps.ts';
import { advanceTrial, isIsolating, SUSPECT_CRASHES } from './crash-isolation.ts';
import type { Lane, LaneHeap, LaneHeaps } from './lanes.ts';
import type { QueueScope } from './queue-scope.ts';
import { applyWrite } from './settle.ts';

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
  id: string,
  payload: string,
  progress: string | null,
  laneState: string | null,
  receivedAt: number,
  queuedAt: number,
  attempts: number,
  excused: number,
  lastError: string | null,
];

const BYTES = `
  octet_length(payload) + coalesce(octet_length(progress), 0) + coalesce(octet_length(s.state), 0)`;

/** SQL that reads the column as NULL if it is longer than `?2` bytes. */
function upToLimit(column: string): string {
  return `iif(octet_length(${column}) <= ?2, ${column}, NULL)`;
}

const READ_HEAD = `
  SELECT ${BYTES}, coalesce(crashes, 0), id, ${['payload', 'progress', 's.state'].map(upToLimit).join()},
    received_at, queued_at + ${steppedMs('i')}, coalesce(attempts, 0), coalesce(excused, 0), last_error
  FROM hawser_items i LEFT JOIN hawser_heads USING (queue, seq) LEFT JOIN hawser_lane_states s USING (queue, lane)
  WHERE seq = +?1`;

const HELD_BYTES = `
  SELECT total(bytes) FROM hawser_heads INDEXED BY hawser_heads_large CROSS JOIN hawser_items USING (queue, seq) CROSS JOIN hawser_queues USING (queue)
  WHERE bytes IS NOT NULL AND instr(token, ?) = 1 AND direction = +? AND control = +?`;

/** The first item of each lane by id, sorted by id. An item that has been attempted stays first. */
const FIRST_BY_ID = `
  SELECT lane, seq FROM (
    SELECT lane, seq, i.id,
      row_number() OVER (PARTITION BY lane ORDER BY coalesce(attempts, 0) = 0, i.id) AS place
    FROM json_each(?) CROSS JOIN hawser_items i ON i.seq = value LEFT JOIN hawser_heads USING (queue, seq))
  WHERE place = 1 ORDER BY id`;

/** The caller must take each lane out of the heap, by changing its state, before asking for the next. */
function* byAdmission(_: QueueScope, heap: LaneHeap): Generator<Lane> {
  for (let lane; (lane = heap.first);) yield lane;
}

/** This order has no index, so each claim reads the items of every lane that is ready. */
function* byId(scope: QueueScope, heap: LaneHeap): Generator<Lane> {
  const seqs = JSON.stringify(heap.all().flatMap((lane) => lane.seqs()));
  for (const [column, seq] of scope.db.all<[string, number]>(FIRST_BY_ID, seqs)) {
    const lane = scope.lanes().byColumn.get(column)!;
    scope.lanes().promote(lane, seq);
    yield lane;
  }
}

/** How much one request may still claim, of either ordinary rows or control rows. */
interface Quota {
  heaps: LaneHeaps;
  remaining: number;
  /** The total size of the large claims that this process holds. It is read on first use. */
  heldBytes?: number;
  /** A large row did not fit, so no later large row may overtake it. */
  isFull?: boolean;
}

function claimLanes(scope: QueueScope, request: ClaimRequest, now: number): Claim[] {
  const { db, tokens, direction } = scope;
  const { limit, controlLimit = 0, leaseMs, orderBy, maxBytes = Infinity } = request;
  const inOrder = orderBy === 'id' ? byId : byAdmission;
  const lanes = scope.lanes();
  const ordinary: Quota = { heaps: lanes.ordinary, remaining: limit };
  const controls: Quota = { heaps: lanes.controls, remaining: controlLimit };
  const claims: Claim[] = [];

  const peek = (lane: Lane): Head => db.get<Head>(READ_HEAD, lane.head, LARGE_BYTES)!;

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
    const [, , id, payload, progress, laneState, receivedAt, queuedAt, attempts, excused, error] =
      head;
    const token = tokens.next();
    lanes.claim(lane, { state, token, now, dueAt: now + leaseMs, bytes });
    quota.remaining -= 1;
    claims.push({
      token,
      id: unescapeText(id),
      lane: fromLaneColumn(lane.column),
      payload,
      progress: progress ?? undefined,
      laneState: laneState ?? undefined,
      receivedAt,
      queuedAt,
      order: lane.head,
      attempts: attempts + 1,
      countedAttempts: attempts + 1 - excused,
      lastError: fromColumn(error),
      control: lane.control,
    });
    return token;
  }

  function startNextTrial(): void {
    const one = ordinary.remaining > 0 ? ordinary.heaps.suspects.first : undefined;
    const other = controls.remaining > 0 ? controls.heaps.suspects.first : undefined;
    const suspect = other && other.trialOrder < (one?.trialOrder ?? Infinity) ? other : one;
    if (direction === 'out' || !(suspect ?? scope.cache.trial)) return;
    advanceTrial(scope, now, suspect, (lane) => take(lane, peek(lane), 'on trial'));
  }

  /** Control rows are claimed even during an isolated trial, since one may end the suspect's turn. */
  function mayClaim(quota: Quota): boolean {
    return quota.remaining > 0 && (quota === controls || !isIsolating(scope));
  }

  function fill(quota: Quota): void {
    for (let lane; mayClaim(quota) && (lane = quota.heaps.deferred.first);) {
      if (!take(lane, peek(lane), 'claimed')) break;
    }
    if (!mayClaim(quota)) return;
    for (const lane of inOrder(scope, quota.heaps.ready)) {
      const head = peek(lane);
      // A released lane is ready, so one whose head is a suspect is marked as such again here.
      if (head[1] >= SUSPECT_CRASHES) {
        lanes.free(lane, 'suspect');
        startNextTrial();
      } else if (!take(lane, head, 'claimed')) lanes.defer(lane);
      if (!mayClaim(quota)) return;
    }
  }

  for (let lane; (lane = lanes.waiting.first) && lane.dueAt <= now;) lanes.free(lane, 'ready');
  startNextTrial();
  fill(ordinary);
  fill(controls);
  return claims;
}

function nextDueAt(scope: QueueScope, now: number): number | undefined {
  const { waiting, ordinary, controls } = scope.lanes();
  const dueAt = waiting.first?.dueAt;
  const isHeldBack =
    isIsolating(scope) ||
    [ordinary, controls].some(({ suspects, deferred }) => suspects.first ?? deferred.first);
  if (!isHeldBack) return dueAt;
  const trialEnd = scope.cache.trial?.until ?? now;
  return Math.min(dueAt ?? Infinity, now + POLL_MS, trialEnd > now ? trialEnd : Infinity);
}

export function exchange(
  scope: QueueScope,
  { now, steps, writes, claim }: RequestOf<'exchange'>,
): ExchangeResult {
  applyClockSteps(scope, steps);
  return {
    written: writes.map((write) => applyWrite(scope, write, now)),
    claims: claim ? claimLanes(scope, claim, now) : [],
    nextDueAt: nextDueAt(scope, now),
    counts: { ...scope.counts },
  };
}
