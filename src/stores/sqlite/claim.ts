/** How claims begin. */
import { unescapeText } from '../../core/json.ts';
import type { Claim, ClaimRequest, Exchanged, RequestOf } from '../../core/queue.ts';
import { applySteps, steppedMs } from './clock-steps.ts';
import type { Lane } from './lane.ts';
import type { Line, Lines } from './lanes.ts';
import { fromLaneColumn, type QueueScope } from './queue-scope.ts';
import { applyWrite } from './settle.ts';
import { advanceTrial, isIsolating, SUSPECT_CRASHES } from './trials.ts';

export { sweep } from './sweep.ts';

/** Smaller claims are bounded by their number alone, so that they cost no accounting. */
const LARGE_BYTES = 64 * 1024;
/** A trial or a large claim may be another account's, whose end wakes nobody here. */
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

/** A text that is longer than `?2` is not read. */
function upToLimit(column: string): string {
  return `iif(octet_length(${column}) <= ?2, ${column}, NULL)`;
}

const READ_HEAD = `
  SELECT ${BYTES}, coalesce(crashes, 0), id, ${['payload', 'progress', 's.state'].map(upToLimit).join()},
    received_at, queued_at + ${steppedMs('i')}, coalesce(attempts, 0), coalesce(excused, 0), last_error
  FROM items i LEFT JOIN heads USING (queue, seq) LEFT JOIN lane_states s USING (queue, lane)
  WHERE seq = +?1`;

const HELD_BYTES = `
  SELECT total(bytes) FROM heads INDEXED BY heads_large CROSS JOIN items USING (queue, seq) CROSS JOIN queues USING (queue)
  WHERE bytes IS NOT NULL AND instr(token, ?) = 1 AND direction = +? AND control = +?`;

/** The first item of each lane by id, in that order. A begun item keeps its place. */
const FIRST_BY_ID = `
  SELECT lane, seq FROM (
    SELECT lane, seq, i.id,
      row_number() OVER (PARTITION BY lane ORDER BY coalesce(attempts, 0) = 0, i.id) AS place
    FROM json_each(?) CROSS JOIN items i ON i.seq = value LEFT JOIN heads USING (queue, seq))
  WHERE place = 1 ORDER BY id`;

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

/** What is left for the ordinary rows, or the control rows, of one request. */
interface Room {
  lines: Lines;
  claims: number;
  /** The bytes of large claims that the process holds, once they have been asked for. */
  heldBytes?: number;
  /** A large row did not fit, so no later one may pass it. */
  isFull?: boolean;
}

function claimLanes(scope: QueueScope, request: ClaimRequest, now: number): Claim[] {
  const { db, tokens, direction } = scope;
  const { limit, controlLimit = 0, leaseMs, orderBy, maxBytes = Infinity } = request;
  const inOrder = orderBy === 'id' ? byId : byAdmission;
  const lanes = scope.lanes();
  const ordinary: Room = { lines: lanes.ordinary, claims: limit };
  const controls: Room = { lines: lanes.controls, claims: controlLimit };
  const claims: Claim[] = [];

  const peek = (lane: Lane): Head => db.get<Head>(READ_HEAD, lane.head, LARGE_BYTES)!;

  function reserve(room: Room, { control }: Lane, bytes: number): boolean {
    room.heldBytes ??= db.value<number>(HELD_BYTES, tokens.owner, direction, control ? 1 : 0)!;
    room.isFull ||= room.heldBytes > 0 && room.heldBytes + bytes > maxBytes;
    if (!room.isFull) room.heldBytes += bytes;
    return !room.isFull;
  }

  /** Returns the token, or nothing if the head is large and does not fit. */
  function take(lane: Lane, peeked: Head, state: 'claimed' | 'on trial'): string | undefined {
    const room = lane.control ? controls : ordinary;
    const bytes = peeked[0] > LARGE_BYTES ? peeked[0] : null;
    if (bytes && !reserve(room, lane, bytes)) return undefined;
    const head = bytes ? db.get<Head>(READ_HEAD, lane.head, bytes)! : peeked;
    const [, , id, payload, progress, laneState, receivedAt, queuedAt, attempts, excused, error] =
      head;
    const token = tokens.next();
    lanes.claim(lane, { state, token, now, dueAt: now + leaseMs, bytes });
    room.claims -= 1;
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
      lastError: error === null ? undefined : unescapeText(error),
      control: lane.control,
    });
    return token;
  }

  function trySuspect(): void {
    const one = ordinary.claims > 0 ? ordinary.lines.suspects.first : undefined;
    const other = controls.claims > 0 ? controls.lines.suspects.first : undefined;
    const suspect = other && other.trialOrder < (one?.trialOrder ?? Infinity) ? other : one;
    if (direction === 'out' || !(suspect ?? scope.memory.trial)) return;
    advanceTrial(scope, now, suspect, (lane) => take(lane, peek(lane), 'on trial'));
  }

  /** Control rows pass a trial, since one of them may be what ends it. */
  function hasRoom(room: Room): boolean {
    return room.claims > 0 && (room === controls || !isIsolating(scope));
  }

  function fill(room: Room): void {
    for (let lane; hasRoom(room) && (lane = room.lines.deferred.first);) {
      if (!take(lane, peek(lane), 'claimed')) break;
    }
    if (!hasRoom(room)) return;
    for (const lane of inOrder(scope, room.lines.ready)) {
      const head = peek(lane);
      // A suspect that was released is set apart again.
      if (head[1] >= SUSPECT_CRASHES) {
        lanes.free(lane, 'suspect');
        trySuspect();
      } else if (!take(lane, head, 'claimed')) lanes.defer(lane);
      if (!hasRoom(room)) return;
    }
  }

  for (let lane; (lane = lanes.waiting.first) && lane.dueAt <= now;) lanes.free(lane, 'ready');
  trySuspect();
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
  const trialEnd = scope.memory.trial?.until ?? now;
  return Math.min(dueAt ?? Infinity, now + POLL_MS, trialEnd > now ? trialEnd : Infinity);
}

export function exchange(
  scope: QueueScope,
  { now, steps, writes, claim }: RequestOf<'exchange'>,
): Exchanged {
  applySteps(scope, steps);
  return {
    written: writes.map((write) => applyWrite(scope, write, now)),
    claims: claim ? claimLanes(scope, claim, now) : [],
    nextDueAt: nextDueAt(scope, now),
    counts: { ...scope.counts },
  };
}
