/** The `events` family: a bot with timers, steps, questions, other conversations, shared data and SQL. */
import { local } from '../../../src/adapters/local/index.ts';
import type { Cast, Stage } from '../cast.ts';
import type { Upset } from '../schedule.ts';
import { simulate } from '../simulation.ts';
import type { World } from '../world.ts';
import { Application } from './application.ts';
import { createBot } from './bot.ts';
import { createCommitReader } from './commits.ts';
import { Oracles } from './oracles.ts';
import { People } from './people.ts';
import { fitToAccounts } from './places.ts';
import type { Schedule, Step } from './schedule.ts';
import type { Timer } from './timer-oracle.ts';

/** A timer that is further off than this, after the clock was set back, has the clock set forward to it. */
const LONGEST_WAIT_MS = 130_000;

function createCast(stage: Stage, schedule: Schedule): Cast<Exclude<Step, Upset>> {
  const { world } = stage;
  const { hasButtons, maxBacklogAgeMs } = schedule;
  const scripts = [...schedule.scripts];
  const oracles = new Oracles(world, hasButtons);
  const { ledger, timers, questions, sends } = oracles;
  const people = new People(stage, oracles, hasButtons);
  const application = new Application(stage, oracles);
  /** How often each repeating timer had fired when the steps were over. */
  const firedBefore = new Map<Timer, number>();

  /** Waits for every timer and deadline. A repeating timer must fire once more, and is then cancelled. */
  function windDown() {
    if (application.isCalling) return 'a call has not ended';
    if (people.thinking > 0) return 'an answer is still to come';
    const [row] = (['in', 'out'] as const).flatMap((box) => world.rows('local', box, 'unfinished'));
    if (row) return `the local endpoint holds a ${row.state} row`;
    const crons = [...timers.standing].filter(({ minutes }) => minutes);
    for (const timer of crons) {
      const { place, name, items } = timer;
      if (!firedBefore.has(timer)) firedBefore.set(timer, items.length);
      if (items.length > firedBefore.get(timer)!)
        application.call({ type: 'unschedule', place, name });
    }
    const timed = [...questions.open].filter(({ deadline }) => deadline < Infinity);
    const waitMs =
      Math.min(...timers.dueTimes, ...timed.map(({ deadline }) => deadline)) - world.clock.now();
    if (waitMs > LONGEST_WAIT_MS && waitMs < Infinity) world.setClock(waitMs - 1000);
    const [left] = [...ledger.items.filter(({ state }) => state === 'owed'), ...crons, ...timed];
    return left && `${left.label} is still owed`;
  }

  return {
    said: people.said,
    outbound: sends,
    adapters: [local({})],
    maxBacklogAgeMs,
    adapt: (adapter, process) => people.adapt(adapter, process),
    createBot: (process) => createBot(world, oracles, scripts, process),
    take(step) {
      if (step.type === 'retry') application.retry(step.index);
      else if ('chat' in step) people.take(step);
      else application.call(step);
    },
    committed: createCommitReader(world, oracles, people, application),
    windDown,
    judge: () => oracles.judge(),
  };
}

/** Resolves to the world as the schedule left it. `tamper` can put a fault into it first. */
export function play(given: Schedule, tamper?: (world: World) => void) {
  const schedule = fitToAccounts(given);
  return simulate(schedule, (stage) => {
    tamper?.(stage.world);
    return createCast(stage, schedule);
  });
}
