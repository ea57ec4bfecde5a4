// Fills a store with timers that are due in a year.
import { expectCount, inParallel, startApplication } from '../workload/application.mjs';
import { rateOf } from '../workload/events.mjs';
import { processMemory } from '../workload/memory.mjs';

const YEAR_MS = 365 * 86_400_000;
const TURNS_AT_ONCE = 4;

export default async function fill(settings) {
  const { timers, perTurn } = settings;
  const application = await startApplication({ ...settings, onEvent() {} });
  const setSome = (n) =>
    application.turnIn(`room-${n}`, (turn) => {
      for (let seq = n * perTurn; seq < Math.min(timers, (n + 1) * perTurn); seq++)
        turn.schedule(`timer-${seq}`, { inMs: YEAR_MS, data: seq });
    });
  const setRate = await rateOf(timers, () => inParallel(timers / perTurn, TURNS_AT_ONCE, setSome));
  await application.idle();
  expectCount('Stored timers', (await application.counts('in')).timers ?? 0, timers);
  const { heap } = await processMemory();
  await application.stop();
  return { ...(timers > 0 && { setRate }), setHeap: heap };
}
