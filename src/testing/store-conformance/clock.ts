import assert from 'node:assert/strict';
import type { Timed } from '../../core/queue.ts';
import { COMPLETE, FAILURE, HOUR_MS, LEASE_MS, Probe, type Checks } from './probe.ts';

const WAIT_MS = 30_000;

/** The time of a call made just after the clock was stepped by `ms`. */
function steppedBy(ms: number): Timed {
  const now = Date.now() + ms;
  return { now, steps: [{ ms, from: now - 1000, to: now }] };
}

export const clockChecks: Checks = {
  async 'waits and ages keep their length through a clock step, even one reported twice'(
    _,
    { store },
  ) {
    for (const ms of [-HOUR_MS, HOUR_MS]) {
      const probe = new Probe(store, `${ms}`);
      await probe.add('a1', 'b1', 'b2');
      const [a, b] = await probe.claim();
      const dueAt = Date.now() + WAIT_MS;
      await probe.settle(a, { kind: 'release', dueAt });
      await probe.settle(b, { kind: 'complete', pauseUntil: dueAt });

      const time = steppedBy(ms);
      await probe.queue.append({ ...time, entries: [{ row: { id: 'c1', payload: '0' } }] });
      await probe.queue.exchange({ ...time, writes: [] });
      const early = await probe.claim({}, dueAt + ms - 1);
      assert.deepEqual(
        early.map(({ id, queuedAt }) => [id, queuedAt]),
        [['c1', time.now]],
      );
      assert.deepEqual(
        (await probe.claim({}, dueAt + ms)).map(({ id, queuedAt }) => [id, queuedAt]),
        [
          ['a1', a!.queuedAt + ms],
          ['b2', a!.queuedAt + ms],
        ],
      );
    }
  },

  async 'a clock step forward takes no claim, and prunes nothing early'(probe) {
    await probe.add('a1', 'b1', 'c1');
    const [a, b] = await probe.claim();
    await probe.settle(a, COMPLETE);
    await probe.settle(b, FAILURE);
    const time = steppedBy(2 * HOUR_MS);
    const swept = await probe.queue.sweep({ ...time, tokens: [], leaseMs: LEASE_MS });
    assert.equal(swept.recovered, 0);
    const retention = {
      completedTtlMs: HOUR_MS,
      failedTtlMs: HOUR_MS,
      completedMaxEntries: 9,
      failedMaxEntries: 9,
    };
    const pruned = async (now: number): Promise<number[]> => {
      const { completed, failed } = await probe.queue.prune({ now, retention });
      return [completed, failed];
    };
    assert.deepEqual(await pruned(time.now), [0, 0]);
    assert.deepEqual(await pruned(time.now + HOUR_MS), [1, 1]);
  },

  async 'after an undetected clock step back, a wait and an age begin again'(first, subject) {
    await first.add('a1');
    await first.settleFirst({ kind: 'release', dueAt: Date.now() + WAIT_MS });
    const probe = new Probe(await subject.restart());
    const now = Date.now() - HOUR_MS;
    await probe.queue.sweep({ now, tokens: [], leaseMs: LEASE_MS });
    assert.deepEqual(await probe.claimIds({}, now + WAIT_MS / 2), []);
    const [claim] = await probe.claim({}, now + WAIT_MS);
    await probe.settle(claim, { kind: 'release' }, now);
    assert.equal((await probe.claim({}, now))[0]?.queuedAt, now);
  },
};
