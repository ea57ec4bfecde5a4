/** How a timer becomes a row, and what then becomes of both. A timer with a small `dueAt` is long due. */
import assert from 'node:assert/strict';
import { COMPLETE, FAILURE, HOUR_MS, idsOf, Probe, question, timer, type Checks } from './probe.ts';

export const firingChecks: Checks = {
  async 'a timer fires once and never early, as a low row of its lane'(probe) {
    const dueAt = Date.now() + HOUR_MS;
    await probe.commit('a1', {
      laneState: '7',
      timers: [timer('n', 't1', { dueAt }), question('n', 'q1')],
    });
    const early = await probe.poll({}, dueAt - 1);
    assert.deepEqual([early.claims, early.nextDueAt, early.counts.backlog], [[], dueAt, 0]);
    const [claim] = await probe.claim({}, dueAt);
    assert.deepEqual(
      [claim?.id, claim?.lane, claim?.payload, claim?.laneState, claim?.low, claim?.attempts],
      ['t1', 'a', '"t1"', '7', true, 1],
    );
    await probe.settle(claim, COMPLETE, dueAt);
    const late = await probe.poll({}, dueAt + 100_000 * HOUR_MS);
    assert.deepEqual([late.claims, late.nextDueAt], [[], undefined]);
    assert.deepEqual(late.counts, {
      backlog: 0,
      backlogBytes: 0,
      completed: 2,
      failed: 0,
      questions: 1,
    });
  },

  async 'timers fire in order of their time, then of being set, and behind the rows of their lane'(
    first,
    subject,
  ) {
    await first.schedule('a', timer('z', 't4', { dueAt: 20 }));
    await first.schedule('b', question('y', 't3', { dueAt: 20 }));
    await first.commit('a1', {
      timers: [
        timer('x', 't2', { dueAt: 20 }),
        timer('w', 't1', { dueAt: 20 }),
        timer('v', 't5', { dueAt: 10 }),
      ],
    });
    await first.add('a2');
    const probe = new Probe(await subject.restart());
    assert.deepEqual(await probe.drain(), ['a2', 't5', 't4', 't3', 't2', 't1']);
  },

  async 'timers fire only to fill the room that ready low lanes leave'(probe) {
    await Promise.all(
      Array.from({ length: 20 }, (_, n) =>
        probe.schedule(`${n}`, timer('n', `t${n}`, { dueAt: n })),
      ),
    );
    const none = await probe.poll({ lowLimit: 0 });
    assert.deepEqual([none.claims, none.counts.backlog, none.nextDueAt], [[], 0, undefined]);
    await probe.append([{ id: 'x1', lane: 'x', payload: '0', low: true }]);
    await probe.add('a1');
    const { claims, counts } = await probe.poll({ lowLimit: 3 });
    assert.deepEqual([idsOf(claims).sort(), counts.backlog], [['a1', 't0', 't1', 'x1'], 4]);
  },

  async 'timers behind a busy lane do not keep the timers of other lanes from firing'(probe) {
    await probe.take('a1');
    for (const dueAt of [1, 2, 3])
      await probe.schedule('a', timer(`${dueAt}`, `t${dueAt}`, { dueAt }));
    await probe.schedule('b', timer('n', 't4', { dueAt: 4 }));
    for (let polls = 1; ; polls++) {
      const { claims, nextDueAt } = await probe.poll({ lowLimit: 1 });
      if (claims.length > 0) return assert.deepEqual(idsOf(claims), ['t4']);
      assert.ok(polls < 4 && nextDueAt !== undefined && nextDueAt <= Date.now());
    }
  },

  async 'the next time to claim is the earlier of a wait and a timer'(probe) {
    const dueAt = Date.now() + HOUR_MS;
    await probe.settle(await probe.take('a1'), { kind: 'release', dueAt });
    await probe.schedule('b', timer('n', 't1', { dueAt: dueAt + 1 }));
    assert.equal((await probe.poll()).nextDueAt, dueAt);
    await probe.schedule('b', question('n', 'q1', { dueAt: dueAt - 1 }));
    assert.equal((await probe.poll()).nextDueAt, dueAt - 1);
    assert.equal((await probe.poll({ lowLimit: 0 })).nextDueAt, dueAt);
  },

  async 'a timer neither fills the backlog nor is stopped by a full one'(probe) {
    await probe.schedule('b', timer('n', 't1', { dueAt: 1 }));
    const rows = ['a1', 'a2'].map((id) => ({ id, lane: 'a', payload: '0' }));
    assert.deepEqual(await probe.append(rows, Date.now(), { maxEvents: 1, maxBytes: 2 }), [
      'accepted',
      'full',
    ]);
    const { claims, counts } = await probe.poll();
    assert.deepEqual(
      [idsOf(claims).sort(), counts.backlog, counts.backlogBytes],
      [['a1', 't1'], 2, 5],
    );
  },

  async 'a timer keeps its time through a clock step'(_, { store }) {
    for (const ms of [-HOUR_MS, HOUR_MS]) {
      const probe = new Probe(store, `${ms}`);
      const [now, dueAt] = [Date.now() + ms, Date.now() + 2 * HOUR_MS];
      await probe.schedule('a', timer('n', 't1', { dueAt }));
      await probe.queue.exchange({ now, steps: [{ ms, from: now - 1000, to: now }], writes: [] });
      assert.deepEqual(
        [await probe.claimIds({}, dueAt - 1), await probe.claimIds({}, dueAt)],
        [[], ['t1']],
      );
    }
  },

  async 'a fired timer stays stored through a retry and a crash, and fires no second row'(
    first,
    subject,
  ) {
    await first.schedule('a', timer('n', 't1', { dueAt: 1 }));
    await first.settleFirst({ kind: 'release' });
    await first.claim();
    const probe = new Probe(await subject.restart());
    await probe.sweep();
    assert.deepEqual([await probe.timerIds({ lane: 'a' }), await probe.timerIds()], [['t1'], []]);
    const { claims, counts, nextDueAt } = await probe.poll();
    assert.deepEqual(
      [claims[0]?.attempts, counts.timers, counts.backlog, nextDueAt],
      [3, 1, 1, undefined],
    );
    await probe.settle(claims[0], COMPLETE);
    assert.deepEqual([await probe.timerIds({ lane: 'a' }), await probe.drain()], [[], []]);
  },

  async 'removing or replacing a timer that has fired completes its row'(probe) {
    const turn = await probe.take('a1');
    for (const n of [1, 2, 3]) await probe.schedule('a', timer(`${n}`, `t${n}`, { dueAt: n }));
    await probe.claim();
    assert.deepEqual(await probe.statesOf('t1', 't2', 't3'), ['pending', 'pending', 'pending']);
    await probe.complete(turn, {
      timers: [{ kind: 'timer', name: '1' }, timer('2', 't4', { dueAt: 4 })],
    });
    assert.deepEqual(await probe.statesOf('t1', 't2'), ['completed', 'completed']);
    assert.deepEqual(await probe.drain(), ['t3', 't4']);
  },

  async 'replacing a timer whose row is claimed ends the claim, and the same rule fires again'(
    probe,
  ) {
    await probe.schedule('a', timer('n', 't1', { dueAt: 1, rule: 'daily' }));
    const [claim] = await probe.claim();
    await probe.schedule('a', timer('n', 't2', { dueAt: Date.now() + HOUR_MS, rule: 'daily' }));
    assert.equal(await probe.complete(claim, { laneState: '1' }), false);
    assert.deepEqual([await probe.stateOf('t1'), await probe.drain()], ['completed', ['t2']]);
  },

  async "a timer's own row can set its next time under the same rule, even as it fails"(
    _,
    { store },
  ) {
    for (const [settlement, state] of [
      [COMPLETE, 'completed'],
      [FAILURE, 'failed'],
    ] as const) {
      const probe = new Probe(store, state);
      const dueAt = Date.now() + HOUR_MS;
      await probe.schedule('a', timer('n', 't1', { dueAt: 1, rule: 'daily' }));
      await probe.settleFirst({
        ...settlement,
        effects: { timers: [timer('n', 't2', { dueAt, rule: 'daily' })] },
      });
      const { claims, nextDueAt, counts } = await probe.poll();
      assert.deepEqual(
        [await probe.stateOf('t1'), claims, nextDueAt, counts.timers],
        [state, [], dueAt, 1],
      );
    }
  },

  async 'a timer ends when its row is completed or set aside with another'(probe) {
    const turn = await probe.take('a1');
    for (const n of [1, 2]) await probe.schedule('a', timer(`${n}`, `t${n}`, { dueAt: n }));
    await probe.claim();
    const effects = { completes: ['t1'] };
    await probe.settle(turn, { kind: 'fail', reason: 'bad', message: '', also: ['t2'], effects });
    assert.deepEqual(await probe.statesOf('t1', 't2'), ['completed', 'failed']);
    assert.deepEqual(
      [await probe.timerIds({ lane: 'a' }), (await probe.queue.count({})).timers],
      [[], undefined],
    );
  },

  async 'a timer ends when a sweep sets its row aside'(first, subject) {
    await first.schedule('a', timer('n', 't1', { dueAt: 1 }));
    await first.claim();
    const probe = new Probe(await subject.restart());
    const { failed, counts } = await probe.sweep([], 1);
    assert.deepEqual([idsOf(failed), counts.timers, await probe.drain()], [['t1'], undefined, []]);
  },

  async "a dead timer's row that is resubmitted has no tie to a newer timer of its name"(probe) {
    await probe.schedule('a', timer('n', 't1', { dueAt: 1 }));
    await probe.settleFirst(FAILURE);
    assert.deepEqual(await probe.timerIds({ lane: 'a' }), []);
    await probe.schedule('a', timer('n', 't2'));
    await probe.queue.resubmit({ now: Date.now(), id: 't1' });
    await probe.schedule('a', timer('n', 't3'));
    assert.deepEqual([await probe.drain(), await probe.timerIds({ lane: 'a' })], [['t1'], ['t3']]);
  },

  async 'watchers are notified of a timer that is set from outside'(probe, { store }) {
    const woken = probe.claimWhenWoken();
    await new Probe(store).schedule('a', timer('n', 't1', { dueAt: 1 }));
    assert.deepEqual(idsOf(await woken), ['t1']);
  },
};
