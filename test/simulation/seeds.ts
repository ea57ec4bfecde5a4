/** One seed is one schedule of each family, so a failure among any number of them replays by itself. */
import fc from 'fast-check';
import { play as playChat } from './chat/run.ts';
import * as chat from './chat/schedule.ts';
import { play as playEvents } from './events/run.ts';
import * as events from './events/schedule.ts';
import { play as playMessages } from './run.ts';
import * as messages from './schedule.ts';
import type { World } from './world.ts';

const SHRINK_LIMIT_MS = 60_000;

const once = (seed: number) => ({ seed, numRuns: 1, unbiased: true });

/** Only what differs from the calm schedule, in a form that can be pasted into a test. */
function print<Schedule extends object>(schedule: Schedule, calm: Schedule) {
  const lines = Object.entries(schedule)
    .filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(calm[key as keyof Schedule]))
    .map(([key, value]) =>
      Array.isArray(value)
        ? `  ${key}: [\n${value.map((each) => `    ${JSON.stringify(each)},\n`).join('')}  ],`
        : `  ${key}: ${JSON.stringify(value)},`,
    );
  return `{\n  ...CALM,\n${lines.join('\n')}\n}`;
}

function createFamily<Schedule extends object>(
  name: string,
  { schedules, CALM }: { schedules: fc.Arbitrary<Schedule>; CALM: Schedule },
  play: (schedule: Schedule) => Promise<World>,
) {
  const scheduleOf = (seed: number) => fc.sample(schedules, once(seed))[0]!;

  /** Shrinks a failing seed's schedule, keeping to the promise that it broke, and tells its story. */
  async function explain(seed: number, violation: string) {
    const [promise] = violation.split(':');
    const property = fc.asyncProperty(
      schedules,
      async (schedule) => !(await play(schedule)).violation?.startsWith(`${promise}:`),
    );
    const { counterexample } = await fc.check(property, {
      ...once(seed),
      interruptAfterTimeLimit: SHRINK_LIMIT_MS,
    });
    const [schedule = scheduleOf(seed)] = counterexample ?? [];
    const world = await play(schedule);
    return [
      `Seed ${seed} breaks a promise. ${world.violation ?? violation}`,
      `The smallest schedule found:\n${print(schedule, CALM)}`,
      world.trace
        .slice(0, world.trace.findIndex((line) => line.includes('BROKEN')) + 1)
        .slice(-150)
        .join('\n'),
      `Replay it with: npm run simulate -- 1 --seed ${seed} --family ${name}`,
    ].join('\n\n');
  }

  return {
    /** Resolves to the world as the seed left it. */
    play: (seed: number) => play(scheduleOf(seed)),
    /** Like `play`, but rejects, with the shrunken schedule and its trace, if a promise is broken. */
    async check(seed: number) {
      const world = await play(scheduleOf(seed));
      if (world.violation) throw new Error(await explain(seed, world.violation));
      return world;
    },
  };
}

export const FAMILIES = {
  messages: createFamily('messages', messages, playMessages),
  events: createFamily('events', events, playEvents),
  chat: createFamily('chat', chat, playChat),
};
