import { postgresStore } from 'hawser/postgres';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { RESERVATION_MS } from '../../src/core/effects.ts';
import { COMPLETE, FAILURE, FOR_EVER, HOUR_MS } from '../../src/testing/store-conformance/probe.ts';
import { idsOf, LEASE_MS, Probe, timer } from '../../src/testing/store-conformance/probe.ts';
import { describeWithPostgres, sql, startRelay } from '../support/postgres.ts';

const numbers = (length) => Array.from({ length }, (_, n) => n);

function open(options) {
  const store = postgresStore({ pollMs: HOUR_MS, ...options });
  onTestFinished(() => store.close());
  return store;
}

const setKey = (version, value = '0', key = 'key') => ({
  shared: { reads: [{ key, version }], writes: [{ key, value }] },
});

async function addOne(store, key = 'key') {
  const [entry] = await store.readShared({ key });
  return setKey(entry?.version ?? 0, `${Number(entry?.value ?? 0) + 1}`, key);
}

/** Holds a lock as another host's batch would. Returns a function that ends it. */
async function hold(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`BEGIN; ${text}`);
  return () => client.query('ROLLBACK');
}

describeWithPostgres('timers, shared data and erasure on several hosts', (server) => {
  test('each timer fires once, and those of a lane in order', async () => {
    const options = server.fresh();
    const setter = new Probe(open(options));
    const set = (n) => setter.schedule(`${n % 7}`, timer(`${n}`, `${n}`, { dueAt: n }));
    await Promise.all(numbers(420).toReversed().map(set));
    const fired = [];
    await Promise.all(
      numbers(3).map(async () => {
        const probe = new Probe(open(options));
        while (fired.length < 420) {
          const claims = await probe.claim({ limit: 4 }, 1000);
          fired.push(...idsOf(claims).map(Number));
          await Promise.all(claims.map((claim) => probe.settle(claim, COMPLETE)));
        }
      }),
    );
    const byLane = (all) => all.toSorted((a, b) => (a % 7) - (b % 7));
    expect(byLane(fired)).toEqual(byLane(numbers(420)));
    expect(await setter.queue.count({})).toEqual({
      backlog: 0,
      backlogBytes: 0,
      completed: 420,
      failed: 0,
    });
  });

  test('while another host fires the timers, a claim neither waits nor spins', async () => {
    const { url, schema } = server.fresh();
    const probe = new Probe(open({ url, schema }));
    await probe.schedule('a', timer('t', 't', { dueAt: 0 }));
    const end = await hold(url, `SELECT pg_advisory_xact_lock(hashtext('${schema} timers'), 2)`);
    expect(await probe.poll({}, 1000)).toMatchObject({ claims: [], nextDueAt: 1020 });
    await end();
    expect(await probe.claimIds()).toEqual(['t']);
  });

  test.each([
    ['a notification', HOUR_MS, false],
    ['the poll, where notifications do not arrive', 20, true],
  ])('a timer from a process that only sets it wakes a host by %s', async (_, pollMs, drops) => {
    const options = server.fresh();
    const relay = Object.assign(await startRelay(options.url), { dropsNotifications: drops });
    const host = new Probe(open({ ...options, url: relay.url, pollMs }));
    const outside = open(options);
    await host.claim();
    let wakes = 0;
    host.queue.watch(() => wakes++);
    const set = () => timer('t', crypto.randomUUID(), { dueAt: Date.now() + 10 });
    const setAndCount = () => new Probe(outside).schedule('a', set()).then(() => wakes);
    await expect.poll(setAndCount).toBeGreaterThan(0);
    expect(await outside.holders()).toHaveLength(1);
  });

  test('a thousand rows on three hosts add to one key, with at most two claims each', async () => {
    const options = server.fresh();
    const stores = numbers(3).map(() => open(options));
    for (const account of ['a', 'b']) {
      const rows = numbers(500).map((n) => ({ id: `${n}`, lane: `${n}`, payload: '0' }));
      await new Probe(stores[0], account).append(rows);
    }
    let [claimed, done] = [0, 0];
    // Nothing polls, so every row in line goes only because its queue was woken.
    function serve(store, account, resolve, reject) {
      const probe = new Probe(store, account);
      async function work() {
        const { claims, nextDueAt } = await probe.poll({ limit: 200 });
        claimed += claims.length;
        const run = async (claim) => (await probe.complete(claim, await addOne(store))) && done++;
        await Promise.all(claims.map(run));
        if (done === 1000) resolve();
        else if (claims.length > 0 || nextDueAt !== undefined) await work();
      }
      const start = () => void (done < 1000 && work().catch(reject));
      probe.queue.watch(start);
      start();
    }
    await new Promise((resolve, reject) => {
      for (const store of stores)
        for (const account of ['a', 'b']) serve(store, account, resolve, reject);
    });
    expect(await stores[0].readShared({ key: 'key' })).toMatchObject([{ value: '1000' }]);
    expect(claimed).toBeLessThanOrEqual(2000);
  }, 180_000);

  /** Every row of `waiting` has met a conflict, in that order. */
  async function lineUp(store, waiting: [Probe, string][]) {
    await new Probe(store, 'writer').commit('first', setKey(0));
    const claims = [];
    for (const [probe, id] of waiting) claims.push(await probe.take(id));
    for (const [index, [probe]] of waiting.entries())
      expect(await probe.complete(claims[index], setKey(0))).toBe(false);
  }

  test('the next in line goes even if its lane was locked when its turn came', async () => {
    const { url, schema } = server.fresh();
    const store = open({ url, schema });
    const probe = new Probe(store);
    await lineUp(store, [
      [probe, 'a1'],
      [probe, 'b1'],
    ]);
    const [first] = await probe.claim();
    const end = await hold(url, `SELECT FROM ${schema}.lanes WHERE key = 'b' FOR UPDATE`);
    expect(await probe.complete(first, await addOne(store))).toBe(true);
    expect(await probe.poll({}, 1000)).toMatchObject({ claims: [], nextDueAt: 1020 });
    await end();
    expect(await probe.claimIds()).toEqual(['b1']);
  });

  test('a queue that nobody serves holds a line up once, and loses no row', async () => {
    const store = open(server.fresh());
    const [unserved, served] = [new Probe(store, 'gone'), new Probe(store)];
    const ahead = ['a1', 'b1', 'c1'];
    await lineUp(store, [...ahead.map((id) => [unserved, id]), [served, 'd1']]);
    expect(await served.claimIds()).toEqual([]);
    await served.queue.sweep({ now: Date.now() + RESERVATION_MS, tokens: [], leaseMs: LEASE_MS });
    expect(await served.claimIds()).toEqual(['d1']);
    expect(await unserved.claimIds()).toEqual(ahead);
  });

  test('hosts that do everything at once to a few lanes never deadlock, and keep their counts', async () => {
    const options = server.fresh();
    const pick = (choices) => choices[Math.floor(Math.random() * choices.length)];
    const lane = () => pick(['a', 'a/1', 'a/2', 'b', 'b/1', 'c', 'd', 'e']);
    const id = () => crypto.randomUUID();
    const row = () => ({ id: id(), lane: lane(), payload: '0', low: pick([true, false]) });
    const send = () => ({ ...row(), about: lane() });
    const change = () => timer(pick(['x', 'y']), id(), { dueAt: pick([0, 0, undefined]) });
    const erasure = () => ({ lane: pick(['a', 'b']), destination: lane(), includesUnmarked: true });
    const elsewhere = () => ({ channel: 'test', accountId: pick(['a', 'b']), direction: 'in' });
    const steps = [{ name: 'step', value: '0' }];

    async function work(store, account) {
      const probe = new Probe(store, account);
      const complete = (effects) => ({ kind: 'complete', effects });
      const settlements = [
        async () => complete({ ...(await addOne(store, pick(['k', 'l']))), outbound: [send()] }),
        async () => complete({ ...(await addOne(store, 'k')), timers: [change()] }),
        () => complete({ laneState: '0', rows: [{ address: elsewhere(), row: row() }] }),
        () => complete({ forget: { ...erasure(), sharedPrefix: 'l' } }),
        () => ({ ...FAILURE, next: row() }),
        () => ({ kind: 'release' }),
      ];
      const others = [
        () => probe.append([row(), row(), { ...row(), control: pick([true, false]) }]),
        () => probe.append([row(), row()]),
        () => probe.schedule(lane(), change()),
        () => probe.queue.forget({ now: Date.now(), erasure: erasure() }),
        () => probe.queue.prune({ now: 0, retention: { ...FOR_EVER, failedMaxEntries: 3 } }),
        () => probe.sweep(),
      ];
      async function run(claim) {
        await probe.settle(claim, { kind: 'hold', progress: '0', effects: { steps } });
        await probe.settle(claim, await pick(settlements)());
      }
      for (const _ of numbers(100)) {
        const claims = await probe.claim({ limit: 3, controlLimit: 1 });
        await Promise.all([pick(others)(), ...claims.map(run), pick(others)()]);
      }
    }
    const stores = numbers(3).map(() => open(options));
    await Promise.all(stores.flatMap((store) => [work(store, 'a'), work(store, 'b')]));

    const [problems] = await sql(
      `${options.url}${options.url.includes('?') ? '&' : '?'}options=-csearch_path=${options.schema}`,
      `SELECT
        (SELECT (sum(backlog), sum(completed), sum(failed), sum(timers))::text FROM tallies) <> (
          SELECT (count(*) FILTER (WHERE state = 'unfinished'), count(*) FILTER (WHERE state = 'completed'),
            count(*) FILTER (WHERE state = 'failed'), (SELECT count(*) FROM timers))::text FROM items) AS tallies,
        (SELECT coalesce(sum(timers), 0) FROM timer_counts) <> (SELECT count(*) FROM timers) AS timer_counts,
        EXISTS (SELECT FROM lanes l WHERE low IS DISTINCT FROM (
          SELECT bool_and(low) FROM items WHERE queue = l.queue AND lane_key = l.key AND state = 'unfinished')) AS low,
        EXISTS (SELECT queue, lane_key FROM items WHERE state = 'unfinished' EXCEPT SELECT queue, key FROM lanes) AS lanes,
        EXISTS (SELECT item FROM timers WHERE has_fired EXCEPT SELECT key FROM items WHERE state = 'unfinished') AS fired,
        EXISTS (SELECT item FROM steps EXCEPT SELECT key FROM items WHERE state <> 'completed') AS steps,
        EXISTS (SELECT ticket FROM lines EXCEPT SELECT ticket FROM items WHERE state = 'unfinished') AS lines,
        EXISTS (SELECT queue, key FROM lanes WHERE state = 'waiting' EXCEPT SELECT queue, lane_key FROM lines) AS waiting`,
    );
    expect(Object.keys(problems).filter((name) => problems[name])).toEqual([]);
  }, 180_000);
});
