// Admission to committed completion through Hawser's inbox, on an empty store or a copy of a full one.
import { copyFile, open } from 'node:fs/promises';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { ledgerFor, produceEach, rateOf } from '../workload/events.mjs';
import { expectCounts, openInbox } from '../workload/inbox.mjs';
import { watchResident } from '../workload/memory.mjs';

/** Synced, so that the copy's own writes do not compete with the run. */
async function copyStore(from, to) {
  await copyFile(from, to);
  const file = await open(to, 'r+');
  await file.sync();
  await file.close();
}

async function warmUp({ path, warmUpEvents, concurrency }) {
  const inbox = await openInbox({ path: `${path}.warm`, concurrency, deliver() {} });
  await produceEach({ events: warmUpEvents, lanes: 1000 }, inbox.admit);
  await inbox.idle();
  await inbox.close();
}

export default async function run(settings) {
  const { path, events, filled } = settings;
  const { completed = 0, backlog = 0, knownEvent } = filled ?? {};
  if (filled) await copyStore(filled.path, path);
  const residentGrowth = watchResident();
  if (settings.warmUpEvents) await warmUp(settings);
  const ledger = ledgerFor(settings);
  const inbox = await openInbox({ ...settings, deliver: ({ seq }) => ledger.record(seq) });
  const loopDelay = monitorEventLoopDelay({ resolution: 1 });

  loopDelay.enable();
  const rate = await rateOf(events, async () => {
    await Promise.all([produceEach(settings, inbox.admit), ledger.whenFull()]);
    await inbox.idle();
    await expectCounts(inbox, { completed: completed + events, backlog });
  });
  loopDelay.disable();
  const residentBytes = residentGrowth();

  if (knownEvent) {
    // Had the store forgotten this id, the ledger would now be handed an event that it does not know.
    await inbox.admit(knownEvent);
    await inbox.idle();
  }
  await inbox.close();
  ledger.verify();
  return {
    rate,
    loopDelayP99: loopDelay.percentile(99) / 1e6,
    timeEach: 1e6 / rate,
    memoryEach: residentBytes / events / 1000,
  };
}
