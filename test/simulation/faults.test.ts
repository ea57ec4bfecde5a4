/** One written schedule for each kind of fault that generated schedules reach only now and then. */
import { expect, test } from 'vitest';
import { play } from './run.ts';
import { CALM, type Schedule, type Step } from './schedule.ts';
import { THROWN, type Shape } from './thrown.ts';

const message = (conversation = 'x', style = 'replies') =>
  ({ type: 'message', account: 'a', conversation, replies: [1], style }) as Step;
const wait = (ms: number): Step => ({ type: 'wait', ms });
const crash = (downMs = 0): Step => ({ type: 'crash', downMs });
const press: Step = { type: 'press', account: 'a', conversation: 'x', back: 0 };
const times = <T>(count: number, ...items: T[]) =>
  Array.from({ length: count }, () => items).flat();

async function reaches(what: string, steps: Step[], rest: Partial<Schedule> = {}) {
  const schedule = { ...CALM, ...rest, steps: steps.map((step) => ({ step, atOnce: false })) };
  const { violation, trace, reached } = await play(schedule);
  expect(violation, trace.join('\n')).toBeUndefined();
  expect([...reached]).toContain(what);
}

test.each(Object.keys(THROWN) as Shape[])('every hook throws the shape %s', (shape) =>
  reaches('dead letter', [message(), message('x', 'streams')], {
    platform: 'reconciler',
    thrown: times(7, shape),
    dials: ['refuse'],
    turns: times(3, { type: 'throw', ms: 0 }),
    calls: [{ type: 'lostRequest' }],
    lookups: ['throw'],
    changes: [{ type: 'lostAnswer' }],
  }),
);

test.each([-3_600_000, 3_600_000])('the wall clock is set by %i ms during every wait', (byMs) =>
  reaches(
    'found by a lookup',
    [message('x'), message('y'), message('z'), wait(400), { type: 'setClock', byMs }, message('y')],
    {
      platform: 'reconciler',
      isPaced: true,
      turns: [{ type: 'throw', ms: 0 }],
      calls: [
        { type: 'rateLimit', ms: 3000, scope: 'destination' },
        { type: 'landsLate', ms: 1900 },
      ],
    },
  ),
);

test('a topic with a gap is offered more while the other cursors are read', () =>
  reaches('offered behind a gap', [...times(4, message()), wait(1000), message()], {
    source: 'topics',
    backlog: 3,
    turns: [{ type: 'slow', ms: 500, heedsSignal: false }],
  }));

test('a rerun asks another question, and the old one is answered', () =>
  reaches('question asked anew', [message('x', 'asksAnew'), wait(100), crash(500), press]));

test('a rerun streams another question', () =>
  reaches('question asked anew', [message('x', 'streamsQuestion'), wait(100), crash(500)]));

test('a button is pressed twice, and the next message asks as well', () =>
  reaches('button pressed', [
    message('x', 'asks'),
    message('x', 'asks'),
    press,
    { ...press, back: 1 },
  ]));

test('a turn waits through many crashes, and keeps its deadline', () =>
  reaches('wait resumed', [message('x', 'asks'), ...times(8, wait(700), crash())]));

test('an answer comes while the bot is down, and the rerun must queue', () =>
  reaches(
    'button pressed',
    [message('y'), message('x', 'asks'), wait(100), crash(), wait(100), crash(100), press],
    { turns: times(4, { type: 'slow', ms: 2000, heedsSignal: false }, { type: 'ok' }) },
  ));

test('turns that run together are not blamed for crashes', () =>
  reaches(
    'shared crash',
    [message('x'), message('y'), message('z'), ...times(4, wait(400), crash())],
    {
      turns: times(15, { type: 'slow', ms: 1500, heedsSignal: false }),
    },
  ));
