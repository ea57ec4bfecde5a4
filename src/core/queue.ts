/**
 * The queue port. A store treats an inbox and an outbox alike: each is a queue of rows grouped in
 * lanes, and only a lane's oldest row, its head, can be claimed.
 *
 * Every call is atomic, and durable once it resolves. Arguments and results are plain data, and
 * times are epoch milliseconds. Ids, lanes and error texts may hold any string. `payload`,
 * `progress` and `laneState` are JSON text.
 */
import type { Effects, Erasure, StoredTimer, TimerChange, TimerKind } from './effects.ts';
import type { AccountAddress, NewRow, QueueAddress } from './new-row.ts';
import type { Fault } from './reports.ts';

export type { AccountAddress, NewRow, QueueAddress };

/** The wall clock jumped by `ms`, between `from` and `to`. Both are times on the corrected clock. */
export interface ClockStep {
  ms: number;
  from: number;
  to: number;
}

/** The time at which a write is made. */
export interface Timed {
  now: number;
  /**
   * Clock steps since the last call. The store first shifts the queue's waits, leases and ages by
   * each, so that they keep their length. A clock step that it has already applied is ignored.
   */
  steps?: ClockStep[];
}

export type RowState = 'pending' | 'claimed' | 'completed' | 'failed';

export interface Row {
  id: string;
  lane?: string;
  state: RowState;
  /** Erased at completion. */
  payload?: string;
  /** What the last claim's worker saved, such as receipts. It is kept after completion. */
  progress?: string;
  receivedAt: number;
  attempts: number;
  lastAttemptAt?: number;
  lastError?: string;
  /** When a row that is backing off may be claimed again. */
  dueAt?: number;
  /** Why a row failed; on a completed row, `discarded`. */
  reason?: string;
  settledAt?: number;
}

export interface Claim {
  /** Every write to the row must show this token. It is valid until the claim is settled or recovered. */
  token: string;
  id: string;
  lane: string | undefined;
  payload: string;
  progress: string | undefined;
  laneState: string | undefined;
  receivedAt: number;
  /** When the row last joined its lane: at admission, or at an operator's retry. */
  queuedAt: number;
  /** The row's position in the order of admission, which no clock affects. */
  order: number;
  /** The number of attempts, including this one. */
  attempts: number;
  /** The attempts that count towards the retry limit. Some crashes do not: see `SweepRequest`. */
  countedAttempts: number;
  lastError: string | undefined;
  control: boolean;
  /** It was claimed as the head of a low lane. */
  low?: boolean;
  /** A sweep has given up on the row. Its worker must fail it for this reason, with `lastError`. */
  reason?: string;
  /** How many timers the lane has, of each kind. Absent if it has none. */
  timers?: number;
  questions?: number;
  /**
   * The tags of the lane's questions with spaces between them, which spares most messages a query.
   * Absent if it has none, or more than `MAX_TIMERS_FOR_TAGS` timers and questions.
   */
  tags?: string;
}

/** A row, a cursor move, or both together. */
export interface Entry {
  row?: NewRow;
  cursor?: { key: string; value: string | null };
}

/** A duplicate id returns its existing row. After one `full`, no later entry is written. */
export type EntryResult = 'accepted' | 'full' | Row;

/** Limits on an account's unfinished rows, inbox and outbox together. */
export interface BacklogLimits {
  maxEvents: number;
  maxBytes: number;
}

/**
 * What to do with a claimed row.
 * - `hold` saves progress and effects, and keeps the claim.
 * - `complete` leaves a tombstone, so that the id stays known. `pauseUntil` pauses the lane.
 * - `release` returns the row to the head of its lane. With `refund`, the attempt is not counted.
 * - `fail` sets the row aside, and with it the unfinished rows named in `also`.
 *
 * `next` is a new row that takes the settled row's place at the head of its lane.
 */
export type Settlement = { progress?: string; effects?: Effects } & (
  | {
      kind: 'hold';
      /**
       * True marks the claim as idle, so that a crash does not count against its row. False removes
       * the mark. A new claim is unmarked.
       */
      waiting?: boolean;
    }
  | { kind: 'complete'; pauseUntil?: number; next?: NextRow }
  | { kind: 'release'; dueAt?: number; error?: string; refund?: boolean }
  | { kind: 'fail'; reason: string; message: string; also?: string[]; next?: NextRow }
);

