import { once } from 'node:events';
import { inspect } from 'node:util';
import { postgresStore } from 'hawser/postgres';
import { storeConformance } from '../../src/testing/store-conformance/index.ts';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { COMPLETE, Probe } from '../../src/testing/store-conformance/probe.ts';
import { freePort } from '../support/free-port.ts';
import { describeWithPostgres, sql, startRelay } from '../support/postgres.ts';

const ACCOUNT = { channel: 'test', accountId: 'a' };

function open(options) {
  const store = postgresStore(options);
  onTestFinished(() => store.close());
  return store;
}

describeWithPostgres('the PostgreSQL store', (server) => {
  test.each(storeConformance.map((check) => [check.title, check] as const))(
    '%s',
    async (_, check) => {
      const store = open(server.fresh());
      await check.run({ store, restart: () => store.close().then(() => store) });
    },
  );

  test('hosts that start together create the schema once', async () => {
    const options = server.fresh();
    const stores = Array.from({ length: 5 }, () => open(options));
    await Promise.all(stores.map((store) => store.acquire()));
    expect((await stores[0].holders()).map(({ running }) => running)).toEqual(Array(5).fill(true));
  });

  test('looking creates nothing, and a pool of one connection is left open', async () => {
    const { url, schema } = server.fresh();
    const pool = new pg.Pool({ connectionString: url, max: 1 });
    onTestFinished(() => pool.end());
    const store = open({ pool, schema });
    expect(await new Probe(store).queue.list({ state: 'failed', limit: 1 })).toEqual([]);
    expect(await sql(url, `SELECT FROM pg_namespace WHERE nspname = '${schema}'`)).toEqual([]);
    await new Probe(store).add('a1');
    expect(await new Probe(store).drain()).toEqual(['a1']);
    await store.close();
    expect((await pool.query('SELECT 1 AS one')).rows).toEqual([{ one: 1 }]);
  });

  test('hosts that add to and drain the same lanes at once keep order and counts', async () => {
    const options = server.fresh();
    const probes = [0, 1, 2].map(() => new Probe(open(options)));
    const lanes = 'abcdefgh'.split('');
    const seen: string[] = [];
    const adding = probes.map(async (probe, host) => {
      const order = host % 2 ? lanes.toReversed() : lanes;
      for (let n = 0; n < 20; n++) await probe.add(...order.map((lane) => `${lane}${host}-${n}`));
    });
    const draining = probes.map(async (probe) => {
      while (seen.length < 480) {
        const claims = await probe.claim({ limit: 3 });
        seen.push(...claims.map(({ id }) => id));
        const settling = claims.map((claim) => {
          const outbound = [{ id: claim.id, lane: lanes[seen.length % 8], payload: '0' }];
          const laneState = String(Number(claim.laneState ?? 0) + 1);
          return probe.settle(claim, { kind: 'complete', effects: { laneState, outbound } });
        });
        expect(await Promise.all(settling)).not.toContain(false);
      }
    });
    await Promise.all([...adding, ...draining]);
    for (const lane of lanes) {
      expect(await probes[0].queue.laneState({ lane })).toBe('60');
      const own = seen.filter((id) => id.startsWith(`${lane}1-`));
      expect(own).toEqual(Array.from({ length: 20 }, (_, n) => `${lane}1-${n}`));
    }
    expect(await open(options).accounts()).toMatchObject([
      { inbox: { backlog: 0, backlogBytes: 0, completed: 480 }, outbox: { backlog: 480 } },
    ]);
  });

  test("a claim's lease runs on the database's clock, whatever a host believes", async () => {
    const options = server.fresh();
    const [one, other] = [new Probe(open(options)), new Probe(open(options))];
    await one.add('a1');
    await one.claim({}, 0);
    const swept = await other.queue.sweep({ now: 2 * Date.now(), tokens: [], leaseMs: 1 });
    expect(swept.recovered).toBe(0);
  });

  test('a control row goes only to the host that holds its lane', async () => {
    const options = server.fresh();
    const [holder, other] = [new Probe(open(options)), new Probe(open(options))];
    await holder.add('a1');
    await holder.claim();
    const rows = ['a', 'b'].map((lane) => ({
      id: `stop ${lane}`,
      lane,
      payload: '0',
      control: true,
    }));
    await other.queue.append({ now: 0, entries: rows.map((row) => ({ row })) });
    expect(await other.claimIds({ controlLimit: 9 })).toEqual(['stop b']);
    expect(await holder.claimIds({ controlLimit: 9 })).toEqual(['stop a']);
  });

  test.each([
    ['a notification', 3_600_000, false],
    ['the poll, where notifications do not arrive', 20, true],
  ])("another host's row wakes a watcher by %s", async (_, pollMs, dropsNotifications) => {
    const options = server.fresh();
    const relay = Object.assign(await startRelay(options.url), { dropsNotifications });
    const watcher = new Probe(open({ ...options, url: relay.url, pollMs }));
    const adder = new Probe(open(options));
    await watcher.claim();
    let [wakes, added] = [0, 0];
    watcher.queue.watch(() => wakes++);
    await expect.poll(() => adder.add(`a${added++}`).then(() => wakes)).toBeGreaterThan(0);
  });

  test('a host whose lease has passed on can move no cursor, and claim or mark no send', async () => {
    const options = server.fresh();
    const [old, next] = [open(options), open(options)].map((store) => store.sharing.lease(ACCOUNT));
    const move = (lease, value) =>
      lease.queue('in').append({ now: 0, entries: [{ cursor: { key: 'k', value } }] });
    const claim = async (lease) => {
      const request = { now: 0, writes: [], claim: { limit: 1, leaseMs: 60_000 } };
      return (await lease.queue('out').exchange(request)).claims;
    };
    await new Probe(open(options), 'a', 'out').add('a1', 'b1');
    expect([await old.bid(), await next.bid()]).toEqual(['held', 'elsewhere']);
    expect(await claim(next)).toEqual([]);
    const [{ token }] = await claim(old);

    await sql(options.url, `UPDATE ${options.schema}.leases SET ends_at = 0`);
    expect(await next.bid()).toBe('held');
    await move(next, 'new');
    await move(old, 'stale');
    expect(await next.queue('in').cursor({ key: 'k' })).toBe('new');
    const writes = [{ token, settlement: { kind: 'hold', progress: '1' } }];
    expect((await old.queue('out').exchange({ now: 0, writes })).written).toEqual([false]);
    expect(await claim(old)).toEqual([]);
    expect([await old.bid(), old.remainingMs()]).toEqual(['elsewhere', 0]);
  });

  test('a host that stops reading a large answer holds no lock meanwhile', async () => {
    const { url, schema } = server.fresh();
    const pool = new pg.Pool({ connectionString: url, max: 1 });
    onTestFinished(() => pool.end());
    const connecting = once(pool, 'connect');
    // A poll could take the one connection ahead of the claim, and would never give it back.
    const frozen = new Probe(open({ pool, schema, timeoutMs: 60_000, pollMs: 3_600_000 }));
    const other = new Probe(open({ url, schema }));
    await frozen.claim();
    // More than the sockets' buffers hold.
    const payload = JSON.stringify('x'.repeat(16 * 1024 * 1024));
    await other.queue.append({ now: 0, entries: [{ row: { id: 'a1', lane: 'a', payload } }] });

    const [{ connection }] = await connecting;
    connection.stream.pause();
    onTestFinished(() => void connection.stream.resume());
    const claiming = frozen.claimIds();
    const laneState = async () => (await other.queue.lanes({ lane: 'a', limit: 1 }))[0].state;
    await expect.poll(laneState, { timeout: 20_000 }).toBe('claimed');
    await other.add('a2');
    connection.stream.resume();
    expect(await claiming).toEqual(['a1']);
  });

  describe('when a connection breaks at a commit', () => {
    async function midTurn() {
      const options = server.fresh();
      const relay = await startRelay(options.url);
      const probe = new Probe(open({ ...options, url: relay.url }));
      await probe.add('a1', 'a2');
      const [{ token }] = await probe.claim();
      const exchange = async () => {
        const { written, claims } = await probe.queue.exchange({
          now: 0,
          writes: [{ token, settlement: COMPLETE }],
          claim: { limit: 1, leaseMs: 60_000 },
        });
        return [written, claims.map(({ id, attempts }) => [id, attempts])];
      };
      return { relay, exchange, onlooker: new Probe(open(options)) };
    }

    test('a lost answer is fetched', async () => {
      const { relay, exchange } = await midTurn();
      relay.lose('answer', '"complete"');
      expect([await exchange(), relay.lost]).toEqual([[[true], [['a2', 1]]], 1]);
    });

    test('a lost request fails, and changes nothing', async () => {
      const { relay, exchange, onlooker } = await midTurn();
      relay.lose('request', '"complete"');
      await expect(exchange()).rejects.toMatchObject({ code: 'store_unreachable' });
      expect(await onlooker.stateOf('a1')).toBe('claimed');
      expect(await exchange()).toEqual([[true], [['a2', 1]]]);
    });

    test('an answer that cannot be fetched is found out later, and costs no attempt', async () => {
      const { relay, exchange, onlooker } = await midTurn();
      relay.lose('answer', '"complete"', 'refusing');
      await expect(exchange()).rejects.toThrow('may have been stored');
      await expect(exchange()).rejects.toMatchObject({ code: 'store_unreachable' });
      expect(await onlooker.stateOf('a1')).toBe('completed');
      relay.set('open');
      expect(await exchange()).toEqual([[true], [['a2', 1]]]);
    });
  });

  test("a newer schema, and another program's, are refused and left alone", async () => {
    const [newer, foreign] = [server.fresh(), server.fresh()];
    await open(newer).acquire();
    await sql(newer.url, `UPDATE ${newer.schema}.hawser_format SET version = 99`);
    await expect(open(newer).acquire()).rejects.toThrow(/store format 99.*Upgrade Hawser/);
    await sql(foreign.url, `CREATE SCHEMA ${foreign.schema} CREATE TABLE items (n int)`);
    await expect(open(foreign).acquire()).rejects.toMatchObject({ code: 'store_foreign' });
  });

  test('a wrong password, database or port is named, and the password is not', async () => {
    const changes = [
      [{ password: 'wrong-password' }, /authentication failed.*Check the user and the password/],
      [{ pathname: '/absent' }, /"absent" does not exist.*Create the database/],
      [{ port: await freePort() }, /ECONNREFUSED.*server is running/],
    ] as const;
    for (const [change, message] of changes) {
      const url = Object.assign(new URL(server.url), change);
      const error = await open({ url: url.href })
        .acquire()
        .catch((thrown) => thrown);
      expect(error.message).toMatch(message);
      expect(inspect(error)).not.toContain(url.password);
    }
  });
});

test('bad options are refused at once, without repeating the address', () => {
  expect(() => postgresStore({})).toThrow('give either "url" or "pool"');
  const broken = () => postgresStore({ url: 'postgres://bot:se/cret@127.0.0.1/bots' });
  expect(broken).toThrow('percent-encoded');
  expect(broken).not.toThrow('cret');
  expect(() => postgresStore({ url: 'postgres://127.0.0.1/x', schema: 'a"b' })).toThrow('schema');
});

test.each(['12/cret', '/cret', '12?cret', '12#cret', 'p@ss/cret'])(
  'the unencoded password %s is refused, not read as a host, port or database',
  (password) => {
    const broken = () => postgresStore({ url: `postgres://bot:${password}@127.0.0.1/bots` });
    expect(broken).toThrow('percent-encoded');
    expect(broken).not.toThrow('cret');
  },
);

test.each([
  'postgres://bot:p@ss@127.0.0.1/bots',
  'postgres://127.0.0.1/bots?user=bot@team',
  'postgres://bot@/bots?host=/sockets',
])('the address %s is accepted', (url) => {
  expect(() => postgresStore({ url })).not.toThrow();
});
