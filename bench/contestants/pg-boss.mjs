// pg-boss: one `send` for each event, or `insert` in bulk, with or without order in each lane.
// Loops of `fetch` and `complete` take the jobs, as `work` rests half a second after a short batch.
import { setTimeout as sleep } from 'node:timers/promises';
import { PgBoss } from 'pg-boss';
import { ledgerFor, produceEach, produceInBulk, rateOf } from '../workload/events.mjs';

const QUEUE = 'bench';

export default async function run(settings) {
  const { events, postgresUrl, isBulk, isOrdered, workers, batchSize, poolSize, restMs } = settings;
  const ledger = ledgerFor(settings, { isOrdered });
  const boss = new PgBoss({ connectionString: postgresUrl, max: poolSize, schedule: false });
  await boss.start();
  await boss.createQueue(QUEUE, { policy: isOrdered ? 'key_strict_fifo' : 'standard' });

  const asJob = (event) => ({
    id: event.id,
    data: event,
    ...(isOrdered && { singletonKey: event.lane }),
  });
  const produce = () =>
    isBulk
      ? produceInBulk(settings, (batch) => boss.insert(QUEUE, batch.map(asJob)))
      : produceEach(settings, (event) => boss.send(QUEUE, event, { id: event.id }));

  let completed = 0;
  async function work() {
    while (completed < events) {
      const jobs = await boss.fetch(QUEUE, { batchSize });
      for (const { data } of jobs) ledger.record(data.seq);
      if (jobs.length === 0) await sleep(restMs);
      else {
        const ids = jobs.map(({ id }) => id);
        const { affected } = await boss.complete(QUEUE, ids);
        if (affected !== ids.length) throw new Error('A fetched job could not be completed.');
        completed += affected;
      }
    }
  }

  const rate = await rateOf(events, () =>
    Promise.all([produce(), ledger.whenFull(), ...Array.from({ length: workers }, work)]),
  );
  await boss.stop();
  return { rate, ...ledger.verify() };
}
