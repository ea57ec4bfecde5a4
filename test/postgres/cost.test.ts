import { createChannelIngressMonitor } from 'hawser/channels';
import { postgresStore } from 'hawser/postgres';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { claimableQueues } from '../../src/stores/postgres/reads.ts';
import {
  COMPLETE,
  fileOf,
  HOUR_MS,
  Probe,
  timer,
} from '../../src/testing/store-conformance/probe.ts';
import { describeWithPostgres, sql } from '../support/postgres.ts';

const numbers = (length) => Array.from({ length }, (_, n) => n);

/** A store that lists its statements and, if asked, counts the pages that they touch. */
function openMetered({ url, schema }) {
  const pool = new pg.Pool({ connectionString: url });
  const meter = {
    statements: [] as string[],
    pages: 0,
    countsPages: false,
    binary: [] as number[],
  };
  pool.on('connect', (client) => {
    const query = client.query.bind(client);
    client.query = async (statement) => {
      meter.statements.push(statement.text);
      meter.binary.push(
        ...(statement.values ?? [])
          .filter((value) => Buffer.isBuffer(value))
          .map(({ length }) => length),
      );
      if (meter.countsPages) {
        const text = statement.text.replace(/^CALL .*committed\((.*)\)$/, 'SELECT $1');
        await query('BEGIN');
        const explain = `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${text}`;
        const [{ Plan }] = (await query(explain, statement.values)).rows[0]['QUERY PLAN'];
        await query('ROLLBACK');
        meter.pages += Plan['Shared Hit Blocks'] + Plan['Shared Read Blocks'];
      }
      return query(statement);
    };
  });
  const store = postgresStore({ pool, schema, pollMs: HOUR_MS });
  onTestFinished(() => store.close().then(() => pool.end()));
  return { store, pool, meter, probe: new Probe(store) };
}

function addTo(probe, prefix, { events, lanes }) {
  const entries = numbers(events).map((n) => ({
    row: { id: crypto.randomUUID(), lane: `${prefix}${n % lanes}`, payload: '0' },
  }));
  return probe.queue.append({ now: Date.now(), entries });
}

async function settleAll(probe, claims, settlement) {
  const writes = claims.map(({ token }) => ({ token, settlement }));
  const { written } = await probe.queue.exchange({ now: Date.now(), writes });
  expect(written).not.toContain(false);
}

