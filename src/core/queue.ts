/**
 * The queue port. An inbox and an outbox are the same thing to a store: a queue of rows in lanes,
 * of which only the oldest in a lane can be claimed. Every call is one atomic step, durable when it
 * resolves. Arguments and results are plain data, times are epoch milliseconds, and ids, lanes and
 * error texts may hold any string. `payload`, `progress` and `laneState` are JSON text.
 */

export interface AccountAddress {
  channel: string;
  accountId: string;
}

export interface QueueAddress extends AccountAddress {
  direction: 'in' | 'out';
}

/** The wall clock was stepped by `ms`, at some time between `from` and `to` as it now reads. */
export interface ClockStep {
  ms: number;
  from: number;
  to: number;
}

/** When a write is made. */
export interface Timed {
  now: number;
  /**
   * Steps of the wall clock. The queue's waits, leases and ages are first moved by each, so that
   * they keep their length. A step that the queue has already been told of changes nothing.
   */
  steps?: ClockStep[];
}

export interface NewRow {
  id: string;
  /** Without one, the row is a lane of its own. */
  lane?: string;
  payload: string;
  /** A control row passes its lane, under a limit of its own, on the host that holds the lane. */
  control?: boolean;
}

export type RowState = 'pending' | 'claimed' | 'completed' | 'failed';

export interface Row {
  id: string;
  lane?: string;
  state: RowState;
  /** Erased at completion. */
  payload?: string;
  /** What the last claim saved. It outlives completion. */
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
  /** Fences every later write: it is valid until the claim settles or is recovered. */
  token: string;
  id: string;
  lane: string | undefined;
  payload: string;
  progress: string | undefined;
  laneState: string | undefined;
  receivedAt: number;
  /** When the row last joined its lane: at admission, or at an operator's retry. */
  queuedAt: number;
  /** Its place in the order of admission, which no clock affects. */
  order: number;
  /** This attempt included. */
  attempts: number;
  /** The attempts that count towards setting it aside: all but those excused after a crash. */
  countedAttempts: number;
  lastError: string | undefined;
  control: boolean;
}

/** A row, a cursor move, or both together. */
export interface Entry {
  row?: NewRow;
  cursor?: { key: string; value: string | null };
}

/** A known id gives its row, unchanged. After one `full`, nothing later in the call is written. */
export type EntryResult = 'accepted' | 'full' | Row;

/** Bounds on an account's unfinished rows, inbox and outbox together. */
export interface BacklogLimits {
  maxEvents: number;
  maxBytes: number;
}

/** What else commits with a write, or not at all. */
export interface Effects {
  /** Replaces the lane's state. `null` deletes it. */
  laneState?: string | null;
  /** Rows for the account's outbox. An id already on record keeps its first content. */
  outbound?: NewRow[];
  /** Ids of other unfinished rows of this queue, which complete as well. */
  completes?: string[];
}

export type Settlement = { progress?: string; effects?: Effects } & (
  | {
      kind: 'hold';
      /**
       * True marks the claim as only waiting, so that a crash does not count against its row.
       * False takes the mark off. Every claim begins without it.
       */
      waiting?: boolean;
    }
  | { kind: 'complete'; restUntil?: number }
  | { kind: 'release'; dueAt?: number; error?: string; refund?: boolean }
  | { kind: 'fail'; reason: string; message: string }
);

/**
 * `hold` saves and keeps the claim. `complete` leaves a tombstone, and may rest the lane. `release`
 * returns the row to the head of its lane, and `refund` takes the attempt back. `fail` sets it aside.
 */
export interface Write {
  token: string;
  settlement: Settlement;
}

export interface ClaimRequest {
  limit: number;
  controlLimit?: number;
  leaseMs: number;
  orderBy?: 'received' | 'id';
  /**
   * Bounds the large claims that this process holds, in all accounts: those whose payload, progress
   * and lane state pass 64 KiB together. Inbox, control and outbox rows each have this much. A large
   * row waits, in order, until it fits or none is held, and small rows pass it. Default: no limit.
   */
  maxBytes?: number;
}

export interface Exchanged {
  /** For each write, whether its token was still valid. */
  written: boolean[];
  claims: Claim[];
  /** When a lane that is waiting now can next be claimed. */
  nextDueAt: number | undefined;
  counts: Counts;
}