export type NextRow = Pick<NewRow, 'id' | 'payload' | 'low'>;

export interface Write {
  token: string;
  settlement: Settlement;
}

export interface ClaimRequest {
  limit: number;
  controlLimit?: number;
  /**
   * How many of the `limit` may be low lanes. Default: all. Timers that are due fire only to fill
   * what the ready low lanes leave of this, so that many due at once do not flood the queue.
   */
  lowLimit?: number;
  /** How many low lanes are claimed ahead of the others. Default: none. */
  lowFirst?: number;
  leaseMs: number;
  orderBy?: 'received' | 'id';
  /**
   * Limits the total size of the large claims that this process holds, across all accounts. A claim
   * is large if its payload, progress and lane state together exceed 64 KiB. Inbox, control and
   * outbox rows each have their own budget. Large rows wait in order until they fit, or until no
   * large claim is held. Small rows are not held up. Default: no limit.
   */
  maxBytes?: number;
}

export interface ExchangeResult {
  /** For each write, whether it was applied. It is not after a lost claim, a conflict or a failed statement. */
  written: boolean[];
  /** By the index of its write, why a statement in `sql` failed. The code is `sql_failed`. */
  sqlErrors?: Record<number, Fault>;
  claims: Claim[];
  /** The earliest time at which a waiting lane can be claimed, or a timer if there was room for more low lanes. */
  nextDueAt: number | undefined;
  counts: Counts;
}

export interface SweepRequest extends Timed {
  /** The claims to keep. They are renewed before anything is recovered. */
  tokens: string[];
  leaseMs: number;
  /**
   * Treats each recovered row as a possible cause of the crash, unless its claim was marked
   * `waiting`. The attempt counts only if no other inbox row was running in the same process, and
   * the row fails once it reaches both limits. After two crashes a row is a suspect. Suspects are
   * started one after another, to find the one that crashes.
   *
   * With `byWorker`, a row that would fail stays at the head of its lane instead, ready and no
   * longer a suspect. Its later claims carry the `reason`, and add nothing to its attempts.
   */
  blame?: { maxAttempts: number; minAgeMs: number; byWorker?: boolean };
  /**
   * On a shared store, the ids of the rows that were running while this process stalled for longer
   * than its lease. After two such stalls, a row fails when it next loses a claim while running
   * alone.
   */
  stalled?: string[];
}

export interface SweepResult {
  /** Tokens that are no longer valid. */
  lost: string[];
  /** How many claims of a dead owner, or with an expired lease, went back to pending. */
  recovered: number;
  failed: Row[];
  counts: Counts;
}

export interface Retention {
  completedTtlMs: number;
  failedTtlMs: number;
  completedMaxEntries: number;
  failedMaxEntries: number;
}

export interface PruneResult {
  completed: number;
  failed: number;
  /** The batch was full, so call again. */
  more: boolean;
}

export interface Counts {
  /** Pending and claimed rows. */
  backlog: number;
  backlogBytes: number;
  completed: number;
  failed: number;
  /** Stored timers of each kind. Absent if there are none. */
  timers?: number;
  questions?: number;
}

/** Picks the failed rows that match every field given. */
export interface FailureFilter {
  lanes?: string[] | undefined;
  reason?: string | undefined;
  /** Text to find in the id, lane, reason, error or payload, whatever the case of its ASCII letters. */
  search?: string | undefined;
}

/**
 * Picks the lanes that are stuck: the head has failed an attempt, is a suspect, was queued at least
 * `forMs` away from `now`, or is not due until at least `forMs` after `now`.
 */
export interface BlockedFilter {
  now: number;
  forMs: number;
}

export interface RowQuery {
  state: 'unfinished' | 'failed';
  lane?: string;
  /** Rows come oldest first. This skips to those after the row with this id. */
  after?: string;
  limit: number;
  /** Once the rows' payloads and progress exceed this many bytes, the rest omit both. Default: no limit. */
  maxBytes?: number;
  /** Of failed rows, only those that match. */
  matching?: FailureFilter;
  /** Lists failed rows by the time of their failure, latest first, and without their payloads. */
  latest?: boolean;
}

