/** One written schedule for each situation that generated schedules reach only now and then. */
import { expect, test } from 'vitest';
import type { Schedule, Step } from './schedule.ts';
import { add, answer, ask, everyMinute, failForGood, inMs } from './written.ts';
import { playWritten, reply, say, sayIn, schedule, steps, wait } from './written.ts';

async function reaches(what: string, list: Step[], rest?: Partial<Schedule>) {
  const { violation, trace, reached } = await playWritten(list, rest);
  expect(violation, trace.join('\n')).toBeUndefined();
  expect([...reached]).toContain(what);
}

test.each([true, false])('an answer waits past the deadline, with buttons: %s', (hasButtons) =>
  reaches('answer handled after the deadline', [say(ask(1000, answer(500))), say(steps(1000))], {
    hasButtons,
  }),
);

test('a cron goes on after an occurrence has failed for good', () =>
  reaches('cron after a dead letter', [say(schedule(everyMinute)), wait(61_000)], {
    scripts: [[failForGood]],
  }));

test('a message that keeps killing the bot gives a failure', () =>
  reaches('failure handled', [say({ type: 'fail', by: 'crashing' }), say()]));

test.each(['crashBefore', 'crashAfter', 'lostAnswer'] as const)(
  'a turn that does everything meets %s at each commit in turn',
  async (fault) => {
    const everything = say(
      steps(),
      add('all', 100),
      { type: 'insert' },
      { type: 'dispatch', place: 'local/x' },
      schedule(inMs(500)),
      ask(3000, answer(100)),
    );
    let after = 0;
    for (; ; after++) {
      const { violation, trace, reached } = await playWritten(
        [everything, sayIn('a/y', add('all', 100))],
        {
          hasButtons: true,
          scripts: [[failForGood], [reply]],
          commits: [{ type: fault, after, downMs: 100 }],
        },
      );
      expect(violation, trace.join('\n')).toBeUndefined();
      if (!reached.has(`commits.${fault}`)) break;
    }
    expect(after).toBeGreaterThan(15);
  },
);
