/** The store port: a database's queues, who runs on it, and the leases by which several hosts share it. */
import type { IngressQueue } from './ingress-queue.ts';
import type { AccountAddress, Counts, Queue, QueueAddress } from './queue.ts';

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

/** `surplus`: held, but another host has fewer connections and should have this one. */
export type LeaseState = 'held' | 'surplus' | 'elsewhere';

/**
 * This process's bid to be the one host that connects an account and sends for it. Its bids for one
 * account, as during a reload, hold and lose the lease together.
 */
export interface Lease {
  /** Takes the lease or renews it, for `leaseMs` on the database's clock. */
  bid(): Promise<LeaseState>;
  /** How much longer no other host can have it, in milliseconds. It counts time spent frozen. */
  remainingMs(): number;
  /** Lets go of it, and stays a bidder. */
  release(): Promise<void>;
  /** Lets go of it for good. */
  leave(): Promise<void>;
  /** Calls `listener` when another host lets go. Returns a function that unsubscribes. */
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
