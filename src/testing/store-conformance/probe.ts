import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import type { Effects, Timer, TimerChange } from '../../core/effects.ts';
import type { StoredFile } from '../../core/new-row.ts';
import type { BacklogLimits, Claim, ClaimRequest, EntryResult } from '../../core/queue.ts';
import type { ExchangeResult, NewRow, Queue, Settlement, TimerQuery } from '../../core/queue.ts';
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
export const FOR_EVER = {
  completedTtlMs: Infinity,
  failedTtlMs: Infinity,
  completedMaxEntries: Infinity,
  failedMaxEntries: Infinity,
};

/** Too long for an index entry, even when it is compressed. */
const LONG = Array.from({ length: 20_000 }, (_, n) => ((n * 7919) % 10_007).toString(36)).join('');

/** Strings that a database might refuse, change, or take for one another. */
export const ODD_STRINGS = [
  'a\0b',
  'a\0c',
  '\ud800',
  '\ud801',
  '\\#x',
  '"; DROP TABLE items; --',
  '😀',
  `${LONG}1`,
  `${LONG}2`,
];

/** Sets the timer `name`, whose row has the id given. */
export function timer(name: string, id: string, rest: Partial<Timer> = {}): TimerChange {
  return { kind: 'timer', name, timer: { id, payload: JSON.stringify(id), ...rest } };
}

export function question(name: string, id: string, rest?: Partial<Timer>): TimerChange {
  return { ...timer(name, id, rest), kind: 'question' };
}

export function fileOf(bytes: Uint8Array): StoredFile {
  return { id: createHash('sha256').update(bytes).digest('hex'), bytes };
}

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

  /** An exchange that only claims. */
  poll(request: Partial<ClaimRequest> = {}, now = Date.now()): Promise<ExchangeResult> {
    const claim = { limit: 100, leaseMs: LEASE_MS, ...request };
    return this.queue.exchange({ now, writes: [], claim });
  }

  async claim(request?: Partial<ClaimRequest>, now?: number): Promise<Claim[]> {
    return (await this.poll(request, now)).claims;
  }

  /** Adds a row and claims it. No other ordinary row may be ready. */
  async take(id: string, lane = id[0]): Promise<Claim> {
    await this.append([{ id, lane, payload: JSON.stringify(id) }]);
    const claims = await this.claim({ lowLimit: 0 });
    assert.deepEqual(idsOf(claims), [id]);
    return claims[0]!;
  }

  /** Claims at every notice from the store, until it gets something. */
  claimWhenWoken(): Promise<Claim[]> {
    return new Promise((resolve, reject) => {
      const unwatch = this.queue.watch(() => {
        this.claim().then((claims) => {
          if (claims.length === 0) return;
          unwatch();
          resolve(claims);
        }, reject);
      });
    });
  }

  async claimIds(request?: Partial<ClaimRequest>, now?: number): Promise<string[]> {
    return idsOf(await this.claim(request, now));
  }

  async settle(claim: Claim | undefined, outcome: Settlement, now = Date.now()): Promise<boolean> {
    const writes = [{ token: claim!.token, settlement: outcome }];
    return (await this.queue.exchange({ now, writes })).written[0]!;
  }

  complete(claim: Claim | undefined, effects: Effects): Promise<boolean> {
    return this.settle(claim, { kind: 'complete', effects });
  }

  /** Adds a row, and completes it with these effects. */
  async commit(id: string, effects: Effects, lane?: string): Promise<void> {
    assert.equal(await this.complete(await this.take(id, lane), effects), true);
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

  statesOf(...ids: string[]): Promise<(string | undefined)[]> {
    return Promise.all(ids.map((id) => this.stateOf(id)));
  }

  schedule(lane: string, change: TimerChange, max = 1000): Promise<boolean> {
    return this.queue.schedule({ now: Date.now(), lane, change, max });
  }

  async timerIds(query: Partial<TimerQuery> = {}): Promise<string[]> {
    return idsOf(await this.queue.timers({ kind: 'timer', limit: 100, ...query }));
  }

  sweep(tokens: string[] = [], maxAttempts = 8): ReturnType<Queue['sweep']> {
    const blame = { maxAttempts, minAgeMs: 0 };
    return this.queue.sweep({ now: Date.now(), tokens, leaseMs: LEASE_MS, blame });
  }
}
