// What it costs to start on a store of waiting timers and to sit idle, and how late a new timer is there.
import { setTimeout as sleep } from 'node:timers/promises';
import { expectCount, startApplication } from '../workload/application.mjs';
import { createLedger } from '../workload/ledger.mjs';
import { processMemory } from '../workload/memory.mjs';

const ACTIVE_MS = 'SELECT active_time FROM pg_stat_database WHERE datname = current_database()';
/** No multiple of a poll's period, so that the timers fall all over it. */
const GAP_MS = 73;

async function idleCost({ store }, { idleMs, postgresUrl }) {
  const serverMs = async () => (postgresUrl ? (await store.query(ACTIVE_MS))[0].active_time : 0);
  // The work of starting must have ended, and PostgreSQL must have counted it.
  await sleep(idleMs / 2);
  const [serverBefore, cpuBefore] = [await serverMs(), process.cpuUsage()];
  await sleep(idleMs);
  const { user, system } = process.cpuUsage(cpuBefore);
  const idleServer = (((await serverMs()) - serverBefore) * 1000) / idleMs;
  return { idleCpu: (user + system) / idleMs, ...(postgresUrl && { idleServer }) };
}

export default async function run(settings) {
  const { timers, ticks } = settings;
  const ledger = createLedger({ events: ticks, laneOf: () => 0 });
  const lateness = [];
  const application = await startApplication({
    ...settings,
    onEvent({ name, data, dueAt }, turn) {
      lateness.push(Date.now() - dueAt);
      ledger.record(name === 'tick' ? data : undefined);
      if (data + 1 < ticks) turn.schedule('tick', { inMs: GAP_MS, data: data + 1 });
    },
  });
  const idle = await idleCost(application, settings);

  await application.turnIn('clock', (turn) => turn.schedule('tick', { inMs: GAP_MS, data: 0 }));
  await ledger.whenFull();
  await application.idle();
  const memory = await processMemory();

  expectCount('Waiting timers', (await application.counts('in')).timers ?? 0, timers);
  await application.stop();
  ledger.verify();
  expectCount('Early timers', lateness.filter((ms) => ms < 0).length, 0);
  return { startMs: application.startMs, ...memory, ...idle, lateness: Math.max(...lateness) };
}
