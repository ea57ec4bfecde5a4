/** Which lanes are low, and how they share the claims with the others. */
import assert from 'node:assert/strict';
import type { ClaimRequest } from '../../core/queue.ts';
import { COMPLETE, FAILURE, HOUR_MS, Probe, type Checks } from './probe.ts';

function addLow(probe: Probe, ...ids: string[]): Promise<unknown> {
  return probe.append(ids.map((id) => ({ id, lane: id[0], payload: '0', low: true })));
}

/** The ids claimed, sorted, with a star on each that was claimed as low. */
async function claimed(
  probe: Probe,
  request?: Partial<ClaimRequest>,
  now?: number,
): Promise<string> {
  const claims = await probe.claim(request, now);
  return claims
    .map(({ id, low }) => (low ? `${id}*` : id))
    .sort()
    .join();
}

export const lowRowChecks: Checks = {
  async 'low lanes are claimed after the others, in both directions and across a restart'(
    _,
    subject,
  ) {
    for (const direction of ['in', 'out'] as const) {
      const probe = new Probe(subject.store, 'a', direction);
      await addLow(probe, 'y1', 'x1', 'y2');
      await probe.add('b1', 'a1');
    }
    const store = await subject.restart();
    for (const direction of ['in', 'out'] as const)
      assert.deepEqual(await new Probe(store, 'a', direction).drain(), [
        'b1',
        'a1',
        'y1',
        'x1',
        'y2',
      ]);
  },

  async 'low lanes take no more than their part of the limit'(probe) {
    await addLow(probe, 'v1', 'w1', 'x1', 'y1', 'z1');
    await probe.add('a1');
    assert.equal(await claimed(probe, { lowLimit: 0 }), 'a1');
    await probe.add('b1');
    assert.equal(await claimed(probe, { lowLimit: 2 }), 'b1,v1*,w1*');
    await probe.add('c1');
    assert.equal(await claimed(probe, { limit: 2, lowLimit: 2 }), 'c1,x1*');
    assert.equal(await claimed(probe), 'y1*,z1*');
  },

  async 'some low lanes can go first, and leave to the others what they do not use'(probe) {
    await probe.add('a1', 'b1', 'c1', 'd1', 'e1', 'f1');
    await addLow(probe, 'x1', 'y1');
    assert.equal(await claimed(probe, { limit: 3, lowFirst: 1 }), 'a1,b1,x1*');
    assert.equal(await claimed(probe, { limit: 3, lowFirst: 2 }), 'c1,d1,y1*');
    assert.equal(await claimed(probe, { limit: 1, lowFirst: 1 }), 'e1');
  },

  async 'an ordinary row raises the low rows ahead of it, but not those behind'(probe) {
    await addLow(probe, 'x1', 'a1', 'a2');
    await probe.add('a3');
    await addLow(probe, 'a4');
    assert.deepEqual(await probe.drain(COMPLETE, { lowLimit: 0 }), ['a1', 'a2', 'a3']);
    assert.equal(await claimed(probe), 'a4*,x1*');
  },

  async 'a lane is low again once its ordinary rows are taken out'(probe) {
    await addLow(probe, 'a1', 'b1');
    const claim = await probe.take('c1');
    await probe.add('a2', 'b2');
    await probe.queue.withdraw({ id: 'a2' });
    await probe.complete(claim, { completes: ['b2'] });
    assert.equal(await claimed(probe, { lowLimit: 0 }), '');
    assert.equal(await claimed(probe), 'a1*,b1*');
  },

  async 'a low row stays low after a wait and after a crash'(first, subject) {
    await addLow(first, 'a1', 'b1');
    const dueAt = Date.now() + HOUR_MS;
    await first.settleFirst({ kind: 'release', dueAt });
    const probe = new Probe(await subject.restart());
    await probe.sweep();
    assert.equal(await claimed(probe, { lowLimit: 0 }, dueAt), '');
    assert.equal(await claimed(probe, {}, dueAt), 'a1*,b1*');
  },

  async 'an ordinary row that is resubmitted raises its lane'(probe) {
    await probe.settle(await probe.take('a1'), FAILURE);
    await addLow(probe, 'a2');
    await probe.queue.resubmit({ now: Date.now(), id: 'a1' });
    assert.deepEqual(await probe.drain(COMPLETE, { lowLimit: 0 }), ['a2', 'a1']);
  },
};
