// Admission to handler at a steady pace. An event is timed from when it was due, and none waits for
// the one before, so a stall counts against every event that it holds up.
import { Worker } from 'node:worker_threads';
import { quantile } from '../harness/statistics.mjs';
import { eventAt, ledgerFor, produceEach } from '../workload/events.mjs';
import { expectCounts, openInbox } from '../workload/inbox.mjs';

/** The same clock in every thread. */
const nowMs = () => Number(process.hrtime.bigint()) / 1e6;

export default async function run(settings) {
  const { events, lanes, perSecond, warmUpEvents } = settings;
  const total = warmUpEvents + events;
  const ledger = ledgerFor({ events: total, lanes });
  const [dueAt, waitMs] = [new Float64Array(total), new Float64Array(total)];
  const inbox = await openInbox({
    ...settings,
    deliver({ seq }) {
      waitMs[seq] = nowMs() - dueAt[seq];
      ledger.record(seq);
    },
  });
  await produceEach({ events: warmUpEvents, lanes }, inbox.admit);
  await inbox.idle();

  let next = warmUpEvents;
  const pacer = new URL('../workload/pacer.mjs', import.meta.url);
  new Worker(pacer, { workerData: { events, perSecond }, execArgv: [] }).on('message', (time) => {
    dueAt[next] = time;
    void inbox.admit(eventAt(next++, lanes));
  });
  await ledger.whenFull();
  await inbox.idle();
  await expectCounts(inbox, { completed: total, backlog: 0 });
  await inbox.close();
  ledger.verify();

  const paced = waitMs.subarray(warmUpEvents);
  return { p50: quantile(paced, 0.5), p99: quantile(paced, 0.99), worst: quantile(paced, 1) };
}
