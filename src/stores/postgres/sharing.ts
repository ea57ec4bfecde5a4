import type { AccountAddress } from '../../core/queue.ts';
import type { Lease, Sharing, LeaseState } from '../../core/store.ts';
import type { Front } from '../front.ts';
import { accountKey } from './keys.ts';
import type { SharingCall } from './requests.ts';

/** This process's bids for one account. */
interface Seat {
  bidders: Set<Lease>;
  watchers: Set<() => void>;
  /** When the last bid that won was made, which is before the database began to count. */
  wonAt: { steady: number; wall: number } | undefined;
}

export interface PostgresSharing extends Sharing {
  leaseFreed(account: string): void;
}

export function createSharing(front: Front<SharingCall>, leaseMs: number): PostgresSharing {
  const seats = new Map<string, Seat>();

  function lease({ channel, accountId }: AccountAddress): Lease {
    const address = { channel, accountId };
    const key = accountKey(address);
    const seat = seats.get(key) ?? { bidders: new Set(), watchers: new Set(), wonAt: undefined };
    seats.set(key, seat);

    async function letGo(forGood: boolean): Promise<void> {
      seat.wonAt = undefined;
      // Again afterwards, since a bid that was in flight may have been answered meanwhile.
      await front.call({ name: 'letGo', address, forGood }).finally(() => (seat.wonAt = undefined));
    }

    const made: Lease = {
      async bid() {
        const at = { steady: performance.now(), wall: Date.now() };
        const tenure = await front.call<LeaseState>({ name: 'bid', address, bids: seats.size });
        seat.wonAt = tenure === 'elsewhere' ? undefined : at;
        return tenure;
      },
      remainingMs() {
        if (!seat.wonAt) return 0;
        // The steady clock stands still while a machine sleeps, and the wall clock can be set back.
        const { steady, wall } = seat.wonAt;
        return Math.max(0, leaseMs - Math.max(performance.now() - steady, Date.now() - wall));
      },
      release: () => letGo(false),
      async leave() {
        if (!seat.bidders.delete(made) || seat.bidders.size > 0) return;
        seats.delete(key);
        await letGo(true);
      },
      watch(listener) {
        seat.watchers.add(listener);
        return () => void seat.watchers.delete(listener);
      },
      queue: (direction) => front.queue({ ...address, direction }, true),
    };
    seat.bidders.add(made);
    return made;
  }

  return {
    leaseMs,
    lease,
    remember: (keys, ttlMs) => front.call({ name: 'remember', keys, ttlMs }),
    recalls: (keys) => front.call({ name: 'recalls', keys }),
    leaseFreed: (account) => seats.get(account)?.watchers.forEach((listener) => listener()),
  };
}
