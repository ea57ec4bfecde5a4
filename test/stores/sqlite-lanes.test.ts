// The owner's lanes in memory must stay right through rollbacks, and through other processes' writes.
import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { RESERVATION_MS, type Erasure } from '../../src/core/effects.ts';
import type { Claim, ExchangeResult, Settlement } from '../../src/core/queue.ts';
import type { Answer, Call } from '../../src/stores/calls.ts';
import { createEngine, IN_MEMORY } from '../../src/stores/sqlite/engine.ts';
import { COMPLETE, LEASE_MS, Probe, timer } from '../../src/testing/store-conformance/probe.ts';
import { tempFolder } from '../support/folder.ts';

function share() {
  const path = join(tempFolder(), 'bot.db');
  const [store, outside] = [sqliteStore({ path }), sqliteStore({ path })];
  for (const each of [store, outside]) onTestFinished(() => each.close());
  return { store, outside, owner: new Probe(store), other: new Probe(outside) };
}

const erasure = (lane: string): Erasure => ({ lane, destination: lane, includesUnmarked: true });

const CONFLICT: Settlement = {
  kind: 'complete',
  effects: { shared: { reads: [{ key: 'k', version: -1 }], writes: [{ key: 'k', value: '1' }] } },
};

async function lineUp(probe: Probe, now: number, ...ids: string[]) {
  await probe.add(...ids);
  for (const claim of await probe.claim({}, now)) await probe.settle(claim, CONFLICT, now);
}

const sweepAt = ({ queue }: Probe, now: number) =>
  queue.sweep({ now, tokens: [], leaseMs: LEASE_MS });

test('the owner follows timers that another process sets, and replaces after they fired', async () => {
  const { owner, other } = share();
  const set = (id: string) =>
    other.queue.schedule({ now: 0, lane: 'a', change: timer('t', id, { dueAt: 1 }), max: 1 });
  expect(await owner.claim()).toEqual([]);
  await set('old');
  const [old] = await owner.claim();
  await set('new');
  expect(await owner.settle(old, COMPLETE)).toBe(false);
  expect(await owner.drain()).toEqual(['new']);
});

test('a lane is raised by what another process adds, and ends with what it erases', async () => {
  const { owner, other } = share();
  await owner.append(['a', 'b', 'b/1'].map((id) => ({ id, lane: id, payload: '0', low: true })));
  expect(await owner.claim({ lowLimit: 0 })).toEqual([]);
  await other.add('b1');
  const [raised] = await owner.claim({ lowLimit: 0 });
  expect(raised.id).toBe('b');
  await other.queue.forget({ now: 0, erasure: erasure('b') });
  await other.add('b2', 'b3', 'b4');
  expect(await owner.settle(raised, COMPLETE)).toBe(false);
  expect(await owner.drain()).toEqual(['b2', 'b3', 'b4', 'a']);
});

test("another process that erases the first in line lets another queue's row go", async () => {
  const { store, owner, other } = share();
  const second = new Probe(store, 'b');
  await lineUp(owner, Date.now(), 'a1');
  await lineUp(second, Date.now(), 'b1', 'c1');
  expect(await second.claim()).toEqual([]);
  await other.queue.forget({ now: Date.now(), erasure: erasure('a') });
  expect(await second.claimIds()).toEqual(['b1']);
});

test('a queue that nobody serves holds a line up once, not once for each of its rows', async () => {
  const { store, owner } = share();
  await lineUp(new Probe(store, 'gone'), 0, 'a1', 'b1', 'c1');
  await lineUp(owner, 0, 'x1', 'y1');
  await sweepAt(owner, RESERVATION_MS - 1);
  expect(await owner.claim({}, RESERVATION_MS - 1)).toEqual([]);
  await sweepAt(owner, RESERVATION_MS);
  expect(await owner.claimIds({}, RESERVATION_MS)).toEqual(['x1']);
  expect(await new Probe(store, 'gone').drain()).toEqual(['a1', 'b1', 'c1']);
});

test('a reservation expires although the clock was set back unnoticed', async () => {
  const { owner } = share();
  await lineUp(owner, 1e9, 'a1', 'b1');
  await sweepAt(owner, 0);
  expect(await owner.claimIds({}, 0)).toEqual(['a1']);
  await sweepAt(owner, RESERVATION_MS);
  expect(await owner.claimIds({}, RESERVATION_MS)).toEqual(['b1']);
});

