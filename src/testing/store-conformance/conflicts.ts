/** Conflicts over shared data, and the lines in which their rows wait. */
import assert from 'node:assert/strict';
import { RESERVATION_MS, type Effects } from '../../core/effects.ts';
import type { Claim } from '../../core/queue.ts';
import type { Store } from '../../core/store.ts';
import { COMPLETE, FAILURE, HOUR_MS, idsOf, LEASE_MS, Probe, timer, type Checks } from './probe.ts';

/** Writes the keys without reading them. */
function set(...keys: string[]): Effects {
  return { shared: { reads: [], writes: keys.map((key) => ({ key, value: '0' })) } };
}

/** Writes the keys, having read them as absent. */
function create(...keys: string[]): Effects {
  return { shared: { ...set(...keys).shared!, reads: keys.map((key) => ({ key, version: 0 })) } };
}

/** Reads the key `k` now, and adds one to it. */
async function increment(store: Store): Promise<Effects> {
  const [{ value, version } = { value: '0', version: 0 }] = await store.readShared({ key: 'k' });
  return {
    shared: {
      reads: [{ key: 'k', version }],
      writes: [{ key: 'k', value: `${Number(value) + 1}` }],
    },
  };
}

/** Makes new rows lose a conflict over the key `k`, in the order given. */
async function lineUp(probe: Probe, ...ids: string[]): Promise<void> {
  await probe.commit('z0', set('k'));
  await probe.add(...ids.toSorted());
  const claims = await probe.claim();
  for (const id of ids)
    assert.equal(
      await probe.complete(
        claims.find((claim) => claim.id === id),
        create('k'),
      ),
      false,
    );
}

async function claimOnly(probe: Probe, id: string, now?: number): Promise<Claim> {
  const claims = await probe.claim({}, now);
  assert.deepEqual(idsOf(claims), [id]);
  return claims[0]!;
}

