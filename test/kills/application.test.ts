/**
 * A whole application is killed again and again in mid-work. HAWSER_TEST_KILLS raises the number of
 * kills, and HAWSER_TEST_SEED draws other moments.
 */
import { join } from 'node:path';
import { createRuntime, type Store } from 'hawser';
import { postgresStore } from 'hawser/postgres';
import { sqliteStore } from 'hawser/sqlite';
import { expect, it, onTestFinished } from 'vitest';
import { tempFolder } from '../support/folder.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWithPostgres, sql } from '../support/postgres.ts';
import { describeWith } from '../support/programs.ts';
import { checkCountersAndRows, checkKillsCutWork, checkNothingIsEarly } from './checks.ts';
import { checkPosts, checkSteps, type Evidence } from './checks.ts';
import { startCustomers, toPost, TOPICS } from './customers.ts';
import { drawMoments, PATIENT, startHosts, type Deployment, type Kill } from './hosts.ts';

const SEED = Number(process.env.HAWSER_TEST_SEED ?? 1);
const killsOr = (least: number) => Math.max(least, Number(process.env.HAWSER_TEST_KILLS ?? 0));
const timeLimitFor = (kills: number) => 120_000 + 20_000 * kills;

/** Everything that the store still holds for later, or has set aside. */
async function leftIn(store: Store): Promise<object[]> {
  return (await store.accounts()).filter(({ inbox, outbox }) =>
    [inbox, outbox].some((each) => each.backlog || each.failed || each.timers || each.questions),
  );
}

async function survive(store: Store, table: string, deployment: Deployment, count: number) {
  onTestFinished(() => store.close());
  // It has no key, so a repeated statement adds a row.
  await store.query(`CREATE TABLE ${table} (order_id TEXT, what TEXT)`);
  const ntfy = await startNtfy({ settings: { NTFY_KEEPALIVE_INTERVAL: '5s' } });
  const hosts = await startHosts(ntfy.url, deployment);
  const customers = await startCustomers(ntfy, SEED);

  const kills: Kill[] = [];
  for (const moment of drawMoments(SEED, count)) {
    const kill = await hosts.killAt(moment, kills.length % deployment.hosts);
    kills.push(kill);
    // The first victim stays down until another host, if there is one, has taken its step over.
    if (kills.length === 1 && deployment.hosts > 1) {
      const { key, pid } = kill.call!;
      const isTakenOver = () => hosts.calls.some((call) => call.key === key && call.pid !== pid);
      await expect.poll(isTakenOver, PATIENT).toBe(true);
    }
    hosts.restart(kill.host);
  }
  customers.stopOrdering();
  await expect.poll(customers.waiting, PATIENT).toEqual([]);
  await expect.poll(() => leftIn(store), PATIENT).toEqual([]);
  await hosts.stop();

  async function postsIn(topic: string) {
    const posted = (await ntfy.history(topic)).filter(({ tags }) => tags);
    return posted.map(({ message }) => toPost(message));
  }
  const { shared } = createRuntime({ store, adapters: [], onEvent() {} });
  const rows = await store.query<Record<string, string>>(`SELECT * FROM ${table}`);
  const evidence: Evidence = {
    orders: [...customers.orders.values()],
    topics: await Promise.all(TOPICS.map(postsIn)),
    staff: await postsIn('staff'),
    calls: hosts.calls,
    entries: rows.map(({ order_id, what }) => `${order_id} ${what}`),
    counters: { orders: await shared.get('orders'), takings: await shared.get('takings') },
    kills,
  };
  checkPosts(evidence);
  checkSteps(evidence);
  checkNothingIsEarly(evidence);
  checkCountersAndRows(evidence);
  checkKillsCutWork(evidence, deployment.hosts);
}

describeWith('ntfy', 'a shop on a real ntfy server', () => {
  const [alone, paired] = [killsOr(10), killsOr(6)];

  it(
    `does everything once through ${alone} SIGKILLs on SQLite, with seed ${SEED}`,
    async () => {
      const path = join(tempFolder(), 'bot.db');
      const deployment = {
        hosts: 1,
        store: path,
        insertEntry: 'INSERT INTO entries VALUES (?, ?)',
      };
      await survive(sqliteStore({ path }), 'entries', deployment, alone);
    },
    timeLimitFor(alone),
  );

  describeWithPostgres('and two hosts on PostgreSQL', (server) => {
    it(
      `does everything once through ${paired} SIGKILLs of either, with seed ${SEED}`,
      async () => {
        const place = server.fresh();
        const table = `${place.schema}_entries`;
        onTestFinished(async () => {
          await sql(place.url, `DROP TABLE IF EXISTS ${table}`);
        });
        const deployment = {
          hosts: 2,
          store: { ...place, leaseMs: 3000 },
          insertEntry: `INSERT INTO ${table} VALUES ($1, $2)`,
        };
        await survive(postgresStore(place), table, deployment, paired);
      },
      timeLimitFor(paired),
    );
  });
});
