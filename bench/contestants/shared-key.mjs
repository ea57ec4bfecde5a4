// Many conversations at once each add one to the same shared key.
import { expectCount, inParallel, startApplication } from '../workload/application.mjs';

export default async function run(settings) {
  const { conversations } = settings;
  const application = await startApplication(settings);
  let runs = 0;
  async function addOne(turn) {
    runs++;
    turn.shared.set('total', ((await turn.shared.get('total')) ?? 0) + 1);
  }

  const beganAt = performance.now();
  await inParallel(conversations, conversations, (n) => application.turnIn(`room-${n}`, addOne));
  await application.idle();
  const seconds = (performance.now() - beganAt) / 1000;

  const total = await application.runtime.shared.get('total');
  await application.stop();
  expectCount('Additions', total, conversations);
  return {
    seconds,
    total,
    runsEach: runs / conversations,
    timeEach: (seconds * 1e6) / conversations,
  };
}
