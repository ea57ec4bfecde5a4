// plainjob: `addMany`, and one worker. Its calls are synchronous, so a second worker adds nothing,
// and it is quickest when the worker starts on a full queue and never sleeps.
import Database from 'better-sqlite3';
import { better, defineQueue, defineWorker, JobStatus } from 'plainjob';
import { ledgerFor, produceInBulk, rateOf } from '../workload/events.mjs';

export default async function run(settings) {
  const { path, events } = settings;
  const logger = { debug() {}, info() {}, warn: console.error, error: console.error };
  const ledger = ledgerFor(settings, { isOrdered: false });
  const queue = defineQueue({ connection: better(new Database(path)), logger });
  const worker = defineWorker('event', ({ data }) => ledger.record(JSON.parse(data).seq), {
    queue,
    logger,
  });

  const rate = await rateOf(events, async () => {
    await produceInBulk(settings, (batch) => queue.addMany('event', batch));
    await Promise.all([worker.start(), ledger.whenFull().then(worker.stop)]);
  });

  const done = queue.countJobs({ status: JobStatus.Done });
  if (done !== events) throw new Error(`${done} of ${events} jobs are marked done.`);
  queue.close();
  return { rate, ...ledger.verify() };
}
