// The SQLite engine keeps lanes and recent ids in memory. They must never disagree with the rows.
import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { Database } from '../../src/stores/sqlite/database.ts';
import { COMPLETE, FAILURE, Probe } from '../../src/testing/store-conformance/probe.ts';
import { tempFolder } from '../support/folder.ts';

/** Three connections to one file. */
function share() {
  const path = join(tempFolder(), 'bot.db');
  const stores = [sqliteStore({ path }), sqliteStore({ path })];
  const db = new Database(path);
  onTestFinished(async () => {
    await Promise.all(stores.map((store) => store.close()));
    db.close();
  });
  return { owner: new Probe(stores[0]), other: new Probe(stores[1]), db };
}

const range = (lane: string, length: number) => Array.from({ length }, (_, n) => `${lane}${n}`);

test('the owner follows what another process adds, retries and withdraws', async () => {
  const { owner, other } = share();
  await owner.add('a1', 'a2', 'a3', 'b1', 'c1');
  const [a, b, c] = await owner.claim();
  await owner.settle(a, FAILURE);
  // As many rows come as go, so that no count gives the change away.
  await other.queue.withdraw({ id: 'a2' });
  await other.queue.withdraw({ id: 'b1' });
  await other.queue.resubmit({ now: Date.now(), id: 'a1' });
  await other.add('a4');
  expect([await owner.settle(b, COMPLETE), await owner.settle(c, COMPLETE)]).toEqual([false, true]);
  expect(await owner.drain()).toEqual(['a3', 'a1', 'a4']);
});

test("another process follows the owner's lanes", async () => {
  const { owner, other } = share();
  const look = async () => (await other.queue.lanes({ lane: 'a', limit: 1 }))[0];
  await owner.add('a1', 'a2');
  expect(await look()).toMatchObject({ state: 'ready', depth: 2 });
  const [claim] = await owner.claim();
  expect(await look()).toMatchObject({ state: 'claimed', depth: 2 });
  await owner.settle(claim, COMPLETE);
  expect(await look()).toMatchObject({ state: 'ready', depth: 1, head: { id: 'a2' } });
});

test('each process knows the ids of the other, whichever of them merges the log', async () => {
  const { owner, other, db } = share();
  const ids = range('a', 1000);
  for (let n = 0; n < 10; n++)
    await [owner, other][n % 2].add(...ids.slice(n * 100, n * 100 + 100));
  for (const table of ['ids', 'ids_added'])
    expect(db.value(`SELECT count(*) FROM hawser_${table}`)).toBeGreaterThan(0);
  for (const probe of [owner, other]) await probe.add(...ids);
  expect((await owner.queue.count({})).backlog).toBe(1000);
});

test('a large index, which is merged a range at a time, loses no id and keeps none that is withdrawn', async () => {
  const { owner, db } = share();
  const ids = range('a', 40_000);
  const entries = ids.map((id) => ({ row: { id, payload: '0' } }));
  for (const part of [entries.slice(0, 34_000), entries])
    await owner.queue.append({ now: 0, entries: part });
  await owner.add(...ids.slice(-6000));
  expect((await owner.queue.count({})).backlog).toBe(ids.length);
  await Promise.all(ids.slice(-6000).map((id) => owner.queue.withdraw({ id })));
  const [merged, added, removed] = ['ids', 'ids_added', 'ids_removed'].map((table) =>
    db.value<number>(`SELECT count(*) FROM hawser_${table}`)!,
  );
  expect(merged + added - removed).toBe(34_000);
  expect(Math.max(added, removed)).toBeLessThanOrEqual(ids.length / 16);
});

test('an id that only shares its hash with another is no duplicate', async () => {
  const { owner, db } = share();
  await owner.add('a1', 'b1');
  await owner.queue.withdraw({ id: 'b1' });
  db.exec(
    `INSERT INTO hawser_ids SELECT hash, (SELECT seq FROM hawser_items WHERE id = 'a1') FROM hawser_ids_removed`,
  );
  expect(await owner.stateOf('b1')).toBeUndefined();
  await owner.add('b1', 'b1');
  expect(await owner.drain()).toEqual(['a1', 'b1']);
});

test('a commit that fails leaves nothing behind in memory', async () => {
  const { owner, other, db } = share();
  await owner.add('a1', 'a2');
  const [claim] = await owner.claim();
  db.exec(
    `CREATE TRIGGER fault AFTER UPDATE ON hawser_queues BEGIN SELECT raise(ABORT, 'no'); END`,
  );
  const together = [owner.add(...range('x', 300)), owner.settle(claim, COMPLETE), owner.claim()];
  for (const { status } of await Promise.allSettled(together)) expect(status).toBe('rejected');
  db.exec('DROP TRIGGER fault');

  await other.add('b1');
  await owner.add('a1', 'b1', 'x0');
  expect(await owner.settle(claim, COMPLETE)).toBe(true);
  expect(await owner.drain()).toEqual(['a2', 'b1', 'x0']);
});

test('a lane keeps its order when it is longer than one read', async () => {
  const { owner } = share();
  await owner.add(...range('a', 10_002), 'b0');
  expect(await owner.claimIds()).toEqual(['a0', 'b0']);
  const page = await owner.queue.list({ state: 'unfinished', lane: 'a', after: 'a9998', limit: 9 });
  expect(page.map(({ id }) => id)).toEqual(['a9999', 'a10000', 'a10001']);
});
