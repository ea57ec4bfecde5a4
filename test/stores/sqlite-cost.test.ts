// Cost is counted in the statements that the engine runs and the rows that it reads, never in time.
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Claim, NewRow, Settlement } from '../../src/core/queue.ts';
import { Database } from '../../src/stores/sqlite/database.ts';
import {
  COMPLETE,
  fileOf,
  LEASE_MS,
  Probe,
  timer,
} from '../../src/testing/store-conformance/probe.ts';

function open() {
  const store = sqliteStore({ path: ':memory:' });
  onTestFinished(() => store.close());
  return { store, probe: new Probe(store) };
}

async function costOf(work: () => Promise<unknown>) {
  const spies = (['run', 'change', 'get', 'all'] as const).map((name) =>
    vi.spyOn(Database.prototype, name),
  );
  await work();
  const statements = spies.flatMap(({ mock }) => mock.calls.map(([sql]) => sql));
  const rows = spies[3].mock.results.reduce((sum, { value }) => sum + value.length, 0);
  vi.restoreAllMocks();
  return { statements, rows };
}

const inLanes = (length: number): NewRow[] =>
  Array.from({ length }, (_, n) => ({ id: `r${n}`, lane: `l${n}`, payload: '0' }));

function exchange({ queue }: Probe, claims: Claim[], settlements: Settlement[], limit = 0) {
  const writes = claims.map(({ token }, n) => ({ token, settlement: settlements[n] }));
  return queue.exchange({ now: Date.now(), writes, claim: { limit, leaseMs: LEASE_MS } });
}

test('a queue looks for no timers, steps, files or lines once it has none left', async () => {
  const { probe } = open();
  await probe.queue.schedule({ now: 0, lane: 'a', change: timer('t', 't', { dueAt: 1 }), max: 1 });
  const [first] = await probe.claim();
  const steps = [{ name: 's', value: '1' }];
  await probe.settle(first, { kind: 'hold', progress: '{}', effects: { steps } });
  const shared = { reads: [{ key: 'k', version: 9 }], writes: [] };
  expect(await probe.settle(first, { kind: 'complete', effects: { shared } })).toBe(false);
  await probe.append([{ id: 'f', lane: 'a', payload: '0', files: [fileOf(Uint8Array.of(1))] }]);
  expect(await probe.drain()).toEqual(['t', 'f']);

  const { statements } = await costOf(async () => {
    await probe.add('a1', 'a2', 'b1');
    expect(await probe.drain()).toHaveLength(3);
  });
  const unused = /hawser_(timer|steps|lines|shared|results|file)|SELECT place|SAVEPOINT/;
  expect(statements.filter((sql) => unused.test(sql))).toEqual([]);
});

test('timers that wait are not read, and those that are due only as they fire', async () => {
  const { probe } = open();
  await Promise.all(
    inLanes(5000).map(({ id, lane }) =>
      probe.queue.schedule({ now: 0, lane: lane!, change: timer('t', id, { dueAt: 9 }), max: 1 }),
    ),
  );
  await probe.claim({}, 0);
  expect((await costOf(() => probe.claim({}, 8))).rows).toBe(0);
  expect((await costOf(() => probe.claim({ lowLimit: 5 }, 9))).rows).toBeLessThan(20);
  expect(await probe.queue.count({})).toMatchObject({ backlog: 5, timers: 5000 });
});

test("a row's hundredth step costs what its second did", async () => {
  const { probe } = open();
  await probe.add('a1');
  const [claim] = await probe.claim();
  const costs = [];
  for (let n = 0; n < 100; n++) {
    const effects = { steps: [{ name: `s${n}`, value: '1' }] };
    costs.push(await costOf(() => probe.settle(claim, { kind: 'hold', progress: '{}', effects })));
  }
  expect(costs[99]).toEqual(costs[1]);
});

test('a statement that ends the transaction does not have the backlog read again', async () => {
  const { store, probe } = open();
  await store.query('CREATE TABLE items (n NOT NULL ON CONFLICT ROLLBACK)');
  await probe.append(inLanes(5000));
  const claims = await probe.claim({ limit: 6 });
  const settlements = [1, null, 2, null, null, 3].map((n): Settlement => {
    const sql = [{ text: 'INSERT INTO items VALUES (?)', params: [n] }];
    return { kind: 'complete', effects: { sql } };
  });
  const { rows } = await costOf(async () => {
    const { written } = await exchange(probe, claims, settlements);
    expect(written).toEqual([true, false, true, false, false, true]);
  });
  expect(rows).toBeLessThan(50);
  expect(await store.query('SELECT n FROM items')).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
});

test('a thousand rows in two queues add to one key, and each lets the next go as it commits', async () => {
  const { store, probe } = open();
  const probes = [probe, new Probe(store, 'b')];
  const held: Claim[][] = [];
  for (const each of probes) {
    await each.append(inLanes(500));
    held.push(await each.claim({ limit: 500 }));
  }
  let claims = 0;
  const { statements } = await costOf(async () => {
    for (let isBusy = true; isBusy;) {
      isBusy = false;
      for (const [n, each] of probes.entries()) {
        const [{ value = '0', version = 0 } = {}] = await store.readShared({ key: 'k' });
        const writes = [{ key: 'k', value: `${Number(value) + 1}` }];
        const effects = { shared: { reads: [{ key: 'k', version }], writes } };
        const settlements = held[n].map(() => ({ ...COMPLETE, effects }));
        claims += held[n].length;
        held[n] = (await exchange(each, held[n], settlements, 500)).claims;
        isBusy ||= settlements.length + held[n].length > 0;
      }
    }
  });
  expect(await store.readShared({ key: 'k' })).toMatchObject([{ value: '1000' }]);
  expect(claims).toBeLessThan(2000);
  expect(statements.length).toBeLessThan(100 * 1000);
});
