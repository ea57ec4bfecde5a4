/** Rows for other queues, steps, results and lane states. */
import assert from 'node:assert/strict';
import type { Effects } from '../../core/effects.ts';
import type { Claim, NewRow, Write } from '../../core/queue.ts';
import { COMPLETE, FAILURE, FOR_EVER, HOUR_MS, idsOf, ODD_STRINGS } from './probe.ts';
import { Probe, timer, type Checks } from './probe.ts';

function rowFor(
  { queue }: Probe,
  id: string,
  rest?: Partial<NewRow>,
): NonNullable<Effects['rows']>[number] {
  return { address: queue.address, row: { id, lane: id[0], payload: '0', ...rest } };
}

function saveStep(
  probe: Probe,
  claim: Claim | undefined,
  name: string,
  value: string,
): Promise<boolean> {
  return probe.settle(claim, {
    kind: 'hold',
    progress: '1',
    effects: { steps: [{ name, value }] },
  });
}

async function lanesWithState(probe: Probe, limit: number): Promise<string[]> {
  const lanes: string[] = [];
  let after: string | undefined;
  do {
    const page = await probe.queue.lanesWithState({ after, limit });
    assert.ok(page.lanes.length <= limit && lanes.length < 100);
    lanes.push(...page.lanes);
    after = page.next;
  } while (after !== undefined);
  return lanes.sort();
}

