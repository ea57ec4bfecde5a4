// Several hosts on PostgreSQL, with default settings: how fast work fails over, how it scales, and
// whether the tables level off.
// Usage: npm run bench -- hosts [failover|scale|sizes|all] [seconds for each run]
import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createRuntime, defineAdapter } from 'hawser';
import { postgresStore } from 'hawser/postgres';
import { createJiti } from 'jiti';
import { report } from './harness/findings.mjs';

/** Low, so that the handler's wait and not the one machine's CPU bounds three hosts and their database. */
const CONCURRENCY = 4;
const LANES = 500;
const EVENTS_PER_SECOND = 100;
const SOURCE = { channel: 'source', accountId: 'default' };

/** One host. It reports each connection, and any turn that it took over. */
async function host({ store, waitMs, replies, retention }) {
  process.on('disconnect', () => process.exit());
  let ingress;
  let added = 0;
  const source = defineAdapter({
    id: 'source',
    capabilities: replies ? ['inbound', 'outbound'] : ['inbound'],
    create(context) {
      ({ ingress } = context);
      const connect = async () => (process.send('connected'), {});
      const send = ({ idempotencyKey }) => idempotencyKey;
      return { transport: { connect }, heartbeat: { intervalMs: 0 }, send };
    },
  });
  const runtime = createRuntime({
    store: postgresStore(store),
    adapters: [source()],
    concurrency: waitMs ? CONCURRENCY : undefined,
    retention,
    async onMessage({ text }, turn) {
      if (text === 'hang') {
        process.send(turn.attempt === 1 ? 'hanging' : 'resumed');
        if (turn.attempt === 1) await once(turn.signal, 'abort');
      }
      if (waitMs) await sleep(waitMs);
      turn.state = (turn.state ?? 0) + 1;
      if (replies) turn.reply(text);
    },
  });
  await runtime.start();
  process.on('SIGTERM', () => void runtime.stop().then(() => process.exit()));
  process.on('message', async ({ count, text = 'x'.repeat(200) }) => {
    const admit = () =>
      ingress.admit({ id: `m${++added}`, conversation: { id: `c${added % LANES}` }, text });
    await Promise.all(Array.from({ length: count }, admit));
    process.send('added');
  });
  process.send('started');
}

function hear(child, word) {
  return new Promise((resolve) => {
    child.on('message', function listen(said) {
      if (said !== word) return;
      child.off('message', listen);
      resolve();
    });
  });
}

async function main(part = 'all', seconds) {
  const jiti = createJiti(import.meta.url);
  const { sql } = await jiti.import('../test/support/postgres-cluster.ts');
  const url = process.env.HAWSER_BENCH_POSTGRES_URL;
  if (!url) throw new Error('There is no database. Run this as: npm run bench -- hosts');

  /** Gives `work` a fresh schema, a way to start hosts on it, and a count of finished turns. */
  async function withFleet(options, work) {
    const store = { url, schema: `bench_${randomBytes(6).toString('hex')}` };
    const onlooker = postgresStore(store);
    const children = [];
    async function start() {
      const child = fork(new URL(import.meta.url), ['host', JSON.stringify({ ...options, store })]);
      children.push([child, once(child, 'exit')]);
      await hear(child, 'started');
      return child;
    }
    const counts = (direction = 'in') => onlooker.queue({ ...SOURCE, direction }).count({});
    try {
      return await work({ start, counts, schema: store.schema });
    } finally {
      await Promise.all(children.map(([child, exit]) => (child.kill('SIGKILL'), exit)));
      await onlooker.close();
      await sql(url, `DROP SCHEMA IF EXISTS ${store.schema} CASCADE`);
    }
  }

  function add(child, count, text) {
    child.send({ count, text });
    return hear(child, 'added');
  }

  /** A kill must pass on the connection and a running turn. A clean stop finishes its turns itself. */
  function failover(signal, boundMs) {
    return withFleet({ replies: true }, async ({ start }) => {
      const holder = await start();
      const isKill = signal === 'SIGKILL';
      if (isKill) await Promise.all([hear(holder, 'hanging'), add(holder, 1, 'hang')]);
      const heir = await start();
      await add(holder, 100);
      const began = performance.now();
      holder.kill(signal);
      await Promise.all([hear(heir, 'connected'), isKill && hear(heir, 'resumed')]);
      report(`Failover after ${signal}, in ms`, performance.now() - began, { atMost: boundMs });
    });
  }

  function rateOf(hosts, runSeconds) {
    return withFleet({ waitMs: 20 }, async ({ start, counts }) => {
      const [first] = await Promise.all(Array.from({ length: hosts }, start));
      await add(first, (hosts * CONCURRENCY * 50 * (runSeconds + 3) * 3) / 2);
      await sleep(2000);
      const [before, began] = [await counts(), performance.now()];
      await sleep(runSeconds * 1000);
      const after = await counts();
      if (after.backlog === 0) throw new Error('The hosts ran out of work.');
      return ((after.completed - before.completed) * 1000) / (performance.now() - began);
    });
  }

  async function scale(runSeconds = 10) {
    const [one, three] = [await rateOf(1, runSeconds), await rateOf(3, runSeconds)];
    report('Turns a second on one host', one);
    report('Three hosts against one', three / one, { isRatio: true, atLeast: 2.5 });
  }

  /** Autovacuum visits once a minute, so a run needs several minutes to show the level. */
  function sizes(runSeconds = 360) {
    const options = { replies: true, retention: { completedMaxEntries: 2000 } };
    return withFleet(options, async ({ start, counts, schema }) => {
      const [first] = await Promise.all([start(), start()]);
      const megabytes = [];
      for (let sixth = 0; sixth < 6; sixth++) {
        for (let tenth = 0; tenth < (runSeconds * 10) / 6; tenth++)
          await Promise.all([add(first, EVENTS_PER_SECOND / 10), sleep(100)]);
        const [{ bytes }] = await sql(
          url,
          `SELECT sum(pg_total_relation_size(relid)) AS bytes FROM pg_stat_user_tables WHERE schemaname = '${schema}'`,
        );
        megabytes.push(Math.round(bytes / 1e5) / 10);
      }
      const { backlog } = await counts('out');
      if (backlog + (await counts()).backlog > 5 * EVENTS_PER_SECOND)
        throw new Error('The hosts fell behind, so the load was not steady.');
      console.log(`MB at each sixth of ${runSeconds} s: ${megabytes.join(', ')}`);
      const [early, late] = [megabytes[1], megabytes[5] - megabytes[3]];
      report(`MB of tables after ${runSeconds} s`, megabytes[5]);
      report('Their growth in the last third, against the first', late / early, {
        isRatio: true,
        atMost: 0.2,
      });
    });
  }

  const parts = {
    failover: () => failover('SIGKILL', 20_000).then(() => failover('SIGTERM', 2000)),
    scale: () => scale(seconds && Number(seconds)),
    sizes: () => sizes(seconds && Number(seconds)),
  };
  if (part !== 'all' && !parts[part]) throw new Error('Use failover, scale, sizes or all.');
  for (const run of part === 'all' ? Object.values(parts) : [parts[part]]) await run();
}

const [mode, argument] = process.argv.slice(2);
await (mode === 'host' ? host(JSON.parse(argument)) : main(mode, argument));
