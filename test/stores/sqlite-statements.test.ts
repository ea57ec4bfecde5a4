import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Store } from '../../src/core/store.ts';
import { Database } from '../../src/stores/sqlite/database.ts';
import { Probe } from '../../src/testing/store-conformance/probe.ts';
import { tempFolder } from '../support/folder.ts';
import { findProgram } from '../support/programs.ts';
import { describeDrivers, startStoreProcess } from '../support/store-process.ts';

const newPath = () => join(tempFolder(), 'bot.db');

function open(path = ':memory:') {
  const store = sqliteStore({ path });
  onTestFinished(() => store.close());
  return store;
}

/** Commits a turn for each list of statements, all in one exchange. It also runs in other processes. */
async function commit(store: Store, turns: string[][]) {
  const queue = store.queue({ channel: 'test', accountId: 'a', direction: 'in' });
  const entries = turns.map(() => ({ row: { id: `${Math.random()}`, payload: '0' } }));
  await queue.append({ now: 0, entries });
  const { claims } = await queue.exchange({
    now: 0,
    writes: [],
    claim: { limit: 999, leaseMs: 9 },
  });
  const writes = claims.map(({ token }, n) => {
    const sql = turns[n].map((text) => ({ text, params: [] }));
    return { token, settlement: { kind: 'complete', effects: { sql } } as const };
  });
  const { written, sqlErrors } = await queue.exchange({ now: 0, writes });
  return written.map((isWritten, n) => isWritten || sqlErrors![n].message);
}

const failure = (message: RegExp) => ({
  code: 'sql_failed',
  message: expect.stringMatching(message),
});

test('every name of ours begins with hawser_, so the application can use any other', async () => {
  const store = open();
  const others = `SELECT name FROM sqlite_schema WHERE name NOT GLOB 'hawser_*' AND sql IS NOT NULL`;
  expect(await store.query(others)).toEqual([]);
  for (const name of ['items', 'store', 'timers']) await store.query(`CREATE TABLE ${name} (n)`);
  await store.query('CREATE INDEX items_in_order ON items (n)');
  expect(await commit(store, [['INSERT INTO items VALUES (1)']])).toEqual([true]);
  expect(await store.query('SELECT * FROM items')).toEqual([{ n: 1 }]);
});

test.each([
  ['commit', /COMMIT is refused.*transaction/],
  ['\uFEFF/* a */ -- b\n ;;EnD', /END is refused/],
  ['ROLLBACK/**/TO turn', /ROLLBACK is refused/],
  ['RELEASE turn', /RELEASE is refused/],
  ['SAVEPOINT mine', /SAVEPOINT is refused/],
  ["ATTACH':memory:'AS other", /ATTACH is refused.*files/],
  ['vacuum', /VACUUM is refused/],
  ['PRAGMA foreign_keys = OFF', /PRAGMA foreign_keys is refused/],
  ['pragma main . "query_only" (1)', /PRAGMA query_only is refused/],
  ['EXPLAIN QUERY PLAN PRAGMA query_only = 1', /PRAGMA query_only is refused/],
  ['PRAGMA [wal_checkpoint]', /PRAGMA wal_checkpoint is refused/],
  [`SELECT ';' AS "'"; COMMIT`, /more than one statement/],
  ['CREATE TRIGGER x AFTER INSERT ON t BEGIN SELECT 1; END; COMMIT', /more than one statement/],
  ['-- nothing', /no statement/],
  ['SELECT $1', /write \? or \?1/],
  ['SELECT :name', /write \? or \?1/],
  ['SELECT ?, ?', /takes 2 parameters, and params has 0/],
  ['SELEKT 1', /near "SELEKT": syntax error/],
])('%j is refused with its reason, in a query and in a turn', async (text, message) => {
  const store = open();
  await store.query('CREATE TABLE t (n)');
  await expect(store.query(text)).rejects.toMatchObject(failure(message));
  const turns = [['INSERT INTO t VALUES (1)', text], ['INSERT INTO t VALUES (2)']];
  expect(await commit(store, turns)).toEqual([expect.stringMatching(message), true]);
  expect(await store.query('SELECT n FROM t')).toEqual([{ n: 2 }]);
});

test('what only looks like a second statement or a placeholder is let through', async () => {
  const store = open();
  await store.query('CREATE TABLE t (n, [a;?], `b;?`, c$1); -- done; COMMIT');
  await store.query(`CREATE TRIGGER doubled AFTER INSERT ON t BEGIN
    UPDATE t SET n = CASE WHEN n > 0 THEN 2 * n END; UPDATE t SET c$1 = 'it''s; ?'; END;`);
  await store.query('WITH v AS (SELECT ?2 + ?1 + ?) INSERT INTO t (n) SELECT * FROM v', [1, 2, 3]);
  expect(await store.query('SELECT n, c$1 /* ? ; */ FROM t')).toEqual([{ n: 12, c$1: "it's; ?" }]);
  expect(await store.query('PRAGMA table_info(t)')).toHaveLength(4);
  await expect(store.query('SELECT ?', [1, 2])).rejects.toMatchObject(
    failure(/takes 1 parameter,/),
  );
});

