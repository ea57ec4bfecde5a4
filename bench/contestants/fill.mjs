// Makes a full store for other runs to copy: of finished events, or of events behind blocked lanes.
import { copyFile } from 'node:fs/promises';
import { eventAt, produceEach } from '../workload/events.mjs';
import { expectCounts, openInbox } from '../workload/inbox.mjs';

const LANES = 1000;
const DAY_MS = 86_400_000;

/** No ledger knows these, so a run that is handed one fails. */
const foreign = (event) => ({ ...event, lane: `old-${event.lane}`, seq: -1 });

export default async function fill({ into: path, events, isBlocked, filled }) {
  if (filled) await copyFile(filled.path, path);
  const inbox = await openInbox({
    path,
    concurrency: LANES,
    // A lane is blocked as in real life: its first event has failed, and waits for its next try.
    retryPolicy: { baseMs: DAY_MS, maxMs: DAY_MS },
    deliver: () => (isBlocked ? { kind: 'failed-retryable', error: 'Blocked.' } : undefined),
    logger: { debug() {}, info() {}, warn() {}, error: console.error },
  });
  const first = foreign(eventAt(0, LANES));
  await inbox.admit(first);
  await produceEach({ events: events - 1, lanes: LANES }, (event) => inbox.admit(foreign(event)));
  await inbox.idle();

  const counts = {
    completed: (filled?.completed ?? 0) + (isBlocked ? 0 : events),
    backlog: isBlocked ? events : 0,
  };
  await expectCounts(inbox, counts);
  await inbox.close();
  return { path, ...counts, knownEvent: filled?.knownEvent ?? first };
}
