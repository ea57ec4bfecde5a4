import assert from 'node:assert/strict';
import { COMPLETE, FAILURE, HOUR_MS, idsOf, LEASE_MS, Probe, type Checks } from './probe.ts';

export const claimChecks: Checks = {
  async 'a known id changes nothing, and shows its state'(probe) {
    await probe.add('a1', 'b1', 'c1', 'd1');
    const [a, b] = await probe.claim({ limit: 3 });
    await probe.settle(a, COMPLETE);
    await probe.settle(b, FAILURE);
    const ids = ['a1', 'b1', 'c1', 'd1', 'e1', 'e1'];
    const results = await probe.append(ids.map((id) => ({ id, payload: '"new"' })));
    assert.deepEqual(
      results.map((result) =>
        typeof result === 'string' ? result : [result.state, result.payload],
      ),
      [
        ['completed', undefined],
        ['failed', '"b1"'],
        ['claimed', '"c1"'],
        ['pending', '"d1"'],
        'accepted',
        ['pending', '"new"'],
      ],
    );
  },

  async 'accounts and directions share nothing'(probe, { store }) {
    await probe.add('a1');
    for (const other of [new Probe(store, 'b'), new Probe(store, 'a', 'out')]) {
      assert.deepEqual(await other.claimIds(), []);
      await other.add('a1');
      const [claim] = await other.claim();
      assert.equal(await probe.settle(claim, COMPLETE), false);
    }
    assert.equal(await probe.stateOf('a1'), 'pending');
  },

  async 'only the oldest row of a free lane is claimed, in order of admission'(probe) {
    await probe.add('b1', 'a1', 'b2', 'c1', 'a2');
    const first = await probe.claim({ limit: 2 });
    assert.deepEqual(idsOf(first), ['b1', 'a1']);
    assert.deepEqual(await probe.claimIds(), ['c1']);
    await probe.settle(first[1], COMPLETE);
    assert.deepEqual(await probe.claimIds(), ['a2']);
  },

  async 'order comes from the commit, never from the clock'(probe) {
    for (const [id, now] of Object.entries({ a1: 3000, a2: 1000, a3: 2000 }))
      await probe.append([{ id, lane: 'a', payload: '0' }], now);
    assert.deepEqual(await probe.drain(), ['a1', 'a2', 'a3']);
  },

  async 'rows can be taken in order of id'(probe) {
    await probe.add('b2', 'a3', 'b1', 'a1');
    assert.deepEqual(await probe.drain(COMPLETE, { orderBy: 'id' }), ['a1', 'a3', 'b1', 'b2']);
  },

  async 'a row without a lane is its own, even if a lane has its name'(probe) {
    const rows = [{ id: 'x' }, { id: 'y' }, { id: 'z', lane: 'x' }];
    const entries = rows.map((row) => ({ row: { ...row, payload: '0' } }));
    await probe.queue.append({ now: 0, entries });
    assert.deepEqual(
      (await probe.claim()).map(({ lane }) => lane),
      [undefined, undefined, 'x'],
    );
  },

  async 'claims made at once never share a lane'(probe) {
    await probe.add('a1', 'a2', 'b1', 'b2', 'c1');
    const claims = await Promise.all(Array.from({ length: 8 }, () => probe.claimIds({ limit: 2 })));
    assert.deepEqual(claims.flat().sort(), ['a1', 'b1', 'c1']);
  },

  async 'a settled or reissued claim can write nothing'(probe, { store }) {
    await probe.add('a1');
    const [stale] = await probe.claim();
    await probe.settle(stale, { kind: 'release' });
    const [current] = await probe.claim();
    const effects = { laneState: '1', outbound: [{ id: 'r', payload: '0' }] };
    for (const settlement of [COMPLETE, FAILURE, { kind: 'hold' }, { kind: 'release' }] as const) {
      assert.equal(await probe.settle(stale, { ...settlement, effects }), false);
    }
    assert.deepEqual((await probe.sweep([stale!.token, current!.token])).lost, [stale!.token]);
    assert.equal(await probe.queue.laneState({ lane: 'a' }), undefined);
    assert.equal(await new Probe(store, 'a', 'out').stateOf('r'), undefined);
    assert.equal(await probe.settle(current, COMPLETE), true);
    assert.equal(await probe.settle(current, COMPLETE), false);
  },

  async 'completion, state and replies commit together, and the first content of a reply stands'(
    probe,
    { store },
  ) {
    await probe.add('a1', 'a2', 'a3');
    const reply = (payload: string): object => ({ outbound: [{ id: 'r', lane: 'a', payload }] });
    const [first] = await probe.claim();
    await probe.settle(first, { kind: 'hold', effects: reply('"early"') });
    await probe.settle(first, {
      kind: 'complete',
      effects: { laneState: '{"n":1}', ...reply('"late"') },
    });
    const [second] = await probe.claim();
    assert.equal(second?.laneState, '{"n":1}');
    assert.deepEqual(
      (await new Probe(store, 'a', 'out').claim()).map(({ payload }) => payload),
      ['"early"'],
    );
    await probe.settle(second, { kind: 'complete', effects: { laneState: null } });
    assert.equal((await probe.claim())[0]?.laneState, undefined);
  },

  async 'one exchange completes a row and claims the next in its lane'(probe) {
    await probe.add('a1', 'a2');
    const [first] = await probe.claim();
    const writes = [{ token: first!.token, settlement: COMPLETE }];
    const claim = { limit: 1, leaseMs: LEASE_MS };
    const result = await probe.queue.exchange({ now: Date.now(), writes, claim });
    assert.deepEqual([result.written, result.claims[0]?.id], [[true], 'a2']);
    assert.deepEqual(result.counts, { backlog: 1, backlogBytes: 4, completed: 1, failed: 0 });
  },

  async 'a completion can take other rows with it'(probe) {
    await probe.add('a1', 'a2', 'a3', 'a4', 'b1');
    const [a, b] = await probe.claim();
    await probe.settle(a, {
      kind: 'complete',
      effects: { completes: ['a2', 'a3', 'b1', 'unknown'] },
    });
    assert.equal(await probe.settle(b, COMPLETE), false);
    assert.deepEqual(await probe.drain(), ['a4']);
    assert.equal((await probe.queue.count({})).completed, 5);
  },

  async 'a lane that waits holds back its own rows only, across a restart'(probe, subject) {
    await probe.add('a1', 'a2', 'b1');
    const dueAt = Date.now() + HOUR_MS;
    const [claim] = await probe.claim({ limit: 1 });
    await probe.settle(claim, { kind: 'release', dueAt, error: 'oops', progress: '[1]' });
    const next = new Probe(await subject.restart());
    assert.deepEqual(await next.drain(), ['b1']);
    assert.equal((await next.queue.exchange({ now: Date.now(), writes: [] })).nextDueAt, dueAt);
    assert.deepEqual(await next.claimIds({}, dueAt - 1), []);
    const [again] = await next.claim({}, dueAt);
    assert.deepEqual(
      [again?.id, again?.attempts, again?.lastError, again?.progress],
      ['a1', 2, 'oops', '[1]'],
    );
  },

  async 'a completion can pause its lane, and keeps its progress'(probe) {
    await probe.add('a1', 'a2');
    const pauseUntil = Date.now() + HOUR_MS;
    await probe.settleFirst({ kind: 'complete', pauseUntil, progress: '"receipt"' });
    assert.equal((await probe.queue.find({ id: 'a1' }))?.progress, '"receipt"');
    assert.deepEqual([await probe.claimIds(), await probe.claimIds({}, pauseUntil)], [[], ['a2']]);
  },

  async 'a refund takes the attempt back'(probe) {
    await probe.add('a1');
    await probe.settleFirst({ kind: 'release', refund: true });
    assert.equal((await probe.claim())[0]?.attempts, 1);
  },

  async 'control rows pass a busy lane, under a limit of their own'(probe) {
    await probe.add('a1', 'b1');
    await probe.claim({ limit: 1 });
    await probe.append([{ id: 'stop', lane: 'a', payload: '0', control: true }], 0);
    const claims = await probe.claim({ limit: 0, controlLimit: 1 });
    assert.deepEqual(
      claims.map(({ id, control }) => [id, control]),
      [['stop', true]],
    );
  },
};