test('a query gives plain objects, with the columns that its table has by now', async () => {
  const store = open();
  await store.query('CREATE TABLE t AS SELECT 1 AS __proto__');
  const [row] = await store.query('SELECT * FROM t');
  expect([Object.getPrototypeOf(row), Object.keys(row)]).toEqual([Object.prototype, ['__proto__']]);
  await store.query('ALTER TABLE t RENAME __proto__ TO n');
  expect(await store.query('SELECT * FROM t')).toStrictEqual([{ n: 1 }]);
});

test('a query sees the writes made with it', async () => {
  const store = open();
  const [, rows] = await Promise.all([
    new Probe(store).add('a1'),
    store.query('SELECT id FROM hawser_items'),
  ]);
  expect(rows).toEqual([{ id: 'a1' }]);
});

test("only so many of the application's statements stay prepared", async () => {
  const store = open();
  const prepare = vi.spyOn(Database.prototype, 'prepare');
  onTestFinished(() => prepare.mockRestore());
  const others = Array.from({ length: 500 }, (_, n) => `SELECT ${n}`);
  await commit(store, [["SELECT 'a'", "SELECT 'a'", ...others, "SELECT 'a'"]]);
  expect(prepare.mock.calls.filter(([text]) => text === "SELECT 'a'")).toHaveLength(2);
});

test("another program's write lock fails a query as a store failure, unless it only reads", async () => {
  const path = newPath();
  const store = open(path);
  await store.acquire();
  const other = new Database(path);
  onTestFinished(() => other.close());
  other.exec('BEGIN IMMEDIATE');
  await expect(store.query('CREATE TABLE t (n)')).rejects.toMatchObject({ code: 'store_locked' });
  expect(await store.query('WITH v AS (SELECT 1 AS n) SELECT n FROM v')).toEqual([{ n: 1 }]);
});

describeDrivers((node) => {
  function start(command: string | string[] = node) {
    const { run } = startStoreProcess(command, newPath());
    return {
      run,
      query: (text: string) => run(`return store.query(${JSON.stringify(text)})`),
      commit: (turns: string[][]) =>
        run(`return (${String(commit)})(store, ${JSON.stringify(turns)})`),
    };
  }

  test('whole numbers are bound as integers, and none is rounded', async () => {
    const found = await start().run(`
      const values = [1, 2 ** 40, 2 ** 53 - 1, 2n ** 53n + 1n, true, 1.5, 1e30];
      const rows = await Promise.all(values.map((n) => store.query('SELECT typeof(?1) AS type, ?1 AS n', [n])));
      return rows.map(([{ type, n }]) => [type, typeof n, n].join(' '))`);
    expect(found).toEqual([
      'integer number 1',
      'integer number 1099511627776',
      'integer number 9007199254740991',
      'integer bigint 9007199254740993',
      'integer number 1',
      'real number 1.5',
      'real number 1e+30',
    ]);
  });

  test('each way to fail harms only its own turn, and the others apply once', async () => {
    const bot = start();
    for (const text of [
      'CREATE TABLE parents (id INTEGER PRIMARY KEY AUTOINCREMENT)',
      'INSERT INTO parents VALUES (9223372036854775807)',
      'CREATE TABLE t (n, now REFERENCES parents, later REFERENCES parents DEFERRABLE INITIALLY DEFERRED)',
      `CREATE TRIGGER positive BEFORE INSERT ON t WHEN new.n < 0 BEGIN SELECT raise(ROLLBACK, 'negative'); END`,
    ])
      await bot.query(text);
    const failing = {
      'INSERT INTO t (now) VALUES (1)': 'FOREIGN KEY',
      'INSERT INTO t (later) VALUES (1)': 'FOREIGN KEY',
      'INSERT INTO t (n) VALUES (-1)': 'negative',
      'INSERT OR ROLLBACK INTO parents SELECT id FROM parents': 'UNIQUE',
      'INSERT INTO parents DEFAULT VALUES': 'AUTOINCREMENT',
    };
    const honest = ['INSERT INTO t (n) VALUES (1) RETURNING n', 'SELECT * FROM t'];
    const turns = Object.keys(failing).flatMap((text) => [honest, [...honest, text]]);
    expect(await bot.commit(turns)).toEqual(
      Object.values(failing).flatMap((reason) => [true, expect.stringContaining(reason)]),
    );
    for (const [text, reason] of Object.entries(failing))
      await expect(bot.query(text)).rejects.toMatchObject(failure(new RegExp(reason)));
    expect(await bot.query('SELECT count(*) AS n FROM t')).toEqual([{ n: 5 }]);
    const mended = ['INSERT INTO t (later) VALUES (1)', 'INSERT INTO parents VALUES (1)'];
    expect(await bot.commit([mended])).toEqual([true]);
  });

  test.runIf(findProgram('prlimit'))('a file that cannot grow is a store failure', async () => {
    const bot = start(['prlimit', '--fsize=2000000', node]);
    await bot.query('CREATE TABLE t (n)');
    const large = 'INSERT INTO t VALUES (randomblob(30000000))';
    const storeFailure = { code: expect.stringMatching(/^store_(io|full)$/) };
    await expect(bot.query(large)).rejects.toMatchObject(storeFailure);
    const turns = [['INSERT INTO t VALUES (1)'], [large]];
    await expect(bot.commit(turns)).rejects.toMatchObject(storeFailure);
    expect(await bot.query('SELECT * FROM t')).toEqual([]);
  });
});
