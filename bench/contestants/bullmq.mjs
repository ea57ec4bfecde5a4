// BullMQ: one `add` for each event or `addBulk`, under the events' ids, and one worker.
import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { ledgerFor, produceEach, produceInBulk, rateOf } from '../workload/events.mjs';

export default async function run(settings) {
  const { events, redisPort, isBulk, concurrency, enableAutoPipelining } = settings;
  const connect = () =>
    new Redis(redisPort, '127.0.0.1', { maxRetriesPerRequest: null, enableAutoPipelining });
  const handled = ledgerFor(settings, { isOrdered: false });
  const completed = ledgerFor(settings, { isOrdered: false });
  const queue = new Queue('bench', { connection: connect() });
  const worker = new Worker('bench', async ({ data }) => handled.record(data.seq), {
    connection: connect(),
    concurrency,
  });
  worker.on('completed', ({ data }) => completed.record(data.seq));
  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);

  const optionsOf = ({ id }) => ({ jobId: id, removeOnComplete: true });
  const asJob = (event) => ({ name: 'event', data: event, opts: optionsOf(event) });
  const produce = () =>
    isBulk
      ? produceInBulk(settings, (batch) => queue.addBulk(batch.map(asJob)))
      : produceEach(settings, (event) => queue.add('event', event, optionsOf(event)));
  const rate = await rateOf(events, () => Promise.all([produce(), completed.whenFull()]));

  await worker.close();
  const left = await queue.getJobCountByTypes('waiting', 'active', 'delayed', 'failed');
  if (left > 0) throw new Error(`${left} jobs were left unfinished.`);
  completed.verify();
  return { rate, ...handled.verify() };
}
