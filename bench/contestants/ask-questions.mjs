// Fills a store with open questions, each of which has been sent.
import { expectCount, inParallel, startApplication } from '../workload/application.mjs';
import { rateOf } from '../workload/events.mjs';
import { createLedger } from '../workload/ledger.mjs';
import { processMemory } from '../workload/memory.mjs';

const DAY_MS = 86_400_000;
const TURNS_AT_ONCE = 100;

export default async function fill(settings) {
  const { questions, perTurn } = settings;
  const sent = createLedger({ events: questions, laneOf: (seq) => Math.floor(seq / perTurn) });
  const application = await startApplication({
    ...settings,
    onEvent() {},
    onSend: (text) => sent.record(parseInt(text)),
  });
  const askSome = (n) =>
    application.turnIn(`room-${n}`, (turn) => {
      for (let seq = n * perTurn; seq < Math.min(questions, (n + 1) * perTurn); seq++) {
        const choices = ['yes', 'no'].map((value) => ({ label: `${value} ${seq}`, value }));
        turn.ask(`question-${seq}`, `${seq}?`, { choices, timeoutMs: DAY_MS, data: seq });
      }
    });
  const askAll = () => inParallel(questions / perTurn, TURNS_AT_ONCE, askSome);
  const setRate = await rateOf(questions, askAll);
  await application.idle();
  expectCount('Open questions', (await application.counts('in')).questions ?? 0, questions);
  const { heap } = await processMemory();
  await application.stop();
  sent.verify();
  return { ...(questions > 0 && { setRate }), setHeap: heap };
}
