/** How timers and questions are set, found and counted. */
import assert from 'node:assert/strict';
import { MAX_TIMERS_FOR_TAGS } from '../../core/queue.ts';
import { COMPLETE, HOUR_MS, ODD_STRINGS, Probe, question, timer, type Checks } from './probe.ts';

export const timerChecks: Checks = {
  async 'timers commit with a write, survive a restart, and do not hold up their lane'(
    first,
    subject,
  ) {
    const dueAt = Date.now() + 100_000 * HOUR_MS;
    await first.commit('a1', {
      timers: [timer('n', 't1', { dueAt, rule: 'daily' }), question('n', 'q1')],
    });
    const probe = new Probe(await subject.restart());
    const [stored] = await probe.queue.timers({ kind: 'timer', limit: 9, withPayload: true });
    assert.deepEqual(
      [
        stored?.lane,
        stored?.kind,
        stored?.name,
        stored?.id,
        stored?.dueAt,
        stored?.rule,
        stored?.payload,
      ],
      ['a', 'timer', 'n', 't1', dueAt, 'daily', '"t1"'],
    );
    const [asked] = await probe.queue.timers({ kind: 'question', lane: 'a', limit: 9 });
    assert.deepEqual(
      [asked?.id, asked?.dueAt, asked?.rule, asked?.payload],
      ['q1', undefined, undefined, undefined],
    );
    assert.deepEqual(await probe.statesOf('t1', 'q1'), [undefined, undefined]);
    await probe.take('a2');
  },

  async 'a name belongs to one kind, lane and queue, and setting it again replaces its timer'(
    probe,
    { store },
  ) {
    const other = new Probe(store, 'b');
    await other.schedule('a', timer('n', 'o1', { dueAt: 1 }));
    await probe.schedule('b', timer('n', 't1', { dueAt: 1 }));
    await probe.commit('a1', {
      timers: [timer('n', 't2', { dueAt: 2 }), question('n', 'q1', { dueAt: 3 })],
    });
    await probe.commit('a2', {
      timers: [timer('n', 't3', { dueAt: 4 }), { kind: 'timer', name: 'unknown' }],
    });
    assert.deepEqual(await probe.timerIds(), ['t1', 't3']);
    await probe.commit('a3', { timers: [{ kind: 'timer', name: 'n' }] });
    assert.deepEqual([await probe.drain(), await other.drain()], [['t1', 'q1'], ['o1']]);
  },

  async 'a timer that replaces one with the same rule keeps its time'(probe) {
    async function replace(id: string, dueAt: number, rule?: string): Promise<unknown> {
      await probe.schedule('a', timer('n', id, { dueAt, rule }));
      const stored = await probe.queue.timers({ kind: 'timer', limit: 9, withPayload: true });
      return stored.map((each) => `${each.payload} ${each.dueAt}`).join();
    }
    assert.equal(await replace('t1', 10, 'daily'), '"t1" 10');
    assert.equal(await replace('t2', 20, 'daily'), '"t2" 10');
    assert.equal(await replace('t3', 30, 'hourly'), '"t3" 30');
    assert.equal(await replace('t4', 40), '"t4" 40');
    assert.equal(await replace('t5', 50), '"t5" 50');
  },

  async 'timers are listed soonest first, and found by name or by a whole tag'(probe) {
    await probe.schedule('b', question('x', 'q0', { dueAt: 15, tags: ['yes'] }));
    await probe.commit('a1', {
      timers: [
        question('w', 'q1', { tags: ['yes', 'a_b'] }),
        question('x', 'q2', { dueAt: 20, tags: ['no', 'yes'] }),
        question('y', 'q3', { dueAt: 10, tags: ['yes-no', 'a-b', 'YES'] }),
        timer('z', 't1', { dueAt: 5, tags: ['yes'] }),
      ],
    });
    const found = async (query: object): Promise<string> =>
      (await probe.timerIds({ kind: 'question', lane: 'a', ...query })).join();
    assert.equal(await found({ lane: undefined }), 'q3,q0,q2,q1');
    assert.equal(await found({ lane: undefined, limit: 2 }), 'q3,q0');
    assert.deepEqual([await found({}), await found({ limit: 2 })], ['q3,q2,q1', 'q3,q2']);
    assert.deepEqual(
      [await found({ names: ['w', 'y', 'z'] }), await found({ names: [] })],
      ['q3,q1', ''],
    );
    const tagged = await Promise.all(['yes', 'a_b', 'no', 'ye'].map((tag) => found({ tag })));
    assert.deepEqual(tagged, ['q2,q1', 'q1', 'q2', '']);
    await probe.schedule('a', question('x', 'q4'));
    assert.equal(await found({ tag: 'yes' }), 'q1');
  },

  async 'a timer shows which rows were admitted after it was set, across a restart'(
    first,
    subject,
  ) {
    const before = await first.take('a1');
    await first.complete(before, { timers: [question('n', 'q1')] });
    const probe = new Probe(await subject.restart());
    const after = await probe.take('a2');
    const [asked] = await probe.queue.timers({ kind: 'question', limit: 1 });
    assert.deepEqual([before.order > asked!.order, after.order > asked!.order], [false, true]);
  },

  async 'a claim has the tags of its lane’s questions, unless the lane has many timers'(probe) {
    const tagsIn = async (id: string): Promise<string[] | undefined> => {
      const claim = await probe.take(id);
      await probe.settle(claim, COMPLETE);
      return claim.tags?.split(' ').toSorted();
    };
    await probe.schedule('b', question('x', 'q0', { tags: ['other'] }));
    await probe.schedule('a', question('x', 'q1', { tags: ['yes', 'no'] }));
    await probe.schedule('a', question('y', 'q2', { tags: ['ok'] }));
    await probe.schedule('a', question('z', 'q3', { tags: [] }));
    const timers = Array.from({ length: MAX_TIMERS_FOR_TAGS - 3 }, (_, n) =>
      timer(`n${n}`, `t${n}`),
    );
    await probe.commit('a1', { timers });
    assert.deepEqual([await tagsIn('a2'), await tagsIn('c1')], [['no', 'ok', 'yes'], undefined]);
    await probe.schedule('a', timer('last', 'last'));
    assert.equal(await tagsIn('a3'), undefined);
  },

  async 'timers are counted by kind, for the queue and for the lane of a claim'(probe, { store }) {
    await probe.schedule('b', timer('x', 't0'));
    await probe.commit('a1', { timers: [timer('x', 't1'), timer('y', 't2'), question('x', 'q1')] });
    await probe.schedule('a', timer('y', 't3'));
    const [a, c] = [await probe.take('a2'), await probe.take('c1')];
    assert.deepEqual([a.timers, a.questions, c.timers, c.questions], [2, 1, undefined, undefined]);
    const counts = [
      await probe.queue.count({}),
      (await probe.poll()).counts,
      (await store.accounts())[0]!.inbox,
    ];
    for (const { timers, questions, backlog } of counts)
      assert.deepEqual([timers, questions, backlog], [3, 1, 2]);

    await probe.schedule('b', { kind: 'timer', name: 'x' });
    await probe.settle(c, COMPLETE);
    await probe.complete(a, {
      timers: [
        { kind: 'timer', name: 'x' },
        { kind: 'timer', name: 'y' },
        { kind: 'question', name: 'x' },
      ],
    });
    assert.deepEqual(await probe.queue.count({}), {
      backlog: 0,
      backlogBytes: 0,
      completed: 3,
      failed: 0,
    });
  },

  async 'a lane at its limit of timers refuses a new one, but lets one be replaced or removed'(
    probe,
  ) {
    const changes = [
      ['a', timer('x', 't1', { dueAt: 1 }), true],
      ['a', timer('y', 't2', { dueAt: 2 }), true],
      ['a', timer('z', 't3', { dueAt: 3 }), false],
      ['a', question('z', 'q1'), true],
      ['b', timer('z', 't4', { dueAt: 4 }), true],
      ['a', timer('y', 't5', { dueAt: 5 }), true],
      ['a', { kind: 'timer', name: 'x' }, true],
      ['a', timer('w', 't6', { dueAt: 6 }), true],
    ] as const;
    for (const [lane, change, isTaken] of changes)
      assert.equal(await probe.schedule(lane, change, 2), isTaken);
    assert.deepEqual(await probe.timerIds(), ['t4', 't5', 't6']);
  },

  async "any string survives as a timer's lane, name, id or rule"(probe) {
    for (const [dueAt, text] of ODD_STRINGS.entries()) {
      await probe.schedule(text, timer(text, text, { dueAt, rule: text }));
      await probe.schedule('a', question(text, `q${dueAt}`));
    }
    for (const [n, text] of ODD_STRINGS.entries()) {
      const found = await probe.queue.timers({ kind: 'timer', lane: text, limit: 9 });
      assert.deepEqual(
        found.map(({ lane, name, id, rule }) => [lane, name, id, rule]),
        [[text, text, text, text]],
      );
      assert.deepEqual(await probe.timerIds({ kind: 'question', lane: 'a', names: [text] }), [
        `q${n}`,
      ]);
    }
    const claims = await probe.claim();
    assert.deepEqual(
      claims.map(({ id, lane, timers }) => [id, lane, timers]),
      ODD_STRINGS.map((text) => [text, text, 1]),
    );
    for (const claim of claims) await probe.settle(claim, COMPLETE);
    assert.equal((await probe.queue.count({})).timers, undefined);
  },
};
