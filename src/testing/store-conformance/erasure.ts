/** What `forget` erases, and what it spares. */
import assert from 'node:assert/strict';
import type { Erasure } from '../../core/effects.ts';
import type { NewRow } from '../../core/queue.ts';
import {
  COMPLETE,
  FAILURE,
  HOUR_MS,
  idsOf,
  ODD_STRINGS,
  Probe,
  question,
  timer,
  type Checks,
} from './probe.ts';

function erasureOf(lane: string, rest?: Partial<Erasure>): Erasure {
  return { lane, destination: 'd', includesUnmarked: false, ...rest };
}

function forget(probe: Probe, lane: string, rest?: Partial<Erasure>): Promise<void> {
  return probe.queue.forget({ now: Date.now(), erasure: erasureOf(lane, rest) });
}

function send(id: string, about?: string, lane = 'd'): NewRow {
  return { id, lane, about, payload: '0' };
}

/** Gives a lane one of everything that can be erased. The ids begin with `id`. */
async function fill(probe: Probe, lane: string, id: string): Promise<void> {
  const effects = {
    laneState: '1',
    timers: [timer('n', `${id} timer`), question('n', `${id} question`)],
    results: [{ value: '1', keepUntil: Date.now() + HOUR_MS }],
    outbound: [send(`${id} reply`, lane)],
  };
  await probe.commit(`${id} done`, effects, lane);
  const claim = await probe.take(`${id} dead`, lane);
  await probe.settle(claim, {
    kind: 'hold',
    progress: '1',
    effects: { steps: [{ name: 'n', value: '1' }] },
  });
  await probe.settle(claim, FAILURE);
  await probe.append([{ id: `${id} control`, lane, payload: '0', control: true }]);
}

/** How many of the eight things that `fill` stored are left. */
async function countLeft(
  { queue }: Probe,
  outbox: Probe,
  lane: string,
  id: string,
): Promise<number> {
  const found = await Promise.all([
    queue.laneState({ lane }),
    queue.timers({ kind: 'timer', lane, limit: 1 }).then(([first]) => first),
    queue.timers({ kind: 'question', lane, limit: 1 }).then(([first]) => first),
    queue.result({ id: `${id} done` }),
    queue.step({ id: `${id} dead`, name: 'n' }),
    queue.find({ id: `${id} dead` }).then((row) => row?.payload ?? row?.progress),
    queue.find({ id: `${id} control` }).then((row) => row?.payload),
    outbox.queue.find({ id: `${id} reply` }).then((row) => row?.payload),
  ]);
  return found.filter((each) => each !== undefined).length;
}

