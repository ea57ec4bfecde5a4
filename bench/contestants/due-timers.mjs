// Many timers come due in one second, while live messages go on arriving.
import { setTimeout as sleep } from 'node:timers/promises';
import { expectCount, inParallel, startApplication } from '../workload/application.mjs';
import { createLedger } from '../workload/ledger.mjs';
import { liveWaitsUntil } from '../workload/live-messages.mjs';

const DAY_MS = 86_400_000;
const TURNS_AT_ONCE = 32;
/** The part of the timers that is first set for tomorrow, to learn how long setting all will take. */
const TRIAL = 0.05;

export default async function run(settings) {
  const { timers, perTurn, livePerSecond } = settings;
  const lanes = Math.ceil(timers / perTurn);
  let ledger;
  let firstDueAt;
  let early = 0;
  const application = await startApplication({
    ...settings,
    onEvent({ data, dueAt }) {
      if (Date.now() < dueAt) early++;
      // Otherwise it is from a try that took too long, and is about to be replaced.
      if (data.firstDueAt === firstDueAt) ledger.record(data.seq);
    },
  });

  /** Sets or replaces the timers of the first `count` lanes, and gives the time that it took. */
  async function setTimers(count, leadMs) {
    const beganAt = Date.now();
    firstDueAt = beganAt + Math.ceil(leadMs);
    ledger = createLedger({ events: timers, laneOf: (seq) => seq % lanes });
    await inParallel(count, TURNS_AT_ONCE, (lane) =>
      application.turnIn(`room-${lane}`, (turn) => {
        for (let seq = lane; seq < timers; seq += lanes) {
          const at = firstDueAt + Math.floor((seq * 1000) / timers);
          turn.schedule(`timer-${seq}`, { at, data: { seq, firstDueAt } });
        }
      }),
    );
    return Date.now() - beganAt;
  }

  const trialLanes = Math.ceil(lanes * TRIAL);
  let expectedMs = ((await setTimers(trialLanes, DAY_MS)) * lanes) / trialLanes;
  do expectedMs = await setTimers(lanes, 1.3 * expectedMs + 100);
  while (Date.now() >= firstDueAt);
  await sleep(firstDueAt - Date.now());

  const drained = ledger.whenFull().then(() => Date.now());
  const { p99, worst } = await liveWaitsUntil(drained, application, livePerSecond);
  await application.idle();
  expectCount('Timers left', (await application.counts('in')).timers ?? 0, 0);
  await application.stop();
  ledger.verify();
  expectCount('Early timers', early, 0);

  const seconds = ((await drained) - firstDueAt) / 1000;
  return { worst, p99, seconds, timeEach: (seconds * 1e6) / timers };
}
