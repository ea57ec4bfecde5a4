/** A memoized chart must be indistinguishable from the chart itself. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createActor, setup, type AnyStateMachine, type InspectionEvent } from 'xstate';
import { memoize } from '../../src/machines/shared/memoize.ts';
import { deliveryChart } from '../../src/machines/delivery.ts';
import { sendChart } from '../../src/machines/send.ts';
import { limited, unlimited } from '../walks/delivery.walk.ts';
import { platform } from '../walks/send.walk.ts';

const bare = (...types: string[]) => types.map((type) => ({ type }));
const jobs = [1, 1, 1, 2, 3].map((attempts) => ({ type: 'job', attempts }));
const orders = bare('abort', 'revoke', 'lost', 'timer');

const subjects = [
  {
    chart: deliveryChart,
    policies: [limited.policy, unlimited.policy],
    events: [
      ...jobs,
      ...orders,
      ...bare('returned', 'returned', 'adopt', 'defer', 'finalize', 'supersede', 'keepAlive'),
      ...[1, 2].map((waitMs) => ({ type: 'postpone', waitMs })),
      ...[1, 2].map((attempts) => ({ type: 'failed', permanent: false, attempts, ageMs: 99 })),
    ],
  },
  {
    chart: sendChart,
    policies: [platform().policy, platform({ isPaced: true, canReconcile: true }).policy],
    events: [
      ...jobs,
      ...orders,
      ...['none', 'unsent', 'unsent', 'keyed', 'unknown'].flatMap((part) =>
        ['message', 'draft'].map((operation) => ({ type: 'next', part, operation })),
      ),
      ...[0, 5, 9].map((waitMs) => ({ type: 'booked', waitMs, isFirm: true })),
      ...[true, true, true, false].map((isValid) => ({ type: 'marked', isValid })),
      ...['accepted', 'retryable', 'unknown', 'absent'].map((kind) => ({ type: 'ended', kind })),
      ...[5, 9].map((waitMs) => ({ type: 'ended', kind: 'wait', waitMs })),
    ],
  },
];

/** Everything that the job, the clock and an inspector see. A `timer` event fires the armed one. */
function watch(chart: AnyStateMachine, policy: object, events: { type: string }[]) {
  const seen: unknown[] = [];
  const timers = new Set<() => void>();
  const note =
    (name: PropertyKey) =>
    (...args: unknown[]) => {
      seen.push([name, ...args]);
      return new Promise(() => {});
    };
  const job = new Proxy({}, { get: (_, name) => note(name) });
  const actor = createActor(chart, {
    input: { policy, pool: { offer: () => seen.push('offer'), jobOf: () => job } },
    clock: {
      setTimeout(fire: () => void, ms: number) {
        seen.push(['arm', ms]);
        timers.add(fire);
        return fire;
      },
      clearTimeout: (fire: () => void) => timers.delete(fire),
    },
    inspect(made: InspectionEvent) {
      if (made.type === '@xstate.action') seen.push(made.action.type);
    },
  }).start();
  for (const event of events) {
    if (event.type !== 'timer') actor.send({ ...event });
    else Array.from(timers).forEach((fire) => timers.delete(fire) && fire());
    const { value, context, children } = actor.getSnapshot();
    seen.push(value, { ...context, pool: undefined }, Object.keys(children), timers.size);
  }
  actor.stop();
  return JSON.stringify([...seen, timers.size]);
}

describe.each(subjects)('$chart.id', ({ chart, policies, events }) => {
  test('does the same, memoized or not, whatever it is sent', () => {
    const memoized = memoize(chart);
    const runs = fc.array(fc.constantFrom(...events), { minLength: 400, maxLength: 400 });
    fc.assert(
      fc.property(fc.constantFrom<object>(...policies), runs, (policy, run) => {
        expect(watch(memoized, policy, run)).toBe(watch(chart, policy, run));
      }),
      { seed: 1, numRuns: 15, endOnFailure: true },
    );
  });
});

function door() {
  const counts = { asked: 0, opened: 0 };
  const chart = setup({
    guards: { isAsked: () => ++counts.asked > 0 },
    actions: { open: () => (counts.opened += 1) },
  }).createMachine({
    initial: 'shut',
    states: {
      shut: { on: { push: { guard: 'isAsked', target: 'open', actions: 'open' } } },
      open: { on: { pull: 'shut' } },
    },
  });
  const actor = createActor(memoize(chart)).start();
  const pass = (by: number) => {
    actor.send({ type: 'push', by });
    actor.send({ type: 'pull' });
  };
  return { counts, pass };
}

test('a step is worked out once, and its actions run every time', () => {
  const { counts, pass } = door();
  for (let n = 0; n < 100; n++) pass(0);
  expect(counts).toEqual({ asked: 1, opened: 100 });
});

test('steps that never recur are forgotten, and those that do are learnt again', () => {
  const { counts, pass } = door();
  for (let by = 0; by < 100; by++) pass(by);
  for (let n = 0; n < 100; n++) pass(0);
  expect(counts).toEqual({ asked: 101, opened: 200 });
});
