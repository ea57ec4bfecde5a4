import assert from 'node:assert/strict';
import { COMPLETE, Probe, type Checks } from './probe.ts';

const KIB = 1024;
const BUDGET = { maxBytes: 250 * KIB, controlLimit: 9 };

function text(kib: number): string {
  return JSON.stringify('x'.repeat(kib * KIB));
}

function add(probe: Probe, id: string, kib: number, control?: true): Promise<unknown> {
  return probe.append([{ id, lane: id[0], payload: text(kib), control }]);
}

async function claimIds(probe: Probe): Promise<string[]> {
  return (await probe.claimIds(BUDGET)).sort();
}

export const sizeChecks: Checks = {
  async 'large rows wait in order for room beside those held, and small rows pass them'(probe) {
    for (const [id, kib] of Object.entries({ a1: 100, b1: 100, c1: 300, d1: 65, e1: 1 }))
      await add(probe, id, kib);
    const claims = await probe.claim(BUDGET);
    const byId = new Map(claims.map((claim) => [claim.id, claim]));
    assert.deepEqual(Object.fromEntries(claims.map(({ id, payload }) => [id, payload])), {
      a1: text(100),
      b1: text(100),
      e1: text(1),
    });
    await probe.settle(byId.get('a1'), COMPLETE);
    assert.deepEqual(await claimIds(probe), []);
    const { nextDueAt } = await probe.queue.exchange({ now: 0, writes: [] });
    assert.equal(nextDueAt, 100);
    await probe.settle(byId.get('b1'), COMPLETE);
    assert.deepEqual(await claimIds(probe), ['c1']);
  },

  async 'accounts share the room for large rows; controls and sends have their own'(
    probe,
    { store },
  ) {
    const [other, outbox] = [new Probe(store, 'b'), new Probe(store, 'a', 'out')];
    for (const each of [probe, other, outbox]) await add(each, 'a1', 200);
    for (const id of ['c1', 'd1']) await add(other, id, 200, true);
    await add(outbox, 'b1', 200);
    assert.deepEqual(
      [await claimIds(probe), await claimIds(other), await claimIds(outbox)],
      [['a1'], ['c1'], ['a1']],
    );
  },

  async 'progress and lane state count towards the size of a claim'(probe) {
    await probe.add('a1', 'b1');
    const [a, b] = await probe.claim();
    await probe.settle(a, { kind: 'release', progress: text(200) });
    await probe.settle(b, { kind: 'release', effects: { laneState: text(200) } });
    const [first, ...rest] = await probe.claim(BUDGET);
    assert.deepEqual([first?.progress, rest], [text(200), []]);
    await probe.settle(first, COMPLETE);
    assert.equal((await probe.claim(BUDGET))[0]?.laneState, text(200));
  },

  async 'a listing leaves out the payloads that pass its bytes'(probe) {
    for (const [id, kib] of Object.entries({ a1: 1, a2: 9, a3: 1 })) await add(probe, id, kib);
    const rows = await probe.queue.list({ state: 'unfinished', limit: 9, maxBytes: 5 * KIB });
    assert.deepEqual(
      rows.map(({ payload }) => payload?.length),
      [text(1).length, undefined, undefined],
    );
  },
};
