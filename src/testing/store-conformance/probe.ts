import type { BacklogLimits, Claim, ClaimRequest, EntryResult } from '../../core/queue.ts';
import type { NewRow, Queue, Settlement } from '../../core/queue.ts';
import type { Store } from '../../core/store.ts';

export interface StoreSubject {
  store: Store;
  /** Ends the store as a dying process would, and returns a new store on the same data. */
  restart(): Promise<Store>;
}

export type Checks = Record<string, (probe: Probe, subject: StoreSubject) => Promise<void>>;

export const LEASE_MS = 60_000;
export const HOUR_MS = 3_600_000;
export const FAILURE: Settlement = { kind: 'fail', reason: 'bad', message: 'no good' };
export const COMPLETE: Settlement = { kind: 'complete' };

export function idsOf(rows: readonly { id: string }[]): string[] {
  return rows.map(({ id }) => id);
}

/** Test shorthands for one queue. A row's id is its lane's letter and a number. */
export class Probe {
  readonly queue: Queue;

  constructor(store: Store, accountId = 'a', direction: 'in' | 'out' = 'in') {
    this.queue = store.queue({ channel: 'test', accountId, direction });
  }

  append(rows: NewRow[], now = Date.now(), limits?: BacklogLimits): Promise<EntryResult[]> {
    return this.queue.append({ now, entries: rows.map((row) => ({ row })), limits });
  }

  async add(...ids: string[]): Promise<void> {
    await this.append(ids.map((id) => ({ id, lane: id[0], payload: `"${id}"` })));
  }

  async claim(request: Partial<ClaimRequest> = {}, now = Date.now()): Promise<Claim[]> {
    const claim = { limit: 100, leaseMs: LEASE_MS, ...request };
    return (await this.queue.exchange({ now, writes: [], claim })).claims;
  }

  async claimIds(request?: Partial<ClaimRequest>, now?: number): Promise<string[]> {
    return idsOf(await this.claim(request, now));
  }

  async settle(claim: Claim | undefined, outcome: Settlement, now = Date.now()): Promise<boolean> {
    const writes = [{ token: claim!.token, settlement: outcome }];
    return (await this.queue.exchange({ now, writes })).written[0]!;
  }

  /** Claims what is ready, and settles the first of it. */
  async settleFirst(outcome: Settlement): Promise<void> {
    await this.settle((await this.claim())[0], outcome);
  }

  /** Claims one row at a time and settles it, until none is left. */
  async drain(
    settlement: Settlement = COMPLETE,
    request?: Partial<ClaimRequest>,
  ): Promise<string[]> {
    const ids: string[] = [];
    for (let claim; ([claim] = await this.claim({ ...request, limit: 1 })), claim;) {
      ids.push(claim.id);
      await this.settle(claim, settlement);
    }
    return ids;
  }

  async stateOf(id: string): Promise<string | undefined> {
    return (await this.queue.find({ id }))?.state;
  }

  sweep(tokens: string[] = [], maxAttempts = 8): ReturnType<Queue['sweep']> {
    const blame = { maxAttempts, minAgeMs: 0 };
    return this.queue.sweep({ now: Date.now(), tokens, leaseMs: LEASE_MS, blame });
  }
}
