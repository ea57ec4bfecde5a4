import type { Claim, ClaimRequest, NewRow, Queue, Settlement } from '../../core/queue.ts';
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

/** Test shorthands for one queue. A row's id is its lane's letter and a number. */
export class Probe {
  readonly queue: Queue;

  constructor(store: Store, accountId = 'a', direction: 'in' | 'out' = 'in') {
    this.queue = store.queue({ channel: 'test', accountId, direction });
  }

  async append(rows: NewRow[], now = Date.now()): Promise<void> {
    await this.queue.append({ now, entries: rows.map((row) => ({ row })) });
  }

  add(...ids: string[]): Promise<void> {
    return this.append(ids.map((id) => ({ id, lane: id[0], payload: `"${id}"` })));
  }

  async claim(request: Partial<ClaimRequest> = {}, now = Date.now()): Promise<Claim[]> {
    const claim = { limit: 100, leaseMs: LEASE_MS, ...request };
    return (await this.queue.exchange({ now, writes: [], claim })).claims;
  }

  async claimIds(request?: Partial<ClaimRequest>, now?: number): Promise<string[]> {
    return (await this.claim(request, now)).map(({ id }) => id);
  }

  async settle(claim: Claim | undefined, outcome: Settlement, now = Date.now()): Promise<boolean> {
    const writes = [{ token: claim!.token, settlement: outcome }];
    return (await this.queue.exchange({ now, writes })).written[0]!;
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
    return this.queue.sweep({
      now: Date.now(),
      tokens,
      leaseMs: LEASE_MS,
      blame: { maxAttempts, minAgeMs: 0 },
    });
  }
}
