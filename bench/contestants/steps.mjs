// The time of a turn's last step, against that of its first.
import { median } from '../harness/statistics.mjs';
import { expectCount, startApplication } from '../workload/application.mjs';

const RESULT = 'x'.repeat(1000);
const ERRORS_ONLY = { debug() {}, info() {}, warn() {}, error: console.error };

export default async function run(settings) {
  const { steps, turns } = settings;
  const application = await startApplication({ ...settings, logger: ERRORS_ONLY });
  let calls = 0;

  async function timeSteps(turn) {
    const times = [];
    for (let n = 0; n < steps; n++) {
      const beganAt = performance.now();
      const [number] = await turn.step(`step-${n}`, () => (calls++, [n, RESULT]));
      times.push(performance.now() - beganAt);
      expectCount('Steps before this result', number, n);
    }
    return times;
  }

  // This turn warms up, and shows that steps are stored: its rerun must make no call.
  await application.turnIn('room', async (turn) => {
    await timeSteps(turn);
    if (turn.attempt === 1) throw new Error('This turn fails once on purpose.');
  });
  const timed = [];
  for (let n = 0; n < turns; n++) {
    await application.idle();
    await application.turnIn('room', async (turn) => timed.push(await timeSteps(turn)));
  }
  await application.idle();
  await application.stop();
  expectCount('Calls', calls, (turns + 1) * steps);

  const [firstStep, lastStep] = [0, -1].map((n) => median(timed.map((times) => times.at(n))));
  return { lastStep, firstStep, stepGrowth: lastStep / firstStep };
}
