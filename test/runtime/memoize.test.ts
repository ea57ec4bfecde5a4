/** A memoized chart must be indistinguishable from the chart itself. */
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import {
  assign,
  createActor,
  createMachine,
  setup,
  spawnChild,
  type AnyStateMachine,
  type InspectionEvent,
} from 'xstate';
import { memoize } from '../../src/machines/shared/memoize.ts';
import { admissionChart } from '../../src/machines/admission.ts';
import { pumpChart } from '../../src/machines/pump.ts';
import { deliveryChart } from '../../src/machines/delivery.ts';
import { sendChart } from '../../src/machines/send.ts';
import { limited, unlimited } from '../walks/delivery.walk.ts';
import { platform } from '../walks/send.walk.ts';

vi.mock('../../src/machines/shared/memoize.ts', { spy: true });

const bare = (...types: string[]) => types.map((type) => ({ type }));
const jobs = [1, 1, 1, 2, 3].map((attempts) => ({ type: 'job', attempts }));
const orders = bare('abort', 'revoke', 'lost', 'timer');

const exchanges = [undefined, 40].flatMap((waitMs) =>
  [0, 0, 0, 1].map((n) => ({
    type: 'exchanged',
    workersNeeded: 0,
    waitMs,
    triedToClaim: !n,
    filledHalf: false,
  })),
);
const worker = { name: 'worker' };

const subjects = [
  {
    chart: admissionChart,
    policies: [{ delaysMs: [0, 10, 20] }, { delaysMs: [5] }],
    events: bare('offered', 'appended', 'appendFailed', 'timer'),
  },
  {
    chart: pumpChart,
    policies: [
      { worker, onDemand: false, pollIntervalMs: 90, leaseMs: 30, pruneIntervalMs: 100 },
      { worker, onDemand: true, pollIntervalMs: Infinity, leaseMs: 30, pruneIntervalMs: undefined },
    ],
    events: [
      ...exchanges,
      { ...exchanges[0]!, workersNeeded: 1 },
      { ...exchanges[0]!, filledHalf: true },
      ...bare('wake', 'wake', 'wake', 'resume', 'resume', 'pause', 'exchangeFailed', 'overLimit'),
      ...bare('timer', 'resolve', 'resolve', 'reject'),
    ],
    stops: [0, 30].map((graceMs) => ({ type: 'stop', stopLimits: { graceMs, deadlineMs: 70 } })),
  },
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
      ...[0, 5, 9].map((waitMs) => ({ type: 'booked', waitMs, isReserved: true })),
      ...[true, true, true, false].map((isValid) => ({ type: 'marked', isValid })),
      ...['accepted', 'retryable', 'unknown', 'absent'].map((kind) => ({ type: 'ended', kind })),
      ...[5, 9].map((waitMs) => ({ type: 'ended', kind: 'wait', waitMs })),
    ],
  },
];

/**
 * Everything that the ports, the job, the clock and an inspector see, and how many transitions
 * XState computed. `timer` fires the armed timers, and `resolve` and `reject` end the open calls.
 */
async function watch(chart: AnyStateMachine, policy: object, events: { type: string }[]) {
  const seen: unknown[] = [];
  const timers = new Set<() => void>();
  const calls: { resolve(value: object): void; reject(error: unknown): void }[] = [];
  let computed = 0;
  const note =
    (name: PropertyKey) =>
    (...args: unknown[]) => {
      seen.push([name, ...args]);
      if (name === 'attach') return () => seen.push('detach');
      // Only the store's calls can fail.
      const canFail = name === 'sweep' || name === 'prune';
      return new Promise((resolve, reject) =>
        calls.push({ resolve, reject: canFail ? reject : () => {} }),
      );
    };
  const job = new Proxy({}, { get: (_, name) => note(name) });
  const ports = new Proxy(policy, {
    get: (_, name) => (name in policy ? policy[name] : note(name)),
  });
  const isWorker = chart.id === 'delivery' || chart.id === 'send';
  const actor = createActor(chart, {
    input: isWorker
      ? { policy, pool: { offer: () => seen.push('offer'), jobOf: () => job } }
      : ports,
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
      if (made.type === '@xstate.microstep') computed += 1;
    },
  }).start();
  for (const event of events) {
    if (event.type === 'timer') Array.from(timers).forEach((fire) => timers.delete(fire) && fire());
    else if (event.type === 'resolve' || event.type === 'reject') {
      for (const call of calls.splice(0)) call[event.type]({ more: false });
      await setImmediate();
    } else actor.send({ ...event });
    const { value, context, children, status } = actor.getSnapshot();
    const data = { ...context, pool: undefined, ports: undefined };
    seen.push(value, data, Object.keys(children), timers.size, status);
    if (status !== 'active') break;
  }
  actor.stop();
  return { seen: JSON.stringify([...seen, timers.size]), computed };
}

test('every chart that is memoized is compared below', async () => {
  await import('../../src/index.ts');
  await import('../../src/actors/channels/index.ts');
  const ids = new Set(vi.mocked(memoize).mock.calls.map(([chart]) => chart.id));
  expect(ids).toEqual(new Set(subjects.map(({ chart }) => chart.id)));
});

describe.each(subjects)('$chart.id', ({ chart, policies, events, stops = [] }) => {
  test('does the same, memoized or not, whatever it is sent', async () => {
    const memoized = memoize(chart);
    const runs = fc.array(fc.constantFrom(...events), { minLength: 400, maxLength: 400 });
    const stop = fc.subarray(stops);
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom<object>(...policies),
        runs,
        stop,
        async (policy, given, last) => {
          const run = given.toSpliced(350, 0, ...last);
          const [fast, plain] = [
            await watch(memoized, policy, run),
            await watch(chart, policy, run),
          ];
          expect(fast.seen).toBe(plain.seen);
          expect(fast.computed).toBeLessThan(plain.computed);
        },
      ),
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

test('snapshots that differ only in their children are kept apart', () => {
  const chart = createMachine({
    on: {
      spawn: { actions: spawnChild(createMachine({}), { id: 'child' }) },
      poke: { actions: assign({}) },
    },
  });
  const actor = createActor(memoize(chart)).start();
  for (const type of ['poke', 'poke', 'spawn', 'poke']) actor.send({ type });
  expect(Object.keys(actor.getSnapshot().children)).toEqual(['child']);
});
