import type { AccountAddress } from '../../core/queue.ts';
import type { Lease, Sharing, LeaseState } from '../../core/store.ts';
import type { StoreClient } from '../client.ts';
import type { SharingCall } from './encode.ts';
import { accountKey } from './keys.ts';

/** This process's bids for one account. */
interface AccountBids {
  bidders: Set<Lease>;
  watchers: Set<() => void>;
  /** When the last winning bid was sent, which is before the database started the lease. */
  wonAt?: { monotonic: number; wall: number } | undefined;
}

export interface PostgresSharing extends Sharing {
  leaseFreed(accountKey: string): void;
}

export function createSharing(client: StoreClient<SharingCall>, leaseMs: number): PostgresSharing {
  const accounts = new Map<string, AccountBids>();

  function lease({ channel, accountId }: AccountAddress): Lease {
    const address = { channel, accountId };
    const key = accountKey(address);
    const account = accounts.get(key) ?? { bidders: new Set(), watchers: new Set() };
    accounts.set(key, account);

    async function release(forGood: boolean): Promise<void> {
      account.wonAt = undefined;
      const released = client.call({ name: 'letGo', address, forGood });
      // Cleared again afterwards, since a bid that was in flight may have been answered meanwhile.
      await released.finally(() => (account.wonAt = undefined));
    }

    const bidder: Lease = {
      async bid() {
        const at = { monotonic: performance.now(), wall: Date.now() };
        const state = await client.call<LeaseState>({ name: 'bid', address, bids: accounts.size });
        account.wonAt = state === 'elsewhere' ? undefined : at;
        return state;
      },
      remainingMs() {
        if (!account.wonAt) return 0;
        // The monotonic clock stops while a machine sleeps, and the wall clock can be set back.
        const { monotonic, wall } = account.wonAt;
        return Math.max(0, leaseMs - Math.max(performance.now() - monotonic, Date.now() - wall));
      },
      release: () => release(false),
      async leave() {
        if (!account.bidders.delete(bidder) || account.bidders.size > 0) return;
        accounts.delete(key);
        await release(true);
      },
      watch(listener) {
        account.watchers.add(listener);
        return () => void account.watchers.delete(listener);
      },
      queue: (direction) => client.queue({ ...address, direction }, true),
    };
    account.bidders.add(bidder);
    return bidder;
  }

  return {
    leaseMs,
    lease,
    remember: (keys, ttlMs) => client.call({ name: 'remember', keys, ttlMs }),
    recalls: (keys) => client.call({ name: 'recalls', keys }),
    leaseFreed: (key) => accounts.get(key)?.watchers.forEach((listener) => listener()),
  };
}
