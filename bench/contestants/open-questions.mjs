// Memory, and the rate of whole turns, on a store of open questions.
import { expectCount, inParallel, startApplication } from '../workload/application.mjs';
import { rateOf } from '../workload/events.mjs';
import { createLedger } from '../workload/ledger.mjs';
import { processMemory } from '../workload/memory.mjs';

export default async function run(settings) {
  const { questions, turns, lanes } = settings;
  const answered = createLedger({ events: 1, laneOf: () => 0 });
  const application = await startApplication({
    ...settings,
    onEvent: ({ value, data }) => answered.record(value === 'yes' ? data : undefined),
  });
  async function converse(count) {
    const addOne = (turn) => (turn.state = (turn.state ?? 0) + 1);
    await inParallel(count, lanes, (n) => application.turnIn(`room-${n % lanes}`, addOne));
    await application.idle();
  }

  await application.turnIn('room-0');
  const memory = await processMemory();
  const warmUpTurns = Math.ceil(turns / 4);
  await converse(warmUpTurns);
  const turnRate = await rateOf(turns, () => converse(turns));

  const { completed, questions: open = 0 } = await application.counts('in');
  expectCount('Open questions', open, questions);
  expectCount(
    'Turns',
    completed,
    Math.ceil(questions / settings.perTurn) + 1 + warmUpTurns + turns,
  );
  if (questions > 0) {
    await application.say('room-0', 'yes 0');
    await answered.whenFull();
    answered.verify();
  }
  await application.stop();
  return { turnRate, ...memory };
}
