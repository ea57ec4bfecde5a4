// Durable events a second, from admission to committed completion, on a SQLite file with every
// commit synced: 200-byte events over 1,000 lanes, from 1,000 producers that each await their commit.
// Each round is a fresh process, which this file becomes when it is given 0 rounds.
// Usage: node bench/throughput.mjs [events] [startLimit] [rounds]
import { execFileSync } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createChannelIngressMonitor } from 'hawser/channels';
import { sqliteStore } from 'hawser/sqlite';

const [events = 100_000, startLimit = 256, rounds = 5] = process.argv.slice(2).map(Number);
const LANES = 1000;
const TARGET = 12_000;
if (!(events >= LANES && events % LANES === 0 && startLimit >= 1 && rounds >= 0)) {
  console.error(
    'Usage: node bench/throughput.mjs [events, a multiple of 1000] [startLimit] [rounds]',
  );
  process.exit(2);
}

async function measure() {
  const folder = await mkdtemp(join(tmpdir(), 'hawser-bench-'));
  const store = sqliteStore({ path: join(folder, 'bench.db') });
  const queue = store.ingressQueue({ channel: 'bench' });
  const expected = Array.from({ length: LANES }, () => 0);
  let misplaced = 0;

  const monitor = createChannelIngressMonitor({
    queue,
    pollIntervalMs: 1000,
    retention: {},
    drain: { startLimit },
    inspect: ({ id, lane }) => ({ eventId: id, laneKey: `lane-${lane}` }),
    payload: {
      version: 1,
      storage: 'raw-event',
      serialize: (event) => JSON.stringify(event),
      deserialize: (body) => JSON.parse(body),
      createClaimError: (kind) => new Error(kind),
    },
    deliver({ lane, n }) {
      if (n !== expected[lane]++) misplaced++;
    },
  });
  await monitor.start();
  await monitor.waitForIdle();

  const body = 'x'.repeat(200);
  const startedAt = performance.now();
  await Promise.all(
    expected.map(async (_, lane) => {
      // Random ids, as platforms give them, are the hard case for the index of remembered ids.
      for (let n = 0; n < events / LANES; n++)
        await monitor.admit({ id: crypto.randomUUID(), lane, n, body });
    }),
  );
  await monitor.waitForIdle();
  const seconds = (performance.now() - startedAt) / 1000;

  const unfinished = await queue.listUnfinished({ limit: 1 });
  await monitor.stop();
  await store.close();
  await rm(folder, { recursive: true });
  if (
    misplaced > 0 ||
    unfinished.length > 0 ||
    expected.some((count) => count !== events / LANES)
  ) {
    throw new Error('Events were lost, repeated or reordered.');
  }
  return Math.round(events / seconds);
}

if (rounds === 0) {
  console.log(await measure());
} else {
  const rates = Array.from({ length: rounds }, (_, round) => {
    const rate = Number(execFileSync(process.execPath, [process.argv[1], events, startLimit, 0]));
    console.log(`round ${round + 1}: ${rate} events a second`);
    return rate;
  }).sort((a, b) => a - b);
  const median = rates[rates.length >> 1];
  console.log(`median ${median}, from ${rates[0]} to ${rates.at(-1)}; target ${TARGET}`);
  if (median < TARGET) process.exitCode = 1;
}