test('a reservation keeps its length through a clock step', async () => {
  const { owner } = share();
  await lineUp(owner, 0, 'a1', 'b1');
  const steps = [{ ms: 1e9, from: 1e9, to: 1e9 }];
  await owner.queue.sweep({ now: 1e9, steps, tokens: [], leaseMs: LEASE_MS });
  expect(await owner.claimIds({}, 1e9)).toEqual(['a1']);
  await sweepAt(owner, 1e9 + RESERVATION_MS);
  expect(await owner.claimIds({}, 1e9 + RESERVATION_MS)).toEqual(['b1']);
});

/** Makes random calls, which depend only on the seed and on the answers, and returns those answers. */
function play(seed: number, { keepsLanes }: { keepsLanes: boolean }) {
  const engine = createEngine(IN_MEMORY);
  const below = (n: number) => (seed = (seed * 48_271) % 2_147_483_647) % n;
  const pick = <T>(...choices: T[]) => choices[below(choices.length)];
  const lane = () => pick('a', 'b', 'c', 'd', 'e', 'a/1', 'a/2');
  let [ids, now] = [0, 1];
  const row = () => ({ id: `r${++ids}`, lane: lane(), payload: '0', low: below(2) === 0 });
  const recent = () => [`r${ids - below(12)}`];
  const queues = ['x', 'y'].map((accountId) => ({
    address: { channel: 'test', accountId, direction: 'in' } as const,
    held: [] as Claim[],
  }));

  function settlement(): Settlement {
    const key = pick('k', 'l');
    const effects = pick(
      { sql: [{ text: 'INSERT OR ROLLBACK INTO t VALUES (NULL)', params: [] }] },
      { shared: { reads: [{ key, version: pick(0, -1) }], writes: [{ key, value: null }] } },
      { timers: [timer(pick('t', 'u'), `r${++ids}`, { dueAt: now + below(3000) })] },
      { rows: [{ address: pick(...queues).address, row: row() }] },
      { completes: recent() },
      below(6) === 0 ? { forget: erasure(lane()) } : {},
    );
    return pick<Settlement>(
      { kind: 'complete', effects },
      { kind: 'complete', effects, next: row(), pauseUntil: pick(0, now + 1500) },
      { kind: 'fail', reason: 'bad', message: '', also: recent(), next: row() },
      { kind: 'release', dueAt: pick(0, now + 1500) },
    );
  }

  const statement = { text: 'CREATE TABLE t (n NOT NULL)', params: [] };
  engine.run([{ name: 'query', statement }]);
  const answers: Answer[] = [];
  for (let round = 0; round < 150; round++, now += 1000) {
    const calls = queues.flatMap(({ address, held }): Call[] => {
      const writes = held
        .splice(below(2))
        .map(({ token }) => ({ token, settlement: settlement() }));
      const claim = { limit: below(7), lowLimit: below(4), lowFirst: below(2), leaseMs: 3000 };
      return [
        { name: 'append', address, request: { now, entries: [{ row: row() }, { row: row() }] } },
        { name: 'sweep', address, request: { now, tokens: [], leaseMs: 3000 } },
        { name: 'exchange', address, request: { now, writes, claim } },
        { name: 'lanes', address, request: { lane: lane(), limit: 1 } },
      ];
    });
    if (!keepsLanes) engine.clearCache();
    const given = engine.run(calls) as { value: ExchangeResult }[];
    expect(given.filter((answer) => 'failure' in answer)).toEqual([]);
    queues.forEach(({ held }, n) => held.push(...given[4 * n + 2].value.claims));
    answers.push(...given);
  }
  return JSON.parse(JSON.stringify(answers, (key, value) => (key === 'token' ? '' : value)));
}

test.each([1, 2, 3, 4, 5])(
  'lanes that are kept in memory give the same answers as lanes that are read anew (seed %i)',
  (seed) => {
    const kept = play(seed, { keepsLanes: true });
    expect(JSON.stringify(kept)).toMatch(/^(?=.*sql_failed)(?=.*woken)/);
    expect(kept).toEqual(play(seed, { keepsLanes: false }));
  },
);
