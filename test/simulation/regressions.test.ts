/** Schedules that once broke a promise, shrunk. */
import { expect, test } from 'vitest';
import { play } from './run.ts';
import { CALM, type Schedule, type Step } from './schedule.ts';

const steps = (...list: Step[]) => list.map((step) => ({ step, atOnce: false }));
const message = (conversation: 'x' | 'y' = 'x', replies = [1]): Step => ({
  type: 'message',
  account: 'a',
  conversation,
  replies,
  style: 'replies',
});

async function keepsPromises(schedule: Partial<Schedule>) {
  const { violation, trace } = await play({ ...CALM, ...schedule });
  expect(violation, trace.join('\n')).toBeUndefined();
}

test('a reply left by a crash is sent, though the link opens while the outbox first looks', () =>
  keepsPromises({ steps: steps(message()), calls: [{ type: 'crash', ms: 0, downMs: 0 }] }));

test('health returns after a failed write, with no traffic to show that the store is back', () =>
  keepsPromises({ commits: [{ type: 'fail', after: 0, ms: 0 }] }));

test('a stream that is cancelled while its last preview is in flight leaves no timer', () =>
  keepsPromises({
    steps: steps(
      { type: 'message', account: 'a', conversation: 'x', replies: [1], style: 'streams' },
      { type: 'wait', ms: 1000 },
      { type: 'control', account: 'a', conversation: 'x', order: 'cancel' },
    ),
    changes: [{ type: 'slow', ms: 6000 }],
  }));

test('a press on a parked question does not answer the one that replaced it', () =>
  keepsPromises({
    platform: 'neither',
    steps: steps(
      { type: 'message', account: 'a', conversation: 'x', replies: [1], style: 'asksAnew' },
      { type: 'wait', ms: 3000 },
      { type: 'press', account: 'a', conversation: 'x', back: 1 },
    ),
    calls: [{ type: 'crash', ms: 0, downMs: 100 }],
  }));

test('a control handler that returns after a stop has signalled it commits nothing', () =>
  keepsPromises({
    steps: steps(
      message(),
      { type: 'control', account: 'a', conversation: 'x', order: 'forward' },
      { type: 'reload', account: 'a', change: 'change' },
    ),
    turns: [
      { type: 'throw', ms: 3000 },
      { type: 'slow', ms: 2001, heedsSignal: false },
    ],
  }));

test('a question is posted once, though an answer is saved beside it and the bot dies', async () => {
  for (let after = 0; after < 12; after++) {
    await keepsPromises({
      steps: steps(
        { type: 'message', account: 'a', conversation: 'x', replies: [1], style: 'asksAnew' },
        { type: 'press', account: 'a', conversation: 'x', back: 0 },
      ),
      commits: [{ type: 'crashBefore', after, downMs: 500 }],
      dials: ['slow'],
      platform: 'neither',
    });
  }
});

test('an endpoint that is put back after a step back recovers the claim that it left', async () => {
  for (let after = 0; after < 6; after++) {
    await keepsPromises({
      steps: steps(
        message(),
        { type: 'reload', account: 'a', change: 'remove' },
        { type: 'wait', ms: 20_000 },
        { type: 'setClock', byMs: -3_600_000 },
      ),
      turns: [{ type: 'slow', ms: 1000, heedsSignal: false }],
      commits: [{ type: 'fail', after, ms: 15_000 }],
    });
  }
});

test('an endpoint that is put back after a clock step leaves a running turn its claim', () =>
  keepsPromises({
    steps: steps(
      message(),
      { type: 'reload', account: 'a', change: 'remove' },
      { type: 'setClock', byMs: 3_600_000 },
    ),
    turns: [{ type: 'slow', ms: 3000, heedsSignal: false }],
  }));
