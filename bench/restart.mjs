// How long after a SIGKILL the interrupted work runs again, counted from the launch of the new
// process, with 100,000 events stored behind it.
// Usage: npm run bench -- restart [rounds]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createRuntime, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { report } from './harness/findings.mjs';

const BACKLOG = 100_000;
const BOUND_MS = 3000;

/** Its turns never end, so each process dies holding claims. It reports the first that it was handed again. */
async function bot(path, mode) {
  process.on('disconnect', () => process.exit());
  let ingress;
  const source = defineAdapter({
    id: 'source',
    capabilities: ['inbound'],
    create(context) {
      ({ ingress } = context);
      return {};
    },
  });
  const runtime = createRuntime({
    store: sqliteStore({ path }),
    adapters: [source()],
    retryPolicy: { maxAttempts: Infinity },
    onMessage(_, turn) {
      if (turn.attempt > 1) process.send('resumed');
      return new Promise(() => {});
    },
  });
  await runtime.start();
  if (mode !== 'fill') return;
  const admit = (_, n) =>
    ingress.admit({
      id: String(n),
      conversation: { id: `room-${n % 1000}` },
      text: 'x'.repeat(200),
    });
  await Promise.all(Array.from({ length: BACKLOG }, admit));
  process.send('filled');
}

async function runUntilItReports(path, mode) {
  const launchedAt = performance.now();
  const child = fork(process.argv[1], [path, mode]);
  await once(child, 'message');
  const elapsedMs = performance.now() - launchedAt;
  child.kill('SIGKILL');
  await once(child, 'exit');
  return elapsedMs;
}

async function main(rounds = 5) {
  if (!(rounds >= 1)) throw new Error('Usage: npm run bench -- restart [rounds]');
  const folder = await mkdtemp(join(tmpdir(), 'hawser-bench-'));
  const path = join(folder, 'bench.db');
  await runUntilItReports(path, 'fill');
  let worstMs = 0;
  for (let round = 1; round <= rounds; round++) {
    const elapsedMs = await runUntilItReports(path, 'resume');
    worstMs = Math.max(worstMs, elapsedMs);
    console.log(`round ${round}: resumed in ${elapsedMs.toFixed(0)} ms`);
  }
  await rm(folder, { recursive: true });
  report('Work resumed after a SIGKILL, in ms at worst', worstMs, { atMost: BOUND_MS });
}

await (process.send ? bot : main)(...process.argv.slice(2));