export const effectChecks: Checks = {
  async 'a write adds rows to any queue, in order, after its replies and once'(probe, { store }) {
    const [outbox, inbox, far] = [
      new Probe(store, 'a', 'out'),
      new Probe(store, 'b'),
      new Probe(store, 'c\0', 'out'),
    ];
    await inbox.commit('x0', {});
    await probe.commit('a1', {
      outbound: [{ id: 'r2', lane: 'r', payload: '0' }],
      rows: [
        rowFor(outbox, 'r1'),
        rowFor(outbox, 'r2'),
        rowFor(inbox, 'y1', { low: true }),
        ...['x2', 'x0', 'x1', 'x2'].map((id) => rowFor(inbox, id)),
        rowFor(far, 'x1'),
        rowFor(probe, 'a1'),
        rowFor(probe, 'a2'),
      ],
    });
    assert.equal((await inbox.queue.count({})).backlog, 3);
    assert.deepEqual(
      [await outbox.drain(), await inbox.drain(), await far.drain(), await probe.drain()],
      [['r2', 'r1'], ['x2', 'x1', 'y1'], ['x1'], ['a2']],
    );
  },

  async 'watchers are notified of rows that another queue adds'(probe, { store }) {
    const other = new Probe(store, 'b');
    const woken = other.claimWhenWoken();
    await probe.commit('a1', { rows: [rowFor(other, 'x1')] });
    assert.deepEqual(idsOf(await woken), ['x1']);
  },

  async 'a claim that has ended leaves no row, timer, step, result or shared data, and erases nothing'(
    probe,
    { store },
  ) {
    await probe.commit('b1', { laneState: '1' });
    const stale = await probe.take('a1');
    await probe.settle(stale, { kind: 'release', progress: '1' });
    await probe.claim();
    const effects: Effects = {
      rows: [rowFor(probe, 'c1')],
      timers: [timer('n', 't1')],
      results: [{ value: '1', keepUntil: Date.now() + HOUR_MS }],
      shared: { reads: [], writes: [{ key: 'k', value: '1' }] },
      forget: { lane: 'b', destination: 'b', includesUnmarked: true },
    };
    const next = { id: 'a9', payload: '0' };
    assert.equal(await saveStep(probe, stale, 'n', '1'), false);
    assert.equal(await probe.settle(stale, { kind: 'complete', next, effects }), false);
    assert.deepEqual(await probe.queue.count({}), {
      backlog: 1,
      backlogBytes: 4,
      completed: 1,
      failed: 0,
    });
    assert.equal(await probe.queue.step({ id: 'a1', name: 'n' }), undefined);
    assert.equal(await probe.queue.result({ id: 'a1' }), undefined);
    assert.deepEqual(
      [await store.readShared({ key: 'k' }), await probe.queue.laneState({ lane: 'b' })],
      [[], '1'],
    );
  },

  async "steps last through a retry, a crash, a failure and an operator's retry"(first, subject) {
    await saveStep(first, await first.take('a1'), 'x', '"one"');
    const probe = new Probe(await subject.restart());
    await probe.sweep();
    const steps = [
      { name: 'y', value: '2' },
      { name: 'z', value: 'null' },
    ];
    const [claim] = await probe.claim();
    await probe.settle(claim, { kind: 'hold', effects: { steps } });
    await probe.settle(claim, { kind: 'release' });
    await probe.settleFirst(FAILURE);
    await probe.queue.resubmit({ now: Date.now(), id: 'a1' });
    assert.equal((await probe.claim())[0]?.progress, '1');
    const found = await Promise.all(
      ['x', 'y', 'z', 'w'].map((name) => probe.queue.step({ id: 'a1', name })),
    );
    assert.deepEqual(found, ['"one"', '2', 'null', undefined]);
  },

  async 'steps written at once leave the last progress, and none follows the end of the claim'(
    probe,
  ) {
    await probe.add('a1', 'b1');
    const [a, b] = await probe.claim();
    const step = ({ token }: Claim, name: string, progress?: string): Write => ({
      token,
      settlement: { kind: 'hold', progress, effects: { steps: [{ name, value: '0' }] } },
    });
    const release = ({ token }: Claim): Write => ({ token, settlement: { kind: 'release' } });
    const writes = [step(a!, 'w', '1'), step(b!, 'w', '7'), step(a!, 'x', '2'), step(a!, 'y')];
    writes.push(release(a!), step(a!, 'z', '3'), release(b!));
    const { written } = await probe.queue.exchange({ now: Date.now(), writes });
    assert.deepEqual(written, [true, true, true, true, true, false, true]);
    const found = ['w', 'x', 'y', 'z'].map((name) => probe.queue.step({ id: 'a1', name }));
    assert.deepEqual(await Promise.all(found), ['0', '0', '0', undefined]);
    assert.deepEqual(
      (await probe.claim()).map(({ progress }) => progress),
      ['2', '7'],
    );
  },

  async 'steps go when their row is completed, withdrawn, discarded or pruned, and no others do'(
    probe,
    { store },
  ) {
    const ids = ['a1', 'b1', 'c1', 'd1', 'e1', 'f1', 'g1'];
    const other = new Probe(store, 'b');
    await saveStep(other, await other.take('a1'), 'n', '2');
    await probe.add(...ids);
    const claims = await probe.claim();
    for (const claim of claims) await saveStep(probe, claim, 'n', '1');
    const [a, , c, d, e, f] = claims;
    for (const claim of [c, d, e]) await probe.settle(claim, FAILURE);
    await probe.complete(a, { completes: ['b1', 'c1'] });
    await probe.queue.discard({ now: Date.now(), id: 'd1' });
    await probe.queue.prune({ now: Date.now(), retention: { ...FOR_EVER, failedMaxEntries: 0 } });
    await probe.queue.withdraw({ id: 'f1', token: f!.token });
    await probe.add('e1', 'f1');
    const found = await Promise.all(ids.map((id) => probe.queue.step({ id, name: 'n' })));
    assert.deepEqual(
      ids.filter((_, n) => found[n] !== undefined),
      ['g1'],
    );
    assert.equal(await other.queue.step({ id: 'a1', name: 'n' }), '2');
  },

  async 'a result is kept until the first prune after its time, across a restart'(first, subject) {
    const keepUntil = Date.now() + HOUR_MS;
    await first.commit('a1', { results: [{ value: '"soon"', keepUntil }] });
    await first.commit('a2', { results: [{ value: '"late"', keepUntil: keepUntil + HOUR_MS }] });
    const store = await subject.restart();
    const { queue } = new Probe(store);
    async function resultsAt(now: number): Promise<unknown> {
      await queue.prune({ now, retention: FOR_EVER });
      return Promise.all(['a1', 'a2'].map((id) => queue.result({ id })));
    }
    assert.equal(await new Probe(store, 'b').queue.result({ id: 'a1' }), undefined);
    assert.deepEqual(await resultsAt(keepUntil - 1), ['"soon"', '"late"']);
    assert.deepEqual(await resultsAt(keepUntil + 1), [undefined, '"late"']);
  },

  async 'the lanes that have a state are listed by page, each once'(probe, { store }) {
    assert.deepEqual(await lanesWithState(probe, 2), []);
    await new Probe(store, 'b').commit('x1', { laneState: '1' });
    for (const id of ['c1', 'a1', 'e1', 'b1', 'd1']) await probe.commit(id, { laneState: '1' });
    await probe.commit('b2', { laneState: null });
    await probe.settle(await probe.take('f1'), COMPLETE);
    for (const limit of [1, 2, 3, 9])
      assert.deepEqual(await lanesWithState(probe, limit), ['a', 'c', 'd', 'e']);
  },

  async "any string survives as a step's name, a result's id or a lane with a state"(probe) {
    const claim = await probe.take('a1');
    for (const text of ODD_STRINGS) {
      const value = JSON.stringify(text);
      await saveStep(probe, claim, text, value);
      await probe.commit(text, { laneState: value, results: [{ value, keepUntil: 0 }] }, text);
    }
    for (const text of ODD_STRINGS) {
      assert.equal(await probe.queue.step({ id: 'a1', name: text }), JSON.stringify(text));
      assert.equal(await probe.queue.result({ id: text }), JSON.stringify(text));
    }
    assert.deepEqual(await lanesWithState(probe, 1), ODD_STRINGS.toSorted());
  },
};