export const erasureChecks: Checks = {
  async 'a conversation is erased with its threads, for good, and no other is'(first, subject) {
    const lanes = Object.entries({
      a: 0,
      'a/': 0,
      'a/1': 0,
      'a/1/😀': 0,
      'a.': 8,
      a0: 8,
      A: 8,
      'A/1': 8,
      'b/a': 8,
    });
    for (const [lane] of lanes) await fill(first, lane, lane);
    await fill(new Probe(subject.store, 'b'), 'a', 'a');
    await forget(first, 'a');
    const store = await subject.restart();
    const [probe, outbox] = [new Probe(store), new Probe(store, 'a', 'out')];
    for (const [lane, left] of lanes)
      assert.deepEqual([lane, await countLeft(probe, outbox, lane, lane)], [lane, left]);
    assert.equal(await countLeft(new Probe(store, 'b'), new Probe(store, 'b', 'out'), 'a', 'a'), 8);
    assert.deepEqual(await probe.queue.count({}), {
      backlog: 5,
      backlogBytes: 5,
      completed: 17,
      failed: 5,
      timers: 5,
      questions: 5,
    });
  },

  async 'any string can name a conversation to erase, and matches only itself'(probe, { store }) {
    const lanes = ['%', '_', '*', '\\', ...ODD_STRINGS, 'a'];
    const outbox = new Probe(store, 'a', 'out');
    for (const [n, lane] of lanes.entries()) await fill(probe, `${lane}/\0`, `${n}`);
    for (const [n, lane] of lanes.entries()) {
      const before = await countLeft(probe, outbox, `${lane}/\0`, `${n}`);
      await forget(probe, lane);
      assert.deepEqual(
        [n, before, await countLeft(probe, outbox, `${lane}/\0`, `${n}`)],
        [n, 8, 0],
      );
    }
  },

  async 'erased rows lose their claims and stay known, and their lane starts afresh'(probe) {
    await probe.schedule('a/1', timer('n', 't1', { dueAt: 1 }));
    await probe.add('a1', 'a2');
    await probe.append([
      { id: 'stop', lane: 'a', payload: '0', control: true },
      { id: 'late', lane: 'a/2', payload: '0' },
    ]);
    const claims = await probe.claim({ controlLimit: 1 });
    assert.deepEqual(idsOf(claims).sort(), ['a1', 'late', 'stop', 't1']);
    for (const claim of claims) {
      const wait = { kind: 'release', dueAt: Date.now() + HOUR_MS } as const;
      await probe.settle(claim, {
        ...(claim.id === 'late' ? wait : { kind: 'hold' }),
        progress: '1',
      });
    }
    await forget(probe, 'a');
    for (const claim of claims)
      assert.equal(await probe.complete(claim, { laneState: '1' }), false);
    for (const id of ['a2', ...idsOf(claims)]) {
      const row = await probe.queue.find({ id });
      assert.deepEqual(
        [row?.state, row?.payload, row?.progress],
        ['completed', undefined, undefined],
      );
    }
    assert.deepEqual(await probe.queue.count({}), {
      backlog: 0,
      backlogBytes: 0,
      completed: 5,
      failed: 0,
    });
    await probe.add('a1', 'a2');
    await probe.take('a3');
    await probe.take('new', 'a/2');
  },

  async 'only the sends of the destination that are about the conversation are erased'(
    probe,
    { store },
  ) {
    const outbox = new Probe(store, 'a', 'out');
    await outbox.append([
      send('dead', 'a'),
      send('retried', 'a/1'),
      send('claimed', 'a'),
      send('unmarked'),
    ]);
    await outbox.append([send('other', 'ab'), send('k_1', 'a'), send('kx1', 'a'), send('k_2')]);
    await outbox.settleFirst({ ...FAILURE, progress: '1' });
    await outbox.settleFirst(FAILURE);
    await outbox.queue.resubmit({ now: Date.now(), id: 'retried' });
    const [claim] = await outbox.claim();
    await outbox.append([send('far', 'a', 'e'), send('far unmarked', undefined, 'e')]);
    const unfinished = async (): Promise<string[]> =>
      idsOf(await outbox.queue.list({ state: 'unfinished', limit: 9 }));

    await forget(probe, 'a', { keepPrefix: 'k_' });
    assert.deepEqual(await unfinished(), [
      'unmarked',
      'other',
      'k_1',
      'k_2',
      'far',
      'far unmarked',
    ]);
    const dead = await outbox.queue.find({ id: 'dead' });
    assert.deepEqual(
      [dead?.state, dead?.progress, await outbox.settle(claim, COMPLETE)],
      ['completed', undefined, false],
    );
    await forget(probe, 'a', { keepPrefix: 'k_', includesUnmarked: true });
    assert.deepEqual(await outbox.drain(), ['other', 'k_1', 'k_2', 'far', 'far unmarked']);
  },

  async 'shared keys are erased only by their prefix, and a turn that read one conflicts'(
    probe,
    { store },
  ) {
    const keys = ['u', 'uX%', 'u_%', 'u_%/😀', 'u_x'];
    const left = async (): Promise<string[]> =>
      (await store.readShared({ prefix: '', limit: 9 })).map(({ key }) => key);
    await probe.commit('a1', {
      shared: { reads: [], writes: keys.map((key) => ({ key, value: '1' })) },
    });
    await forget(probe, 'a');
    assert.deepEqual(await left(), keys);
    const claim = await probe.take('b1');
    const reads = (await store.readShared({ key: 'u_%' })).map(({ key, version }) => ({
      key,
      version,
    }));
    await forget(probe, 'a', { sharedPrefix: 'u_%' });
    assert.equal(
      await probe.complete(claim, { shared: { reads, writes: [{ key: 'u_%', value: '2' }] } }),
      false,
    );
    assert.deepEqual(await left(), ['u', 'uX%', 'u_x']);
  },

  async 'a write that erases its own conversation keeps its other effects'(probe, { store }) {
    const outbox = new Probe(store, 'a', 'out');
    await fill(probe, 'a', 'old');
    await probe.commit('b1', { shared: { reads: [], writes: [{ key: 'u/old', value: '1' }] } });
    const claim = await probe.take('a1');
    await probe.add('a2');
    const written = await probe.complete(claim, {
      forget: erasureOf('a', { sharedPrefix: 'u/' }),
      laneState: '2',
      outbound: [send('bye', 'a')],
      timers: [timer('new', 't1')],
      results: [{ value: '2', keepUntil: Date.now() + HOUR_MS }],
      shared: { reads: [], writes: [{ key: 'u/new', value: '2' }] },
    });
    assert.deepEqual(
      [written, ...(await probe.statesOf('a1', 'a2', 'old dead'))],
      [true, 'completed', 'completed', 'completed'],
    );
    assert.deepEqual(
      [await outbox.drain(), await probe.timerIds({ lane: 'a' })],
      [['bye'], ['t1']],
    );
    assert.deepEqual(
      [await probe.queue.laneState({ lane: 'a' }), await probe.queue.result({ id: 'a1' })],
      ['2', '2'],
    );
    assert.deepEqual(
      (await store.readShared({ prefix: 'u/', limit: 9 })).map(({ key }) => key),
      ['u/new'],
    );
  },

  async 'a write does not conflict with its own erasure of a key that it read'(probe, { store }) {
    const writes = [{ key: 'u/1', value: '1' }];
    await probe.commit('a1', { shared: { reads: [], writes } });
    const reads = (await store.readShared({ key: 'u/1' })).map(({ key, version }) => ({
      key,
      version,
    }));
    await probe.commit('a2', {
      forget: erasureOf('a', { sharedPrefix: 'u/' }),
      shared: { reads, writes },
    });
    assert.equal((await store.readShared({ key: 'u/1' }))[0]?.value, '1');
  },

  async 'a scrub keeps all that was not erased, and ends no claim'(probe, { store }) {
    for (const lane of ['a', 'b']) await fill(probe, lane, lane);
    const claim = await probe.take('c1');
    await Promise.all([forget(probe, 'a'), store.scrub(), probe.add('c2')]);
    const outbox = new Probe(store, 'a', 'out');
    assert.deepEqual(
      [await countLeft(probe, outbox, 'a', 'a'), await countLeft(probe, outbox, 'b', 'b')],
      [0, 8],
    );
    assert.deepEqual([await probe.settle(claim, COMPLETE), await probe.drain()], [true, ['c2']]);
  },
};
