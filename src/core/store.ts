/**
 * The store port. An inbox and an outbox are the same thing to a store: a queue of rows in lanes,
 * of which only the oldest in a lane can be claimed. Every call is one atomic step, durable when it
 * resolves. Arguments and results are plain data, times are epoch milliseconds, and ids, lanes and
 * error texts may hold any string. `payload`, `progress` and `laneState` are JSON text.
 */
import type { IngressQueue } from './ingress-queue.ts';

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

export interface QueueSummary extends Counts {
  /** When the unfinished row that has been queued for longest joined its lane. */
  oldestAt: number | undefined;
  /** How many rows have failed for each reason. */
  reasons: [reason: string, count: number][];
}

export interface StoredAccount extends AccountAddress {
  inbox: QueueSummary;
  outbox: QueueSummary;
}

/** What a process that has acquired the store says of itself. */
export interface Notice {
  host: string;
  pid: number;
  at: number;
  /** JSON text. */
  status: string;
}

/** A process that has acquired the store, or the last one that had. */
export interface Holder {
  /** Known from its lock, which ends with the process, or on a shared store from its lease. */
  running: boolean;
  /** Its latest, if it has posted one. */
  notice: Notice | undefined;
  /** On a shared store, the accounts whose leases it has, if any. */
  holds?: AccountAddress[];
}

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
  /** Calls `listener` when a claim made from then on may find something new. Returns its undoing. */
  watch(listener: () => void): () => void;
};

/** `surplus`: held, but another host has fewer connections and should have this one. */
export type Tenure = 'held' | 'surplus' | 'elsewhere';

/**
 * This process's bid to be the one host that connects an account and sends for it. Its bids for one
 * account, as during a reload, hold and lose the lease together.
 */
export interface Lease {
  /** Takes the lease or renews it, for `leaseMs` on the database's clock. */
  bid(): Promise<Tenure>;
  /** How much longer no other host can have it, in milliseconds. It counts time spent frozen. */
  remainingMs(): number;
  /** Lets go of it, and stays a bidder. */
  release(): Promise<void>;
  /** Lets go of it for good. */
  leave(): Promise<void>;
  /** Calls `listener` when another host lets go. Returns its undoing. */
  watch(listener: () => void): () => void;
  /**
   * The account's queue, fenced. Without the lease its cursors stay where they are and, in the
   * outbox, nothing is claimed, held or recovered.
   */
  queue(direction: QueueAddress['direction']): Queue;
}

/** What a store offers when several hosts can run on it at once. */
export interface Sharing {
  /** How long a silent host keeps its leases and claims, in milliseconds. */
  readonly leaseMs: number;
  lease(address: AccountAddress): Lease;
  /** Makes keys known to every host for `ttlMs`. It commits no later than any call made after it. */
  remember(keys: string[], ttlMs: number): Promise<void>;
  recalls(keys: string[]): Promise<boolean>;
}

/**
 * Where events, state and sends are kept: what `sqliteStore` or `postgresStore` returns. It opens on
 * first use, and again after `close`. It cannot be implemented outside Hawser.
 */
export interface Store {
  /** @internal Absent where one process owns the store. */
  readonly sharing?: Sharing;
  /**
   * @internal Takes the right to claim. While another process has it, rejects with the code
   * `store_busy`. `onWarning` then hears what is amiss but fails no call.
   */
  acquire(onWarning?: (text: string) => void): Promise<void>;
  /** @internal */
  queue(address: QueueAddress): Queue;
  /** @internal Every account on record, by channel and id. It neither creates nor acquires the store. */
  accounts(): Promise<StoredAccount[]>;
  /** @internal Replaces this process's notice. It does nothing unless the store has been acquired. */
  post(notice: Notice): Promise<void>;
  /** @internal Who runs on the store. It neither creates nor acquires it, and disturbs no holder. */
  holders(): Promise<Holder[]>;
  /** An account's inbox, for use without a runtime. `accountId` defaults to `default`. */
  ingressQueue<Payload = unknown>(address: {
    channel: string;
    accountId?: string | undefined;
  }): IngressQueue<Payload>;
  /** Waits for the calls already made, then lets go of the database. */
  close(): Promise<void>;
}