export interface SweepRequest extends Timed {
  /** The claims to keep. They are renewed before anything is recovered. */
  tokens: string[];
  leaseMs: number;
  /**
   * Treats a recovered row as a possible cause of the crash, unless it was only waiting. If no other
   * inbox row was running in its process, the attempt counts, and at these limits the row fails.
   * Otherwise the attempt is excused. After two crashes the row is a suspect, and is claimed on trial.
   */
  blame?: { maxAttempts: number; minAgeMs: number };
  /**
   * On a shared store, the ids of the rows that were running while this process stood still for
   * longer than its lease. A row that lost its claim in two stalls fails when it next loses one alone.
   */
  stalled?: string[];
}

export interface Swept {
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

export interface Pruned {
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
}

/** Picks the failed rows that match every field given. */
export interface FailureFilter {
  lanes?: string[] | undefined;
  reason?: string | undefined;
  /** Text to find in the id, lane, reason, error or payload, whatever the case of its ASCII letters. */
  search?: string | undefined;
}

/**
 * Picks the lanes that are held up: the head has failed, is a suspect, was queued at least `forMs`
 * from `now`, or is due at least `forMs` after it.
 */
export interface HeldFilter {
  now: number;
  forMs: number;
}

export interface RowQuery {
  state: 'unfinished' | 'failed';
  lane?: string;
  /** Rows come oldest first. This skips to those after the row with this id. */
  after?: string;
  limit: number;
  /** Rows past this many bytes of payload and progress come without either. Default: no limit. */
  maxBytes?: number;
  /** Of failed rows, only those that match. */
  matching?: FailureFilter;
  /** Failed rows come by the time of their failure, the latest first, and without their payloads. */
  latest?: boolean;
}

/** A lane with unfinished rows. */
export interface Lane {
  /** `waiting`: until its head's `dueAt`. `suspect`: until its turn to be tried comes. */
  state: 'ready' | 'waiting' | 'claimed' | 'suspect';
  /** The row that is claimed or is next, without its payload. */
  head: Row;
  /** Its unfinished rows, counted up to `MAX_LANE_DEPTH`. */
  depth: number;
}

export const MAX_LANE_DEPTH = 10_000;

/** What can be asked of one queue. */
export interface QueueOperations {
  append(request: Timed & { entries: Entry[]; limits?: BacklogLimits }): EntryResult[];
  /** Applies the writes in order, then claims. An attempt is counted at its claim. */
  exchange(request: Timed & { writes: Write[]; claim?: ClaimRequest }): Exchanged;
  sweep(request: SweepRequest): Swept;
  /** Deletes one small batch of settled rows, oldest first. */
  prune(request: Timed & { retention: Retention }): Pruned;
  /** Puts a failed row last in its lane, with no attempts. False if there is no such failed row. */
  resubmit(request: { now: number; id: string }): boolean;
  /** Turns a failed row into a tombstone. False if there is no such failed row. */
  discard(request: { now: number; id: string }): boolean;
  /** Erases an unfinished row, id and all, if it has no progress or `token` holds it. Any claim ends. */
  withdraw(request: { id: string; token?: string }): boolean;
  find(request: { id: string }): Row | undefined;
  list(request: RowQuery): Row[];
  /** The named lane; or else, oldest head first, those that are `held`, or that are not `ready`. */
  lanes(request: { lane?: string; held?: HeldFilter; limit: number }): Lane[];
  /**
   * With `failed`, only the failed rows that match are counted. `held` lanes are counted up to
   * `MAX_LANE_DEPTH`.
   */
  count(request: { failed?: FailureFilter; held?: HeldFilter }): Counts & { held?: number };
  cursor(request: { key: string }): string | undefined;
  laneState(request: { lane: string }): string | undefined;
}

export type RequestOf<Name extends keyof QueueOperations> = Parameters<QueueOperations[Name]>[0];
export type ResultOf<Name extends keyof QueueOperations> = ReturnType<QueueOperations[Name]>;

export type Queue = {
  [Name in keyof QueueOperations]: (request: RequestOf<Name>) => Promise<ResultOf<Name>>;
} & {
  readonly address: QueueAddress;
  /** Other hosts run on the store, and take over the claims that this one fails to renew. */
  readonly isShared?: boolean;
  /** Calls `listener` when a claim made from then on may find something new. Returns a function that unsubscribes. */
  watch(listener: () => void): () => void;
};
