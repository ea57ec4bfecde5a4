import { readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { sqliteStore } from 'hawser/sqlite';
import { storeConformance } from '../../src/testing/store-conformance/index.ts';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Database } from '../../src/stores/sqlite/database.ts';
import { openDatabase } from '../../src/stores/sqlite/open.ts';
import { Probe } from '../../src/testing/store-conformance/probe.ts';
import { startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

function open(path = join(tempFolder(), 'bot.db')) {
  const store = sqliteStore({ path });
  onTestFinished(() => store.close());
  return { store, path, queue: store.ingressQueue({ channel: 'test' }) };
}

describe.each(['in a file', 'in memory'])('%s', (where) => {
  test.each(storeConformance.map((check) => [check.title, check] as const))(
    '%s',
    async (_, check) => {
      const { store } = where === 'in a file' ? open() : open(':memory:');
      await check.run({ store, restart: () => store.close().then(() => store) });
    },
  );
});

test('every commit is synced to a write-ahead log', () => {
  const db = openDatabase(join(tempFolder(), 'bot.db'));
  expect([db.value('PRAGMA journal_mode'), db.value('PRAGMA synchronous')]).toEqual(['wal', 2]);
  expect(db.value('PRAGMA fullfsync')).toBe(1);
  db.close();
});

test('calls made together share a commit', async () => {
  const { queue, path } = open();
  await queue.enqueue('first', 0);
  const before = statSync(`${path}-wal`).size;
  await Promise.all(Array.from({ length: 500 }, (_, n) => queue.enqueue(`e${n}`, n)));
  // A commit of its own would cost each call several pages.
  expect((statSync(`${path}-wal`).size - before) / 4096).toBeLessThan(100);
});

test('one process owns a file, by any of its names, until it is killed', async () => {
  const { store, path, queue } = open();
  const owner = startNode([
    '--input-type=module',
    '--eval',
    `import { sqliteStore } from 'hawser/sqlite';
     const queue = sqliteStore({ path: process.argv[1] }).ingressQueue({ channel: 'test' });
     await queue.enqueue('held', 1);
     await queue.claimNext();
     console.log('owning');
     process.stdin.resume();`,
    path,
  ]);
  await owner.printed('owning');
  symlinkSync(path, `${path}.link`);
  await expect(store.acquire()).rejects.toMatchObject({ code: 'store_busy' });
  await expect(open(`${path}.link`).store.acquire()).rejects.toMatchObject({ code: 'store_busy' });
  expect((await queue.enqueue('beside', 2)).kind).toBe('accepted');
  expect(await queue.listUnfinished()).toMatchObject([{ state: 'claimed' }, { state: 'pending' }]);

  await owner.kill();
  expect(await queue.claimNext()).toMatchObject({ id: 'held', attempts: 2 });
});

test('the owner hears of a row that another process added', async () => {
  const { store, path } = open();
  await store.acquire();
  const claimed = new Probe(store, 'default').claimWhenWoken();
  await open(path).queue.enqueue('from outside', 1);
  expect(await claimed).toMatchObject([{ id: 'from outside' }]);
});

test('a store that was never closed does not keep the process alive', async () => {
  const script = `import { sqliteStore } from 'hawser/sqlite';
    await sqliteStore({ path: process.argv[1] }).ingressQueue({ channel: 'c' }).enqueue('a', 1);`;
  const child = startNode(['--input-type=module', '--eval', script, join(tempFolder(), 'a.db')]);
  expect(await child.exited).toMatchObject({ code: 0, all: '' });
});

test("another program's write lock fails a call, and only until it is released", async () => {
  const { store, queue, path } = open();
  await store.acquire();
  const other = new Database(path);
  other.exec('BEGIN IMMEDIATE');
  await expect(queue.enqueue('a', 1)).rejects.toMatchObject({ code: 'store_locked' });
  expect(await queue.listFailed()).toEqual([]);
  other.close();
  expect((await queue.enqueue('a', 1)).kind).toBe('accepted');
});

test("a wait for another program's lock does not hold up the event loop", async () => {
  const { store, queue, path } = open();
  await store.acquire();
  const other = new Database(path);
  other.exec('BEGIN IMMEDIATE');
  const blocked = queue.enqueue('a', 1).catch(({ code }) => code);
  let turns = 0;
  while ((await Promise.race([blocked, setImmediate()])) === undefined) turns += 1;
  other.close();
  expect([await blocked, turns > 10]).toEqual(['store_locked', true]);
});

test.each([
  [
    'a text file',
    'store_foreign',
    (path) => writeFileSync(path, 'my notes, long enough to be a header\n'.repeat(9)),
  ],
  [
    "another program's database",
    'store_foreign',
    (path) => run(new Database(path), 'CREATE TABLE mine (a)'),
  ],
  [
    'a newer format',
    'store_too_new',
    (path) => run(openDatabase(path), 'PRAGMA user_version = 999'),
  ],
])('%s is refused and left as it was', async (_, code, prepare) => {
  const { store, path } = open();
  prepare(path);
  const before = readFileSync(path);
  await expect(store.acquire()).rejects.toMatchObject({
    code,
    message: expect.stringContaining('untouched'),
  });
  expect(readFileSync(path).equals(before)).toBe(true);
});

function run(db, sql) {
  db.exec(sql);
  // Node 20's driver finishes closing, and with that writes its log back, only at a collection.
  db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  db.close();
}

test('a missing folder is named, with the remedy', async () => {
  const { store, path } = open(join(tempFolder(), 'missing', 'bot.db'));
  await expect(store.acquire()).rejects.toThrow(
    new RegExp(`${path}.*Check that the folder exists`),
  );
});

test('the file stops growing once pruning keeps pace', async () => {
  const { store, queue, path } = open();
  const retention = {
    completedTtlMs: Infinity,
    failedTtlMs: 0,
    completedMaxEntries: 500,
    failedMaxEntries: 0,
  };
  const sizes = [];
  for (let round = 0; round < 12; round++) {
    const entries = Array.from({ length: 500 }, (_, n) => ({
      row: { id: `${round}-${n}`, payload: `"${'x'.repeat(200)}"` },
    }));
    await queue.rows.append({ now: 0, entries });
    const { claims } = await queue.rows.exchange({
      now: 0,
      writes: [],
      claim: { limit: 500, leaseMs: 1000 },
    });
    await queue.rows.exchange({
      now: 0,
      writes: claims.map(({ token }) => ({ token, settlement: { kind: 'complete' } })),
    });
    while ((await queue.rows.prune({ now: 0, retention })).more);
    if (round % 4 === 3) sizes.push(await store.close().then(() => statSync(path).size));
  }
  expect(sizes[2]).toBeLessThan(sizes[0] * 1.1);
});

test('a path given in place of the options is answered with the key to put it under', () => {
  expect(() => sqliteStore('bot.db' as never)).toThrow(/must be an object, with keys such as path/);
});

test('a misspelt option of a queue is refused by name', async () => {
  const { store, queue } = open(':memory:');
  expect(() => store.ingressQueue({ chanel: 'test' })).toThrow('Did you mean "channel"?');
  await queue.enqueue('a', {});
  await expect(queue.claimNext({ lease: 5 })).rejects.toThrow('"lease"');
  const claim = await queue.claimNext();
  await expect(queue.refreshClaim(claim, { lease: 5 })).rejects.toThrow('"lease"');
  await expect(queue.release(claim, { delay: 5 })).rejects.toThrow('"delay"');
  await expect(queue.fail(claim, { raeson: 'x' })).rejects.toThrow('"raeson"');
  await expect(queue.listFailed({ limt: 5 })).rejects.toThrow('"limt"');
  await expect(queue.listUnfinished({ limt: 5 })).rejects.toThrow('"limt"');
  expect(await queue.complete(claim)).toBe(true);
});

test('an exit in the middle of a commit keeps its code', async () => {
  const program = `
    import { statSync } from 'node:fs';
    import { sqliteStore } from 'hawser/sqlite';
    const queue = sqliteStore({ path: process.argv[1] }).ingressQueue({ channel: 'test' });
    let count = 0;
    const burst = () => Promise.all(Array.from({ length: 500 }, () => queue.enqueue('e' + count++, {})));
    await queue.enqueue('first', {});
    // The log grows only once a commit is under way, and more commits are waiting behind it.
    const logBytes = () => statSync(process.argv[1] + '-wal').size;
    const before = logBytes();
    while (logBytes() === before) await new Promise(setImmediate).then(() => void burst());
    await new Promise(setImmediate);
    process.exit(7);`;
  const run = () => startNode(['--input-type=module', '-e', program, join(tempFolder(), 'bot.db')]);
  const ends = await Promise.all(Array.from({ length: 8 }, () => run().exited));
  expect(ends.map(({ code }) => code)).toEqual(Array(8).fill(7));
});

test('an exit while the store waits for a lock keeps its code', async () => {
  const path = join(tempFolder(), 'bot.db');
  const other = openDatabase(path);
  onTestFinished(() => other.close());
  other.exec('BEGIN IMMEDIATE');
  // Nothing shows from outside that the worker has begun to wait, so the exit comes on a timer.
  const program = `
    import { sqliteStore } from 'hawser/sqlite';
    const queue = sqliteStore({ path: process.argv[1] }).ingressQueue({ channel: 'test' });
    await queue.listUnfinished();
    void queue.enqueue('held up', {});
    setTimeout(() => process.exit(7), 300);`;
  const { code } = await startNode(['--input-type=module', '-e', program, path]).exited;
  expect(code).toBe(7);
});
