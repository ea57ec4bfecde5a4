import assert from 'node:assert/strict';
import type { Entry } from '../../core/queue.ts';
import {
  COMPLETE,
  FAILURE,
  FOR_EVER,
  HOUR_MS,
  idsOf,
  ODD_STRINGS,
  Probe,
  type Checks,
} from './probe.ts';

export const upkeepChecks: Checks = {
  async 'a failed row lets its lane go on, and is resubmitted last with no attempts'(probe) {
    await probe.add('a1', 'a2', 'a3');
    await probe.settleFirst(FAILURE);
    const [dead] = await probe.queue.list({ state: 'failed', limit: 10 });
    assert.deepEqual(
      [dead?.id, dead?.payload, dead?.reason, dead?.lastError],
      ['a1', '"a1"', 'bad', 'no good'],
    );
    const resubmit = (id: string): Promise<boolean> =>
      probe.queue.resubmit({ now: Date.now(), id });
    assert.deepEqual(
      [await resubmit('a2'), await resubmit('a1'), await resubmit('a1')],
      [false, true, false],
    );
    assert.equal((await probe.queue.find({ id: 'a1' }))?.attempts, 0);
    assert.deepEqual(await probe.drain(), ['a2', 'a3', 'a1']);
  },

  async 'a discarded row loses its payload and stays known'(probe) {
    await probe.add('a1');
    assert.equal(await probe.queue.discard({ now: Date.now(), id: 'a1' }), false);
    await probe.drain(FAILURE);
    assert.equal(await probe.queue.discard({ now: Date.now(), id: 'a1' }), true);
    const row = await probe.queue.find({ id: 'a1' });
    assert.deepEqual(
      [row?.state, row?.reason, row?.payload],
      ['completed', 'discarded', undefined],
    );
    assert.deepEqual(await probe.queue.count({}), {
      backlog: 0,
      backlogBytes: 0,
      completed: 1,
      failed: 0,
    });
  },

  async 'a row is withdrawn only before any progress, or by its holder'(probe) {
    await probe.add('a1', 'a2', 'b1');
    const [a, b] = await probe.claim();
    await probe.settle(b, { kind: 'hold', progress: '1' });
    assert.equal(await probe.queue.withdraw({ id: 'a1' }), true);
    assert.equal(await probe.settle(a, { kind: 'hold', progress: '1' }), false);
    assert.equal(await probe.queue.withdraw({ id: 'b1', token: a!.token }), false);
    assert.equal(await probe.queue.withdraw({ id: 'b1', token: b!.token }), true);
    await probe.add('a1');
    assert.deepEqual(await probe.drain(), ['a2', 'a1']);
    assert.equal((await probe.queue.count({})).backlogBytes, 0);
  },

  async 'rows are listed by lane and by page'(probe) {
    await probe.add('a1', 'b1', 'a2', 'a3', 'b2');
    const ids = async (query: object): Promise<string[]> =>
      idsOf(await probe.queue.list({ state: 'unfinished', limit: 2, ...query }));
    assert.deepEqual(await ids({}), ['a1', 'b1']);
    assert.deepEqual(await ids({ after: 'a2' }), ['a3', 'b2']);
    assert.deepEqual(await ids({ lane: 'a', after: 'a1' }), ['a2', 'a3']);
  },

  async "a dead owner's claims come back at once, and count as attempts"(probe, subject) {
    await probe.add('a1');
    const [old] = await probe.claim();
    const next = new Probe(await subject.restart());
    assert.equal((await next.sweep()).recovered, 1);
    assert.equal((await next.claim())[0]?.attempts, 2);
    assert.equal(await next.settle(old, COMPLETE), false);
  },

  async 'an expired lease is recovered unless its owner renews it first'(probe) {
    await probe.add('a1', 'b1', 'c1');
    const [kept] = await probe.claim({ limit: 2, leaseMs: -1 });
    await probe.claim();
    assert.equal((await probe.sweep([kept!.token])).recovered, 1);
    assert.deepEqual(await probe.claimIds(), ['b1']);
    assert.equal(await probe.settle(kept, COMPLETE), true);
  },

  async 'a cursor commits with its event, may move down, and never passes a refused one'(probe) {
    const entry = (id: string, value: string): Entry => ({
      row: { id, payload: '0' },
      cursor: { key: 'k', value },
    });
    const entries = [
      entry('a', '9'),
      entry('b', '2'),
      entry('c', '3'),
      entry('a', '4'),
      { cursor: { key: 'k', value: '5' } },
    ];
    const limits = { maxEvents: 2, maxBytes: 100 };
    const results = await probe.queue.append({ now: 0, entries, limits });
    assert.deepEqual(results, ['accepted', 'accepted', 'full', 'full', 'full']);
    assert.equal(await probe.queue.cursor({ key: 'k' }), '2');
    await probe.queue.append({ now: 0, entries: [{ cursor: { key: 'k', value: null } }] });
    assert.equal(await probe.queue.cursor({ key: 'k' }), undefined);
  },

  async 'the backlog is bounded in bytes too, counts both directions, and still knows duplicates'(
    probe,
    { store },
  ) {
    await new Probe(store, 'a', 'out').add('r1');
    const offer = async (id: string): Promise<unknown> => {
      const limits = { maxEvents: 9, maxBytes: 11 };
      const [result] = await probe.append([{ id, payload: '"é"' }], 0, limits);
      return typeof result === 'string' ? result : result?.state;
    };
    assert.deepEqual(
      [await offer('a'), await offer('b'), await offer('a')],
      ['accepted', 'full', 'pending'],
    );
    await probe.drain();
    assert.equal(await offer('b'), 'accepted');
  },

  async 'unsent messages count towards the limit on events'(probe, { store }) {
    await new Probe(store, 'a', 'out').add('r1');
    const rows = ['a', 'b'].map((id) => ({ id, payload: '1' }));
    const limits = { maxEvents: 2, maxBytes: 1000 };
    assert.deepEqual(await probe.append(rows, 0, limits), ['accepted', 'full']);
  },

  async 'pruning goes by count and by age, spares unfinished rows, and frees the id'(probe) {
    await probe.add('a1', 'a2', 'a3');
    await probe.drain();
    await probe.add('f1', 'f2');
    await probe.drain(FAILURE);
    await probe.add('u1');
    const gone = undefined;
    const states = (): Promise<unknown[]> =>
      Promise.all(['a1', 'a2', 'a3', 'f1', 'f2', 'u1'].map((id) => probe.stateOf(id)));
    const byCount = { ...FOR_EVER, completedMaxEntries: 1, failedMaxEntries: 1 };
    assert.deepEqual(await probe.queue.prune({ now: Date.now(), retention: byCount }), {
      completed: 2,
      failed: 1,
      more: false,
    });
    assert.deepEqual(await states(), [gone, gone, 'completed', gone, 'failed', 'pending']);
    const byAge = { ...FOR_EVER, completedTtlMs: HOUR_MS, failedTtlMs: 3 * HOUR_MS };
    await probe.queue.prune({ now: Date.now() + 2 * HOUR_MS, retention: byAge });
    await probe.add('a1');
    assert.deepEqual(await states(), ['pending', gone, gone, gone, 'failed', 'pending']);
  },

  async 'a large prune goes in batches'(probe) {
    const rows = Array.from({ length: 3000 }, (_, n) => ({ id: `r${n}`, payload: '0' }));
    await probe.append(rows, 0);
    const claims = await probe.claim({ limit: 3000 });
    const writes = claims.map(({ token }) => ({ token, settlement: COMPLETE }));
    await probe.queue.exchange({ now: 0, writes });
    const retention = { ...FOR_EVER, completedMaxEntries: 0 };
    let batches = 1;
    while ((await probe.queue.prune({ now: 0, retention })).more) batches++;
    assert.ok(batches >= 3);
    assert.equal((await probe.queue.count({})).completed, 0);
  },

  async 'any string survives as an id, a lane, a cursor or an error'(probe) {
    const entries = ODD_STRINGS.map((text) => ({
      row: { id: text, lane: text, payload: JSON.stringify(text) },
      cursor: { key: text, value: text },
    }));
    await probe.queue.append({ now: 0, entries });
    const claims = await probe.claim();
    assert.deepEqual(
      claims.map(({ id, lane, payload }) => [id, lane, JSON.parse(payload)]),
      ODD_STRINGS.map((text) => [text, text, text]),
    );
    for (const claim of claims) {
      await probe.settle(claim, { kind: 'fail', reason: claim.id, message: claim.id });
      const row = await probe.queue.find({ id: claim.id });
      assert.deepEqual(
        [row?.reason, row?.lastError, await probe.queue.cursor({ key: claim.id })],
        [claim.id, claim.id, claim.id],
      );
    }
  },

  async 'watchers are notified of rows and replies that they can then claim'(probe, { store }) {
    const outbox = new Probe(store, 'a', 'out');
    const [inbound, outbound] = [probe.claimWhenWoken(), outbox.claimWhenWoken()];
    await new Probe(store).add('a1');
    await probe.settle((await inbound)[0], {
      kind: 'complete',
      effects: { outbound: [{ id: 'r', payload: '0' }] },
    });
    assert.equal((await outbound)[0]?.id, 'r');
  },
};
