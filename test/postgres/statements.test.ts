import { postgresStore } from 'hawser/postgres';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { LEASE_MS, Probe } from '../../src/testing/store-conformance/probe.ts';
import { describeWithPostgres, sql, startRelay } from '../support/postgres.ts';

const ENDLESS = 'SELECT pg_sleep(3600)';

function open(options) {
  const store = postgresStore(options);
  onTestFinished(() => store.close());
  return store;
}

/** Claims a row for each list of statements, and gives the writes that complete them. */
async function writesWith(probe, ...lists: string[][]) {
  const rows = lists.map(() => ({ id: crypto.randomUUID(), payload: '0' }));
  await probe.append(rows);
  return (await probe.claim({ limit: rows.length })).map(({ token }, index) => {
    const statements = lists[index].map((text) => ({ text, params: [] }));
    return { token, settlement: { kind: 'complete', effects: { sql: statements } } };
  });
}

async function runTurns(probe, ...lists: string[][]) {
  return probe.queue.exchange({ now: Date.now(), writes: await writesWith(probe, ...lists) });
}

describeWithPostgres(
  "the application's own SQL on PostgreSQL",
  (server) => {
    async function withTable(more = {}) {
      const options = server.fresh();
      const store = open({ ...options, ...more });
      const table = `notes_${options.schema}`;
      await store.query(`CREATE TABLE ${table} (n integer PRIMARY KEY, count integer DEFAULT 0)`);
      const insert = (n) => `INSERT INTO ${table} VALUES (${n})`;
      const stored = async () =>
        (await sql(server.url, `SELECT n FROM ${table} ORDER BY n`)).map(({ n }) => n);
      return { options, store, probe: new Probe(store), table, insert, stored };
    }

    /** A store whose every statement uses one connection, which the test can look at. */
    function onOneConnection(config = {}) {
      const pool = new pg.Pool({ connectionString: server.url, max: 1, ...config });
      const store = postgresStore({ pool, schema: server.fresh().schema, leaseMs: 2500 });
      onTestFinished(() => store.close().then(() => pool.end()));
      return { pool, store, probe: new Probe(store) };
    }

    async function lock(text) {
      const client = new pg.Client(server.url);
      await client.connect();
      onTestFinished(() => client.end());
      await client.query(`BEGIN; ${text}`);
      return () => client.query('ROLLBACK');
    }

    const countActive = async (condition) =>
      (await sql(server.url, `SELECT FROM pg_stat_activity WHERE ${condition}`)).length;

    test('a blocked statement and an endless one fail alone, at the time limit', async () => {
      const { probe, insert, stored } = await withTable({ leaseMs: 2500 });
      await lock(insert(2));
      const lists = [[insert(1)], [insert(2)], [insert(3), ENDLESS], [], [insert(4)]];
      const { written, sqlErrors } = await runTurns(probe, ...lists);
      expect(written).toEqual([true, false, false, true, true]);
      const timedOut = { code: 'sql_failed', message: expect.stringMatching(/timeout.*500 ms/) };
      expect(sqlErrors).toEqual({ 1: timedOut, 2: timedOut });
      expect(await stored()).toEqual([1, 4]);
    });

    test('renewals and other accounts pass an exchange whose statements are blocked', async () => {
      const { store, probe, insert, table, stored } = await withTable({ leaseMs: 2500 });
      const blocked = Array.from({ length: 200 }, (_, n) => [insert(n)]);
      const writes = await writesWith(probe, [], ...blocked);
      const unlock = await lock(`LOCK TABLE ${table}`);
      const exchanging = probe.queue.exchange({ now: Date.now(), writes });

      await expect.poll(async () => (await probe.queue.count({})).completed).toBe(1);
      expect(await store.sharing.lease({ channel: 'test', accountId: 'a' }).bid()).toBe('held');
      expect((await probe.sweep(writes.map(({ token }) => token))).lost).toEqual([]);
      expect((await runTurns(new Probe(store, 'b'), ['SELECT 1'])).written).toEqual([true]);
      await unlock();
      const { written, sqlErrors } = await exchanging;
      expect(written.at(-1)).toBe(true);
      expect((await stored()).length + Object.keys(sqlErrors).length).toBe(200);
    });

    test('hosts whose turns update the same rows in opposite orders do not deadlock', async () => {
      const { options, store, probe, table } = await withTable();
      await store.query(`INSERT INTO ${table} SELECT generate_series(0, 9)`);
      const lists = Array.from({ length: 10 }, (_, n) => [
        `UPDATE ${table} SET count = count + 1 WHERE n = ${n}`,
        'SELECT pg_sleep(0.005)',
      ]);
      const other = new Probe(open(options), 'b');
      for (let round = 0; round < 5; round++)
        await Promise.all([runTurns(probe, ...lists), runTurns(other, ...lists.toReversed())]);
      expect(await store.query(`SELECT DISTINCT count FROM ${table}`)).toEqual([{ count: 10 }]);
      expect(await store.query('SELECT sum(deadlocks)::integer FROM pg_stat_database')).toEqual([
        { sum: 0 },
      ]);
    });

    test('parameters take the types that their places need, and their number is checked', async () => {
      const { store, probe } = await withTable();
      await store.query('CREATE TABLE typed (id uuid, doc jsonb, tags text[], note text)');
      const row = { id: crypto.randomUUID(), doc: { a: 1 }, tags: ['x'], note: `'); \\' $1 --` };
      const text = `INSERT INTO typed VALUES ($1, $2, $3, $4 || $$;$$); -- one statement`;
      const params = [row.id, '{"a":1}', '{x}', row.note];
      await probe.commit('a1', { sql: [{ text, params }] });
      expect(await store.query('SELECT * FROM typed')).toEqual([{ ...row, note: `${row.note};` }]);
      const spare = { text: 'SELECT 1', params: [1] };
      expect(await probe.complete(await probe.take('a2'), { sql: [spare] })).toBe(false);
    });

    test("statements see the connection's settings, and leave none changed", async () => {
      const { pool, store, probe } = onOneConnection();
      await pool.query(`CREATE SCHEMA own CREATE TABLE seen (path text, scans text, zone text);
        CREATE ROLE nobody; SET search_path = own; SET TimeZone = 'Asia/Tokyo'`);
      const SETTINGS = `SELECT current_setting('search_path') AS path,
        current_setting('enable_seqscan') AS scans, current_setting('TimeZone') AS zone`;
      const everything = async () =>
        (await pool.query('SELECT name, setting, source, current_user FROM pg_settings')).rows;
      await store.acquire();
      const before = await everything();

      const changes = Object.entries({
        search_path: 'public',
        TimeZone: 'UTC',
        enable_seqscan: 'off',
        statement_timeout: '3s',
        default_transaction_read_only: 'on',
        role: 'nobody',
      }).map(([name, value]) => `SELECT set_config('${name}', '${value}', false)`);
      const look = [`INSERT INTO seen ${SETTINGS}`];
      for (const change of changes) {
        expect((await runTurns(probe, [change], look)).written).toEqual([true, true]);
        await store.query(change);
      }
      await store.query('RESET ALL');

      expect(await everything()).toEqual(before);
      const own = [{ path: 'own', scans: 'on', zone: 'Asia/Tokyo' }];
      expect(await store.query('SELECT DISTINCT * FROM seen')).toEqual(own);
      expect(await store.query(SETTINGS)).toEqual(own);
    });

    test('no statement leaves a prepared statement or a transaction behind', async () => {
      const { pool, store, probe } = onOneConnection();
      const backend = async () => (await pool.query('SELECT pg_backend_pid()')).rows;
      const before = await backend();
      const { written } = await runTurns(probe, ['SELECT 1 / 0'], [ENDLESS], ['SELECT 1']);
      expect(written).toEqual([false, false, true]);
      await store.query('BEGIN');
      await expect(store.query('SELECT 1 / 0')).rejects.toMatchObject({ code: 'sql_failed' });
      expect(await countActive(`state LIKE 'idle in transaction%'`)).toBe(0);
      expect((await pool.query('SELECT FROM pg_prepared_statements')).rows).toEqual([]);
      expect(await backend()).toEqual(before);
    });

    test('a temporary table does not hide one of ours', async () => {
      const { store, probe } = onOneConnection();
      await store.query('CREATE TEMPORARY TABLE items (n integer)');
      await probe.add('a1');
      expect(await probe.drain()).toEqual(['a1']);
    });

    test('a role that is named like the schema gets tables of its own', async () => {
      const { url, schema } = server.fresh();
      await sql(
        url,
        `CREATE ROLE ${schema} LOGIN PASSWORD 'its-password'; CREATE SCHEMA AUTHORIZATION ${schema};
         GRANT CREATE ON SCHEMA public TO ${schema}`,
      );
      const own = Object.assign(new URL(url), { username: schema, password: 'its-password' });
      const store = open({ url: own.href, schema });
      const probe = new Probe(store);
      await probe.add('a1', 'a2');
      await expect(store.query('SELECT * FROM items')).rejects.toThrow('does not exist');
      await store.query('CREATE TABLE IF NOT EXISTS items (n integer)');
      const statements = ['DELETE FROM items', 'INSERT INTO items VALUES (1)'];
      const [claim] = await probe.claim();
      await probe.complete(claim, { sql: statements.map((text) => ({ text, params: [] })) });
      expect(await sql(url, 'SELECT * FROM public.items')).toEqual([{ n: 1 }]);
      expect(await probe.drain()).toEqual(['a2']);
    });

    test.each(['its own pool', "the application's pool"])(
      'slow queries on %s hold up no commit, and closing waits for them',
      async (kind) => {
        const pool = new pg.Pool({ connectionString: server.url, max: 4 });
        onTestFinished(() => pool.end());
        const more = kind === 'its own pool' ? {} : { pool, url: undefined };
        const { store, probe, table } = await withTable(more);
        const unlock = await lock(`LOCK TABLE ${table}`);
        const found = [];
        for (let n = 0; n < 12; n++)
          void store.query(`SELECT * FROM ${table}`).then((rows) => found.push(rows));
        await expect.poll(() => countActive(`wait_event_type = 'Lock'`)).toBeGreaterThan(1);
        await probe.add('a1');
        expect([await probe.drain(), await probe.stateOf('a1')]).toEqual([['a1'], 'completed']);
        expect(found).toEqual([]);
        await Promise.all([store.close(), unlock()]);
        expect(found).toHaveLength(12);
      },
    );

    test('a query is ended on the server at its time limit, and shows no password', async () => {
      const store = open({ ...server.fresh(), timeoutMs: 1000 });
      await expect(store.query(ENDLESS)).rejects.toThrow(/statement timeout.*1000 ms/);
      expect(await countActive(`wait_event = 'PgSleep'`)).toBe(0);
      const { password } = new URL(server.url);
      await expect(store.query('SELECT $1::integer', [password])).rejects.toMatchObject({
        code: 'sql_failed',
        message: expect.stringContaining('invalid input syntax for type integer: "***"'),
      });
    });

    describe('when a connection breaks', () => {
      async function behindRelay() {
        const relay = await startRelay(server.url);
        return { relay, ...(await withTable({ url: relay.url })) };
      }

      test('a lost answer is fetched, and its statements have run once', async () => {
        const { relay, probe, insert, stored } = await behindRelay();
        relay.lose('answer', '.run_statements(');
        expect([(await runTurns(probe, [insert(1)])).written, relay.lost]).toEqual([[true], 1]);
        expect(await stored()).toEqual([1]);
      });

      test.each(['request', 'answer'] as const)(
        'an exchange whose %s is lost among its single commits can be repeated',
        async (what) => {
          const { relay, probe, insert, stored } = await behindRelay();
          const writes = await writesWith(probe, [insert(1)], ['SELECT 1 / 0'], [], [insert(2)]);
          await probe.add('a1');
          const claim = { limit: 1, leaseMs: LEASE_MS };
          const exchange = () => probe.queue.exchange({ now: Date.now(), writes, claim });
          // Only the commit that claims has no write.
          relay.lose(what, '"rounds":[]', 'refusing');
          await expect(exchange()).rejects.toMatchObject({ code: 'store_unreachable' });
          relay.set('open');
          expect(await exchange()).toMatchObject({
            written: [true, false, true, true],
            sqlErrors: { 1: { code: 'sql_failed' } },
            claims: [{ id: 'a1', attempts: 1 }],
          });
          expect(await stored()).toEqual([1, 2]);
        },
      );
    });
  },
  { ownCluster: true },
);
