/** The store port: a database's queues, the processes that use it, and their leases. */
import type { SharedEntry, SharedQuery, SqlValue } from './effects.ts';
import type { IngressQueue } from './ingress-queue.ts';
import type { AccountAddress, Counts, Queue, QueueAddress } from './queue.ts';

export interface QueueSummary extends Counts {
  /** When the oldest unfinished row joined its lane. */
  oldestAt: number | undefined;
  /** How many rows have failed for each reason. */
  reasons: [reason: string, count: number][];
}

export interface StoredAccount extends AccountAddress {
  inbox: QueueSummary;
  outbox: QueueSummary;
}

/** The status that a process posts for operators, once it has acquired the store. */
export interface StatusPost {
  host: string;
  pid: number;
  at: number;
  /** JSON text. */
  status: string;
}

/** A process that has acquired the store, or the last one that had. */
export interface StoreProcess {
  /** Whether the process is alive, as shown by its lock or, on a shared store, by its lease. */
  running: boolean;
  /** The process's latest notice, if it has posted one. */
  notice: StatusPost | undefined;
  /** On a shared store, the accounts whose leases it holds. */
  holds?: AccountAddress[];
}

/** `surplus`: this host holds the lease, but should give it up to a host that has fewer connections. */
export type LeaseState = 'held' | 'surplus' | 'elsewhere';

/**
 * The right to be the one host that connects an account and sends for it. If a process has several
 * of these objects for one account, as during a reload, they gain and lose the lease together.
 */
export interface Lease {
  /** Tries to acquire or renew the lease, for `leaseMs` on the database's clock. */
  bid(): Promise<LeaseState>;
  /** Milliseconds until another host could take the lease. Time that this process spent frozen counts. */
  remainingMs(): number;
  /** Releases the lease. This host remains a candidate for it. */
  release(): Promise<void>;
  /** Releases the lease, and stops being a candidate. */
  leave(): Promise<void>;
  /** Calls `listener` when another host releases the lease. Returns a function that unsubscribes. */
  watch(listener: () => void): () => void;
  /**
   * The account's queue, fenced by the lease. Without the lease no cursor moves, and no outbox row
   * is claimed, held or recovered.
   */
  queue(direction: QueueAddress['direction']): Queue;
}

/** What a store offers when several hosts can run on it at once. */
export interface Sharing {
  /** How long an unresponsive host keeps its leases and claims, in milliseconds. */
  readonly leaseMs: number;
  lease(address: AccountAddress): Lease;
  /** Stores keys for `ttlMs`, for every host to see. It commits no later than any call made after it. */
  remember(keys: string[], ttlMs: number): Promise<void>;
  /** Whether any of these keys is still stored. */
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
   * @internal Acquires the right to claim rows. Rejects with the code `store_busy` while another
   * process has it. From then on, `onWarning` is called with problems that fail no call.
   */
  acquire(onWarning?: (text: string) => void): Promise<void>;
  /** @internal */
  queue(address: QueueAddress): Queue;
  /** @internal Every account on record, by channel and id. It neither creates nor acquires the store. */
  accounts(): Promise<StoredAccount[]>;
  /** @internal Replaces this process's notice. It does nothing unless the store has been acquired. */
  post(notice: StatusPost): Promise<void>;
  /** @internal The processes that use the store. It neither creates, acquires nor disturbs it. */
  holders(): Promise<StoreProcess[]>;
  /** @internal */
  readShared(query: SharedQuery): Promise<SharedEntry[]>;
  /** @internal Rewrites a SQLite file and empties its log, so that they hold nothing that was deleted. */
  scrub(): Promise<void>;
  /**
   * Runs one SQL statement by itself, outside any turn, and resolves to its rows. Use it to create
   * and read your own tables. Placeholders are `?` on SQLite and `$1` on PostgreSQL.
   */
  query<Found = Record<string, unknown>>(
    text: string,
    params?: readonly (SqlValue | Date)[],
  ): Promise<Found[]>;
  /** An account's inbox, for use without a runtime. `accountId` defaults to `default`. */
  ingressQueue<Payload = unknown>(address: {
    channel: string;
    accountId?: string | undefined;
  }): IngressQueue<Payload>;
  /** Waits for the calls already made, then releases the database. */
  close(): Promise<void>;
}