describeWithPostgres('what work costs on PostgreSQL', (server) => {
  test('events admitted one call each share their statements, up to completion', async () => {
    const { store, meter, probe } = openMetered(server.fresh());
    const monitor = createChannelIngressMonitor({
      queue: store.ingressQueue({ channel: 'test', accountId: 'a' }),
      pollIntervalMs: HOUR_MS,
      drain: { startLimit: 200 },
      retention: {},
      inspect: (n) => ({ eventId: `${n}`, laneKey: `${n % 500}` }),
      payload: {
        version: 1,
        storage: 'raw-event',
        serialize: JSON.stringify,
        deserialize: JSON.parse,
        createClaimError: (kind) => new Error(kind),
      },
      deliver() {},
    });
    await monitor.start();
    onTestFinished(() => monitor.stop());
    await monitor.waitForIdle();
    meter.statements = [];

    await Promise.all(numbers(2000).map((n) => monitor.admit(n)));
    await monitor.waitForIdle();
    expect(meter.statements.length).toBeLessThan(2000 / 25);
    expect(await probe.queue.count({})).toMatchObject({ completed: 2000, backlog: 0 });
  });

  test('the calls of many accounts made at once are one statement', async () => {
    const { store, meter } = openMetered(server.fresh());
    await store.acquire();
    meter.statements = [];
    const probes = numbers(50).map((n) => new Probe(store, `${n}`));
    const claimed = probes.map((probe, n) => (void probe.add(`a${n}`), probe.claimIds()));
    expect(await Promise.all(claimed)).toEqual(numbers(50).map((n) => [`a${n}`]));
    expect(meter.statements).toHaveLength(1);
  });

  test('large calls are spread over a few statements, and keep their order', async () => {
    const { store, meter, probe } = openMetered(server.fresh());
    await store.acquire();
    meter.statements = [];
    const payload = JSON.stringify('x'.repeat(50_000));
    const ids = numbers(64).map(String);
    const answered: string[] = [];
    await Promise.all(
      ids.map(async (id) => {
        await probe.queue.append({ now: 0, entries: [{ row: { id, lane: 'a', payload } }] });
        answered.push(id);
      }),
    );
    expect(meter.statements.length).toBeGreaterThan(1);
    expect(meter.statements.length).toBeLessThan(8);
    expect(answered).toEqual(ids);
    const rows = await probe.queue.list({ state: 'unfinished', limit: 100 });
    expect(rows.map(({ id }) => id)).toEqual(ids);
  });

  test('a file crosses once a batch and as bytes, and different large files take a batch each', async () => {
    const { store, meter, probe } = openMetered(server.fresh());
    const outbox = new Probe(store, 'a', 'out');
    const sending = (length, fill = 0) => [
      { id: crypto.randomUUID(), payload: '0', files: [fileOf(Buffer.alloc(length, fill))] },
    ];
    const claim = await probe.take('a1');
    await Promise.all(numbers(100).map(() => outbox.append(sending(1000))));
    const outbound = numbers(100).flatMap(() => sending(2000));
    await probe.complete(claim, { outbound, sql: [{ text: 'SELECT 1', params: [] }] });
    await Promise.all([1, 1, 2].map((fill) => outbox.append(sending(9e6, fill))));
    expect(meter.binary).toEqual([1000, 2000, 9e6, 9e6]);

    meter.statements = [];
    await Promise.all(numbers(50).map(() => outbox.queue.file(outbound[0].files[0])));
    expect(meter.statements).toHaveLength(1);
  });

  test('remembered ids and blocked lanes add at most a level to each index lookup', async () => {
    const options = server.fresh();
    const { meter, probe } = openMetered(options);
    async function pagesForWork() {
      Object.assign(meter, { pages: 0, countsPages: true });
      await addTo(probe, 'new', { events: 8, lanes: 4 });
      for (const _ of numbers(2)) await settleAll(probe, await probe.claim(), COMPLETE);
      await probe.sweep();
      meter.countsPages = false;
      return meter.pages;
    }
    await probe.claim();
    // The first time also reads the catalogues.
    await pagesForWork();
    const whenEmpty = await pagesForWork();

    await addTo(probe, 'done', { events: 5000, lanes: 5000 });
    await settleAll(probe, await probe.claim({ limit: 5000 }), COMPLETE);
    await addTo(probe, 'blocked', { events: 20_000, lanes: 2000 });
    const backOff = { kind: 'release', dueAt: Date.now() + HOUR_MS };
    await settleAll(probe, await probe.claim({ limit: 2000 }), backOff);
    await sql(options.url, `VACUUM ANALYZE ${options.schema}.items, ${options.schema}.lanes`);

    await pagesForWork();
    expect(await pagesForWork()).toBeLessThan(2 * whenEmpty);
    expect(await probe.queue.count({})).toMatchObject({ completed: 5032, backlog: 20_000 });
  });

  /** The pages that `work` touches, after it has run once to read the catalogues. */
  async function pagesOf(meter, work) {
    await work();
    Object.assign(meter, { pages: 0, countsPages: true });
    await work();
    meter.countsPages = false;
    return meter.pages;
  }

  test('timers that are not due add at most a level to each index lookup', async () => {
    const { meter, probe } = openMetered(server.fresh());
    const later = (name) => timer(name, crypto.randomUUID(), { dueAt: Date.now() + HOUR_MS });
    async function work() {
      await probe.schedule('a', timer('now', crypto.randomUUID(), { dueAt: 0 }), Infinity);
      const [claim] = await probe.claim();
      expect(await probe.complete(claim, { timers: [later('again')] })).toBe(true);
    }
    const whenEmpty = await pagesOf(meter, work);
    for (const lane of ['a', 'b'])
      await probe.commit(lane, { timers: numbers(15_000).map((n) => later(`${n}`)) });
    expect(await pagesOf(meter, work)).toBeLessThan(2 * whenEmpty);
  });

  test('steps that end at once cost no more each when there are ten times as many', async () => {
    const { meter, probe } = openMetered(server.fresh());
    const { token } = await probe.take('a1');
    function pagesPerStep(count) {
      const write = (n) => {
        const steps = [{ name: crypto.randomUUID(), value: '0' }];
        return { token, settlement: { kind: 'hold', progress: `${n}`, effects: { steps } } };
      };
      const work = () =>
        probe.queue.exchange({ now: Date.now(), writes: numbers(count).map(write) });
      return pagesOf(meter, work).then((pages) => pages / count);
    }
    const few = await pagesPerStep(200);
    expect(await pagesPerStep(2000)).toBeLessThan(1.5 * few);
  });

  test("a row's thousandth step costs what its first did", async () => {
    const { meter, probe } = openMetered(server.fresh());
    const claim = await probe.take('a1');
    function hold(count = 1) {
      const value = JSON.stringify('x'.repeat(1000));
      const steps = numbers(count).map(() => ({ name: crypto.randomUUID(), value }));
      return probe.settle(claim, { kind: 'hold', progress: '{}', effects: { steps } });
    }
    const first = await pagesOf(meter, hold);
    await hold(1000);
    expect(await pagesOf(meter, hold)).toBeLessThan(1.5 * first);
  });

  test.each([
    ['stays low', false],
    ['an ordinary row at its end has raised', true],
  ])('a turn costs no more in a long low lane that %s', async (_, isRaised) => {
    const { store, meter } = openMetered(server.fresh());
    async function pagesInLane(accountId, length) {
      const own = new Probe(store, accountId);
      const row = (n) => ({ id: `${n}`, lane: 'a', payload: '0', low: !isRaised || n < length });
      await own.append(numbers(length + 1).map(row));
      return pagesOf(meter, async () => {
        const next = { id: crypto.randomUUID(), payload: '0' };
        await own.settleFirst({ kind: 'complete', next });
        await own.settleFirst(COMPLETE);
      });
    }
    const short = await pagesInLane('short', 10);
    expect(await pagesInLane('long', 20_000)).toBeLessThan(2 * short);
  });

  test('a page of lanes or of shared keys is read without the rest', async () => {
    const { url, schema } = server.fresh();
    const { store, meter, probe } = openMetered({ url, schema });
    const writes = numbers(30_000).map((n) => ({ key: `key ${n}`, value: '0' }));
    await probe.commit('a1', { laneState: '0', shared: { reads: [], writes } });
    await sql(
      url,
      `INSERT INTO ${schema}.lane_states SELECT 'lane ' || n, 2 + 2 * (n % 100), '0' FROM generate_series(1, 100000) n;
       ANALYZE ${schema}.lane_states, ${schema}.shared`,
    );
    for (const read of [
      async () => (await probe.queue.lanesWithState({ after: 'lane 5', limit: 9 })).lanes,
      () => store.readShared({ prefix: 'key ', after: 'key 2', limit: 9 }),
      () => store.readShared({ prefix: 'key 1', reverse: true, limit: 9 }),
    ]) {
      expect(await pagesOf(meter, async () => expect(await read()).toHaveLength(9))).toBeLessThan(
        40,
      );
    }
  });

  test('a poll reads only the ends of a long backlog', async () => {
    const { url, schema } = server.fresh();
    const { pool, meter, probe } = openMetered({ url, schema });
    await addTo(probe, 'blocked', { events: 10_000, lanes: 10_000 });
    const backOff = { kind: 'release', dueAt: Date.now() + HOUR_MS };
    await settleAll(probe, await probe.claim({ limit: 10_000 }), backOff);
    await addTo(probe, 'ready', { events: 10_000, lanes: 10_000 });
    await sql(url, `VACUUM ANALYZE ${schema}.items, ${schema}.lanes, ${schema}.accounts`);

    const client = await pool.connect();
    onTestFinished(() => client.release());
    const query = async (text, values) => (await client.query({ text, values })).rows;
    const poll = async () =>
      expect(await claimableQueues({ schema, query }, 0)).toEqual([[expect.any(String), 'in']]);
    expect(await pagesOf(meter, poll)).toBeLessThan(40);
  });

  test('a busy host vacuums the lanes without waiting for autovacuum', async () => {
    const { url, schema } = server.fresh();
    const { probe } = openMetered({ url, schema });
    async function vacuums() {
      const lanes = `'${schema}.lanes'::regclass`;
      return (await sql(url, `SELECT pg_stat_get_vacuum_count(${lanes})::integer AS n`))[0].n;
    }
    await addTo(probe, 'a', { events: 1000, lanes: 1000 });
    await sql(url, `ALTER TABLE ${schema}.lanes SET (autovacuum_enabled = false)`);
    const claims = await probe.claim({ limit: 1000 });
    for (const _ of numbers(19)) await settleAll(probe, claims, { kind: 'hold' });
    expect(await vacuums()).toBe(0);
    await settleAll(probe, claims, COMPLETE);
    await expect.poll(vacuums, { timeout: 20_000 }).toBe(1);
  });
});
