/** Rows that end together, rows that take another's place, and rows that a sweep gives up on. */
import assert from 'node:assert/strict';
import {
  COMPLETE,
  FAILURE,
  HOUR_MS,
  idsOf,
  LEASE_MS,
  Probe,
  type Checks,
  type StoreSubject,
} from './probe.ts';

const FAIL = { kind: 'fail', reason: 'bad', message: 'no good' } as const;

/** Restarts, and sweeps with `byWorker`, which sets no row aside. */
async function crash(subject: StoreSubject, maxAttempts: number): Promise<Probe> {
  const probe = new Probe(await subject.restart());
  const blame = { maxAttempts, minAgeMs: 0, byWorker: true };
  const swept = await probe.queue.sweep({ now: Date.now(), tokens: [], leaseMs: LEASE_MS, blame });
  assert.deepEqual([swept.failed, swept.counts.failed], [[], 0]);
  return probe;
}

export const failureChecks: Checks = {
  async 'a new row can take the place of one that completes or fails, across a restart'(
    first,
    subject,
  ) {
    await first.add('a1', 'a2', 'b1', 'b2');
    const [a, b] = await first.claim();
    await first.settle(a, {
      kind: 'complete',
      progress: '1',
      next: { id: 'a9', payload: '"new"' },
    });
    await first.settle(b, { ...FAIL, next: { id: 'b9', payload: '0' } });
    const probe = new Probe(await subject.restart());
    assert.deepEqual(await probe.queue.count({}), {
      backlog: 4,
      backlogBytes: 14,
      completed: 1,
      failed: 1,
    });
    assert.deepEqual(await probe.statesOf('a1', 'b1', 'a9'), ['completed', 'failed', 'pending']);
    const claims = await probe.claim();
    assert.deepEqual(
      claims.map(({ id, lane, payload, attempts, progress, lastError }) => [
        id,
        lane,
        payload,
        attempts,
        progress,
        lastError,
      ]),
      [
        ['a9', 'a', '"new"', 1, undefined, undefined],
        ['b9', 'b', '0', 1, undefined, undefined],
      ],
    );
    for (const claim of claims) await probe.settle(claim, COMPLETE);
    assert.deepEqual(await probe.drain(), ['a2', 'b2']);
    assert.deepEqual(await probe.statesOf('a1', 'a9', 'b1', 'b9'), [
      'completed',
      'completed',
      'failed',
      'completed',
    ]);
  },

  async 'a row and those that took its place can each fail, and each be resubmitted'(probe) {
    await probe.add('a1', 'a2');
    await probe.settleFirst({ ...FAIL, next: { id: 'a8', payload: '8' } });
    await probe.settleFirst({ ...FAIL, next: { id: 'a9', payload: '9' } });
    await probe.settleFirst(FAILURE);
    const failed = await probe.queue.list({ state: 'failed', limit: 9 });
    assert.deepEqual(Object.fromEntries(failed.map(({ id, payload }) => [id, payload])), {
      a1: '"a1"',
      a8: '8',
      a9: '9',
    });
    for (const id of ['a9', 'a1', 'a8']) await probe.queue.resubmit({ now: Date.now(), id });
    assert.deepEqual(await probe.drain(), ['a2', 'a9', 'a1', 'a8']);
  },

  async "a row that takes another's place can be low, and waits out a pause"(probe) {
    const pauseUntil = Date.now() + HOUR_MS;
    const next = { id: 'a9', payload: '0', low: true };
    await probe.settle(await probe.take('a1'), { kind: 'complete', pauseUntil, next });
    assert.deepEqual(await probe.claimIds(), []);
    const [claim] = await probe.claim({}, pauseUntil);
    assert.deepEqual([claim?.id, claim?.low], ['a9', true]);
  },

  async 'a failure can set other unfinished rows aside with it'(probe) {
    await probe.commit('a0', {});
    await probe.add('a1', 'a2', 'a3', 'a4');
    const also = ['a0', 'a2', 'a4', 'unknown'];
    await probe.settleFirst({ ...FAIL, also, next: { id: 'a9', payload: '0' } });
    const failed = await probe.queue.list({ state: 'failed', limit: 9 });
    assert.deepEqual(
      failed.map(({ id, payload, reason, lastError }) => [id, payload, reason, lastError]),
      ['a1', 'a2', 'a4'].map((id) => [id, `"${id}"`, 'bad', 'no good']),
    );
    assert.deepEqual(await probe.queue.count({}), {
      backlog: 2,
      backlogBytes: 5,
      completed: 1,
      failed: 3,
    });
    await probe.queue.resubmit({ now: Date.now(), id: 'a2' });
    assert.deepEqual(await probe.drain(), ['a9', 'a3', 'a2']);
  },

  async 'a completion can take failed rows with it, and none keeps its progress'(probe) {
    await probe.settle(await probe.take('a1'), { ...FAIL, progress: '1' });
    await probe.settle(await probe.take('b1'), { kind: 'hold', progress: '1' });
    await probe.commit('a2', { completes: ['a1', 'b1', 'a1'] });
    for (const id of ['a1', 'b1']) {
      const row = await probe.queue.find({ id });
      assert.deepEqual(
        [row?.state, row?.payload, row?.progress],
        ['completed', undefined, undefined],
      );
    }
    assert.deepEqual(await probe.queue.count({}), {
      backlog: 0,
      backlogBytes: 0,
      completed: 3,
      failed: 0,
    });
  },

  async 'a sweep can leave a row for its worker to fail, however often that is cut short'(
    first,
    subject,
  ) {
    await first.add('a1', 'a2');
    let probe = first;
    for (let crashes = 0; crashes < 3; crashes++) {
      assert.equal((await probe.claim())[0]!.reason, undefined);
      probe = await crash(subject, 3);
    }
    assert.equal((await probe.queue.lanes({ lane: 'a', limit: 1 }))[0]?.state, 'ready');
    await probe.claim();
    probe = await crash(subject, 3);
    await probe.settleFirst({ kind: 'release' });

    const [claim] = await probe.claim();
    assert.deepEqual(
      [claim?.id, claim?.reason, claim?.attempts],
      ['a1', 'retry-limit-exceeded', 3],
    );
    assert.ok(claim?.lastError);
    await probe.settle(claim, { ...FAIL, next: { id: 'a9', payload: '0' } });
    assert.equal((await probe.queue.find({ id: 'a1' }))?.attempts, 3);
    await probe.queue.resubmit({ now: Date.now(), id: 'a1' });
    for (const id of ['a9', 'a2', 'a1']) {
      const claims = await probe.claim();
      assert.deepEqual(
        [idsOf(claims), claims[0]?.reason, claims[0]?.attempts],
        [[id], undefined, 1],
      );
      await probe.settle(claims[0], COMPLETE);
    }
  },
};
