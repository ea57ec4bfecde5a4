import assert from 'node:assert/strict';
import type { Claim } from '../../core/queue.ts';
import type { Store } from '../../core/store.ts';
import { COMPLETE, idsOf, Probe, type Checks, type StoreSubject } from './probe.ts';

const WAITING = { kind: 'hold', waiting: true } as const;

const probesOf = (store: Store): Probe[] => [new Probe(store), new Probe(store, 'b')];

/** A process with the inboxes of two accounts, on a clock that the check moves. */
class Process {
  now = Date.now();
  probes: Probe[];
  readonly #subject: StoreSubject;

  constructor(subject: StoreSubject) {
    this.#subject = subject;
    this.probes = probesOf(subject.store);
  }

  /** Ids that begin with "b" are in the second account. */
  probeOf(id: string): Probe {
    return this.probes[id.startsWith('b') ? 1 : 0]!;
  }

  async add(...ids: string[]): Promise<void> {
    for (const id of ids) await this.probeOf(id).add(id);
  }

  async claim(afterMs = 0): Promise<Claim[]> {
    this.now += afterMs;
    const claims: Claim[] = [];
    for (const probe of this.probes)
      claims.push(...(await probe.claim({ controlLimit: 9 }, this.now)));
    return claims;
  }

  async claimIds(afterMs = 0): Promise<string[]> {
    return idsOf(await this.claim(afterMs));
  }