export interface TimerQuery {
  kind: TimerKind;
  /** Without one, the timers of every lane that have yet to fire. */
  lane?: string;
  /** With `lane`: only the timers with one of these names, or with this tag. */
  names?: string[];
  tag?: string;
  /** Those due soonest come first, and those with no `dueAt` last. */
  limit: number;
  withPayload?: boolean;
}

/** A lane with unfinished rows. */
export interface Lane {
  /** A lane is `waiting` until its head's `dueAt`, and `suspect` until its head is next to be tried. */
  state: 'ready' | 'waiting' | 'claimed' | 'suspect';
  /** The row that is claimed or is next, without its payload. */
  head: Row;
  /** Its unfinished rows, counted up to `MAX_LANE_DEPTH`. */
  depth: number;
  /** The shared keys for which its head is waiting in line. */
  awaits?: string[];
  /** All its unfinished rows are low. */
  low?: boolean;
}

export const MAX_LANE_DEPTH = 10_000;

/** See `Claim.tags`. */
export const MAX_TIMERS_FOR_TAGS = 32;

/** The operations on one queue. `Queue` is their asynchronous form. */
export interface QueueOperations {
  /** Admits rows and moves cursors, in order. */
  append(request: Timed & { entries: Entry[]; limits?: BacklogLimits }): EntryResult[];
  /** Applies the writes in order, then claims. An attempt is counted at its claim. */
  exchange(request: Timed & { writes: Write[]; claim?: ClaimRequest }): ExchangeResult;
  /** Renews this process's claims, then recovers those that have expired or whose owner is dead. */
  sweep(request: SweepRequest): SweepResult;
  /** Deletes one small batch of settled rows, oldest first. */
  prune(request: Timed & { retention: Retention }): PruneResult;
  /** Puts a failed row last in its lane, with no attempts. False if there is no such failed row. */
  resubmit(request: { now: number; id: string }): boolean;
  /** Turns a failed row into a tombstone, which in an inbox keeps no progress. False if there is no such failed row. */
  discard(request: { now: number; id: string }): boolean;
  /** Deletes an unfinished row, if it has no progress or `token` claims it. Its id and claim go too. */
  withdraw(request: { id: string; token?: string }): boolean;
  /** Changes a timer without a claim. False, with no change, if the lane would have over `max` of its kind. */
  schedule(request: { now: number; lane: string; change: TimerChange; max: number }): boolean;
  /** Erases a conversation of this inbox, without a claim. */
  forget(request: { now: number; erasure: Erasure }): void;
  find(request: { id: string }): Row | undefined;
  list(request: RowQuery): Row[];
  /**
   * The named lane. Without one, the lanes that match `blocked`, or else all that are not `ready`,
   * oldest head first.
   */
  lanes(request: { lane?: string; blocked?: BlockedFilter; limit: number }): Lane[];
  /**
   * With `failed`, only the failed rows that match are counted. `blocked` lanes are counted up to
   * `MAX_LANE_DEPTH`.
   */
  count(request: {
    failed?: FailureFilter;
    blocked?: BlockedFilter;
  }): Counts & { blocked?: number };
  cursor(request: { key: string }): string | undefined;
  laneState(request: { lane: string }): string | undefined;
  /** A page of the lanes that have a state. Pass its `next` as `after`, until there is none. */
  lanesWithState(request: { after?: string; limit: number }): { lanes: string[]; next?: string };
  timers(request: TimerQuery): StoredTimer[];
  step(request: { id: string; name: string }): string | undefined;
  result(request: { id: string }): string | undefined;
  /** The bytes of a file that an unfinished or failed row has. Callers may share them, so change none. */
  file(request: { id: string }): Uint8Array | undefined;
}

export type RequestOf<Name extends keyof QueueOperations> = Parameters<QueueOperations[Name]>[0];
export type ResultOf<Name extends keyof QueueOperations> = ReturnType<QueueOperations[Name]>;

export type Queue = {
  [Name in keyof QueueOperations]: (request: RequestOf<Name>) => Promise<ResultOf<Name>>;
} & {
  readonly address: QueueAddress;
  /** Other hosts use the store too, and take over the claims that this one fails to renew. */
  readonly isShared?: boolean;
  /** Calls `listener` when there may be new rows to claim. Returns a function that unsubscribes. */
  watch(listener: () => void): () => void;
};
