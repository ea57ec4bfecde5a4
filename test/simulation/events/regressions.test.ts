/** Schedules that once broke a promise, shrunk. */
import { expect, test } from 'vitest';
import { FAMILIES } from '../seeds.ts';
import {
  add,
  everyMinute,
  failForGood,
  forget,
  inMs,
  outside,
  playWritten,
  retry,
} from './written.ts';
import { say, schedule, steps, unschedule, wait } from './written.ts';

async function keepsPromises(...schedule: Parameters<typeof playWritten>) {
  const { violation, trace } = await playWritten(...schedule);
  expect(violation, trace.join('\n')).toBeUndefined();
}

test('a retried message that has stored steps is not merged into a newer one', () =>
  keepsPromises([say(steps(), failForGood), wait(3000), say(), retry], { mergeMs: 500 }));

test.each([
  ['cancelled', unschedule],
  ['replaced', schedule(inMs(5000))],
])('an occurrence that awaits its next attempt does not run once its cron is %s', (_, call) =>
  keepsPromises([say(schedule(everyMinute)), wait(60_100), outside(call)], {
    scripts: [[{ type: 'fail', by: 'throwing' }]],
  }),
);

test('an occurrence that an operator retries runs, though its cron has been cancelled', () =>
  keepsPromises([say(schedule(everyMinute)), wait(60_100), retry], {
    scripts: [[failForGood], [unschedule]],
  }));

test('a second turn.forget keeps the shared prefix of the first', () =>
  keepsPromises([say(add('own')), say(forget(true), forget())]));

test('a rate limit holds although forget has erased the send that met it', async () => {
  const { violation, trace } = await FAMILIES.events.play(1568);
  expect(violation, trace.join('\n')).toBeUndefined();
});