  /** Resolves to the ids of the rows that were set aside for it. */
  async crash(maxAttempts = 8): Promise<string[]> {
    this.probes = probesOf(await this.#subject.restart());
    const failed: string[] = [];
    for (const probe of this.probes)
      failed.push(...idsOf((await probe.sweep([], maxAttempts)).failed));
    return failed;
  }

  async makeSuspects(...ids: string[]): Promise<void> {
    await this.add(...ids);
    for (let crashes = 0; crashes < 2; crashes++) {
      await this.claim();
      await this.crash();
    }
  }
}

export const crashChecks: Checks = {
  async 'a crash counts only against a row that ran alone, in any account'(_, subject) {
    const process = new Process(subject);
    await process.add('a1', 'b1');
    await process.claim();
    assert.deepEqual(await process.crash(1), []);
    const [a, b] = await process.claim();
    assert.deepEqual([a?.attempts, a?.countedAttempts, b?.countedAttempts], [2, 1, 1]);
    await process.probeOf('a1').settle(a, COMPLETE);
    assert.deepEqual(await process.crash(1), ['b1']);
    const dead = await process.probeOf('b1').queue.find({ id: 'b1' });
    assert.equal(dead?.reason, 'retry-limit-exceeded');
  },

  async 'a claim that only waits is neither a suspect nor counted as running, until it runs again'(
    _,
    subject,
  ) {
    const process = new Process(subject);
    await process.add('a1');
    for (let crashes = 0; crashes < 3; crashes++) {
      await process.add(`p${crashes}`);
      const [waiter, ...others] = await process.claim();
      assert.deepEqual([waiter?.id, waiter?.countedAttempts, others.length], ['a1', 1, 1]);
      await process.probeOf('a1').settle(waiter, WAITING);
      await process.probeOf('a1').settle(waiter, { kind: 'hold', progress: '1' });
      assert.deepEqual(await process.crash(1), [`p${crashes}`]);
    }
    const [waiter] = await process.claim();
    await process.probeOf('a1').settle(waiter, WAITING);
    await process.probeOf('a1').settle(waiter, { kind: 'hold', waiting: false });
    assert.deepEqual(await process.crash(1), ['a1']);
  },

  async 'a suspect starts when the one before it ends, waits or has had a second'(_, subject) {
    const process = new Process(subject);
    await process.makeSuspects('a1', 'c1', 'd1', 'b1');
    await process.add('f1');
    const [a, ...fresh] = await process.claim();
    assert.deepEqual([a?.id, ...idsOf(fresh)], ['a1', 'f1']);
    await process.probeOf('a1').settle(a, COMPLETE);
    const [c] = await process.claim();
    await process.probeOf('c1').settle(c, WAITING);
    assert.deepEqual(await process.claimIds(), ['d1']);
    assert.deepEqual([await process.claimIds(999), await process.claimIds(1)], [[], ['b1']]);
  },

  async 'many suspects share their head starts'(_, subject) {
    const process = new Process(subject);
    const rows = Array.from({ length: 400 }, (__, n) => ({ id: `${n}`, payload: '0' }));
    await process.probeOf('a').append(rows, process.now);
    for (let crashes = 0; crashes < 2; crashes++) {
      await process.probeOf('a').claim({ limit: 400 });
      await process.crash();
    }
    assert.deepEqual(await process.claimIds(), ['0']);
    const { nextDueAt } = await process
      .probeOf('a')
      .queue.exchange({ now: process.now, writes: [] });
    assert.equal(nextDueAt, process.now + 50);
    assert.deepEqual(await process.claimIds(50), ['1']);
  },

  async 'suspects are tried in rotation, so that outside kills do not add up on one'(_, subject) {
    const process = new Process(subject);
    await process.makeSuspects('a1', 'c1', 'd1');
    const tried: string[] = [];
    for (let kills = 0; kills < 6; kills++) {
      tried.push(...(await process.claimIds()));
      assert.deepEqual(await process.crash(3), []);
    }
    assert.deepEqual(tried, ['a1', 'c1', 'd1', 'a1', 'c1', 'd1']);
  },

  async 'a suspect that is released with a refund goes behind the others'(_, subject) {
    const process = new Process(subject);
    await process.makeSuspects('a1', 'c1', 'd1');
    const [a] = await process.claim();
    await process.probeOf('a1').settle(a, { kind: 'release', refund: true });
    assert.deepEqual(await process.probeOf('a1').drain(), ['c1', 'd1', 'a1']);
  },

  async 'a suspect that is in another shared crash is isolated, for a limited time'(_, subject) {
    const process = new Process(subject);
    await process.makeSuspects('b1', 'a1');
    await process.probeOf('a1').drain();
    await process.add('f1');
    assert.deepEqual(await process.claimIds(), ['f1', 'b1']);
    await process.crash();

    // It waits two seconds for the first account's turn to end, and then has two to itself.
    assert.deepEqual(await process.claimIds(), ['f1']);
    await process.add('g1');
    assert.deepEqual([await process.claimIds(1999), await process.claimIds(1)], [[], ['b1']]);
    assert.deepEqual([await process.claimIds(1999), await process.claimIds(1)], [[], ['g1']]);
  },

  async 'the row that kills is set aside, however late it does and whatever never ends'(
    _,
    subject,
  ) {
    for (const [killer, killsAfterMs] of [
      ['p1', 0],
      ['q1', 7000],
    ] as const) {
      const process = new Process(subject);
      await process.crash();
      await process.add('a1', killer);
      const failed: string[] = [];
      for (let crashes = 0; failed.length === 0; crashes++) {
        assert.ok(crashes < 16, `${killer} is still being tried`);
        while (!(await process.claimIds(500)).includes(killer));
        for (let ms = 0; ms < killsAfterMs; ms += 1000) await process.claim(1000);
        failed.push(...(await process.crash(3)));
      }
      assert.deepEqual(failed, [killer]);
      await process.probeOf('a1').drain();
    }
  },

  async 'a control row is a suspect like any other'(probe, subject) {
    const process = new Process(subject);
    await probe.append([{ id: 'stop', lane: 'x', payload: '0', control: true }], process.now);
    await process.makeSuspects('a1');
    assert.deepEqual(await process.claimIds(), ['stop']);
    assert.deepEqual(await process.crash(1), ['stop']);
  },
};