export const conflictChecks: Checks = {
  async 'a write conflicts if a key that it read was created, changed or deleted since'(
    probe,
    { store },
  ) {
    for (const [n, value] of ['1', '1', null].entries()) {
      const [claim, effects] = [await probe.take(`a${n}`), await increment(store)];
      await probe.commit(`b${n}`, { shared: { reads: [], writes: [{ key: 'k', value }] } });
      assert.equal(await probe.complete(claim, effects), false);
      assert.equal(
        await probe.complete(await claimOnly(probe, `a${n}`), await increment(store)),
        true,
      );
    }
    assert.equal((await store.readShared({ key: 'k' }))[0]?.value, '1');
  },

  async 'a conflict applies nothing of its write, and releases the row with a refund'(
    probe,
    { store },
  ) {
    await probe.commit('b1', { ...set('k'), laneState: '1' });
    const claim = await probe.take('a1');
    await probe.add('a2');
    const effects: Effects = {
      ...create('other', 'k'),
      laneState: '1',
      outbound: [{ id: 'r', payload: '0' }],
      completes: ['a2'],
      timers: [timer('n', 't1')],
      results: [{ value: '1', keepUntil: Date.now() + HOUR_MS }],
      forget: { lane: 'b', destination: 'b', includesUnmarked: true },
    };
    const next = { id: 'a9', payload: '0' };
    assert.equal(
      await probe.settle(claim, { kind: 'complete', progress: '1', next, effects }),
      false,
    );
    assert.equal(await probe.settle(claim, COMPLETE), false);
    const again = await claimOnly(probe, 'a1');
    assert.deepEqual([again.attempts, again.progress, again.laneState], [1, undefined, undefined]);
    assert.deepEqual(await probe.queue.count({}), {
      backlog: 2,
      backlogBytes: 8,
      completed: 1,
      failed: 0,
    });
    assert.deepEqual(
      [await store.readShared({ key: 'other' }), await new Probe(store, 'a', 'out').drain()],
      [[], []],
    );
    assert.deepEqual(
      [await probe.queue.result({ id: 'a1' }), await probe.queue.laneState({ lane: 'b' })],
      [undefined, '1'],
    );
  },

  async 'rows wait in the order of their conflicts, across a restart, and show what for'(
    first,
    subject,
  ) {
    await lineUp(first, 'c1', 'a1', 'b1');
    const store = await subject.restart();
    const probe = new Probe(store);
    await probe.sweep();
    assert.deepEqual((await probe.queue.lanes({ lane: 'b', limit: 1 }))[0]?.awaits, ['k']);
    for (const id of ['c1', 'a1', 'b1'])
      assert.equal(await probe.complete(await claimOnly(probe, id), await increment(store)), true);
    await probe.commit('d1', set('k'));
  },

  async 'a reserved key can be read by others, but a write to it joins the line'(probe, { store }) {
    await lineUp(probe, 'a1');
    const holder = await claimOnly(probe, 'a1');
    const effects = await increment(store);
    await probe.commit('b1', { shared: { ...set('other').shared!, reads: effects.shared!.reads } });
    assert.equal(await probe.complete(await probe.take('c1'), set('k')), false);
    await probe.add('c2');
    await probe.settle(holder, { kind: 'hold', progress: '1' });
    assert.deepEqual(await probe.claimIds(), []);
    assert.equal(await probe.complete(holder, effects), true);
    assert.deepEqual(await probe.drain(), ['c1', 'c2']);
  },

  async 'a row waits until it is first in the line of every key that it read or wrote'(probe) {
    await probe.commit('z1', set('x', 'y'));
    await probe.add('a1', 'b1', 'c1', 'd1', 'e1');
    const [a, b, c, d, e] = await probe.claim();
    await probe.complete(a, create('x'));
    await probe.complete(b, {
      shared: { ...create('x').shared!, writes: set('y').shared!.writes },
    });
    await probe.complete(c, create('y'));
    await probe.complete(d, create('y', 'x'));
    await probe.complete(e, create('x', 'y'));
    for (const id of ['a1', 'b1', 'c1', 'd1', 'e1'])
      await probe.settle(await claimOnly(probe, id), COMPLETE);
  },

  async 'the next in line goes however the claim or the row before it ends'(first, subject) {
    await lineUp(first, 'a1', 'b1', 'c1', 'd1', 'e1', 'f1', 'g1', 'h1');
    const now = Date.now();
    await first.settle(await claimOnly(first, 'a1'), { kind: 'release', dueAt: now + HOUR_MS });
    await first.settle(await claimOnly(first, 'b1'), FAILURE);
    await first.queue.withdraw({ id: 'c1' });
    await first.queue.forget({
      now,
      erasure: { lane: 'd', destination: 'd', includesUnmarked: true },
    });
    await first.complete(await claimOnly(first, 'e1'), { completes: ['g1'] });
    await claimOnly(first, 'f1');
    const probe = new Probe(await subject.restart());
    await probe.sweep();
    assert.deepEqual((await probe.claimIds()).sort(), ['f1', 'h1']);
  },

  async 'a sweep lets the next in line pass a slow row, which can still commit'(probe, { store }) {
    await lineUp(probe, 'a1', 'b1', 'c1');
    const slow = await claimOnly(probe, 'a1');
    const effects = await increment(store);
    await probe.sweep([slow.token]);
    assert.deepEqual(await probe.claimIds(), []);
    const now = Date.now() + RESERVATION_MS + 1000;
    await probe.queue.sweep({ now, tokens: [slow.token], leaseMs: LEASE_MS });
    const next = await claimOnly(probe, 'b1', now);
    assert.equal(await probe.settle(slow, { kind: 'complete', effects }, now), true);
    // It conflicts again, and keeps its place.
    assert.equal(await probe.settle(next, { kind: 'complete', effects }, now), false);
    await probe.settle(await claimOnly(probe, 'b1', now), COMPLETE, now);
    await claimOnly(probe, 'c1', now);
  },

  async 'a row in a queue that nobody serves holds up its line only for a time'(probe, { store }) {
    await lineUp(new Probe(store, 'b'), 'b1');
    assert.equal(await probe.complete(await probe.take('a1'), create('k')), false);
    assert.deepEqual(await probe.claimIds(), []);
    const now = Date.now() + RESERVATION_MS + 1000;
    await probe.queue.sweep({ now, tokens: [], leaseMs: LEASE_MS });
    const effects = await increment(store);
    assert.equal(
      await probe.settle(await claimOnly(probe, 'a1', now), { kind: 'complete', effects }, now),
      true,
    );
  },

  async 'watchers are notified when a row of another queue lets theirs go'(probe, { store }) {
    const other = new Probe(store, 'b');
    await lineUp(probe, 'a1');
    await other.complete(await other.take('b1'), create('k'));
    assert.deepEqual(await other.claimIds(), []);
    const woken = other.claimWhenWoken();
    await probe.drain();
    assert.deepEqual(idsOf(await woken), ['b1']);
  },

  async 'rows of several queues that add to one key lose no update, and take two claims each'(
    _,
    { store },
  ) {
    const probes = ['a', 'b', 'c'].map((accountId) => new Probe(store, accountId));
    const rows = Array.from({ length: 20 }, (__, n) => ({
      id: `${n}`,
      lane: `${n}`,
      payload: '0',
    }));
    await Promise.all(probes.map((probe) => probe.append(rows)));
    for (let total = 0; ;) {
      const claims = await Promise.all(probes.map((probe) => probe.claim()));
      if (claims.flat().length === 0) break;
      total += claims.flat().length;
      assert.ok(total <= 120 && claims.flat().every(({ attempts }) => attempts === 1));
      const effects = await increment(store);
      await Promise.all(
        probes.flatMap((probe, n) => claims[n]!.map((claim) => probe.complete(claim, effects))),
      );
    }
    assert.equal((await store.readShared({ key: 'k' }))[0]?.value, '60');
  },
};
