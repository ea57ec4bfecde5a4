import { drive } from 'hawser/testing';
import { expect, test } from 'vitest';
import {
  assign,
  cancel,
  createMachine,
  emit,
  fromPromise,
  log,
  raise,
  sendParent,
  sendTo,
  setup,
  spawnChild,
  stopChild,
} from 'xstate';
import { difference, toData } from '../../src/testing/walker/data.ts';

test('changes holds all that a step did, and nothing that it did not', () => {
  const machine = setup({
    actors: { job: fromPromise(async () => 1) },
    actions: { count: assign({ n: (_, by: number) => by }), track: () => {} },
    delays: { patience: 250 },
  }).createMachine({
    context: { n: 0, same: true },
    initial: 'idle',
    output: ({ context }) => ({ total: context.n }),
    states: {
      idle: { on: { GO: 'checking', NO: { guard: () => false } } },
      checking: { always: 'busy' },
      busy: {
        entry: [
          { type: 'count', params: 3 },
          'track',
          () => {},
          emit({ type: 'busy' }),
          raise({ type: 'NAG' }, { delay: 10, id: 'nag' }),
          spawnChild('job', { id: 'first', input: 'a' as never }),
          sendTo('first', { type: 'HURRY' } as never),
          sendParent({ type: 'UP' }),
          log('busy'),
        ],
        after: { patience: 'end', 500: 'end' },
        on: { CALM: { actions: [cancel('nag'), stopChild('first')] } },
      },
      end: { type: 'final' },
    },
  });
  const run = drive(machine);
  expect(run.changes).toStrictEqual({ state: 'idle', context: { n: 0, same: true } });
  run.send({ type: 'NO' });
  expect(run.changes).toStrictEqual({ ignored: true });
  expect(run.send({ type: 'GO' }).did('count')).toBe(false);
  expect(run.changes).toStrictEqual({
    state: 'busy',
    via: ['checking'],
    context: { n: 3 },
    actions: [{ type: 'count', params: 3 }, 'track', '(inline)'],
    emitted: [{ type: 'busy' }],
    raised: [{ event: { type: 'NAG' }, delayMs: 10 }],
    sent: [
      { to: 'first', event: { type: 'HURRY' } },
      { to: 'parent', event: { type: 'UP' } },
    ],
    logged: ['busy'],
    started: [{ child: 'first', input: 'a' }],
    armed: [500, { timer: 'patience', delayMs: 250 }],
  });
  run.send({ type: 'CALM' });
  expect(run.changes).toStrictEqual({ stopped: ['first'], cancelled: ['NAG'] });
  run.fire('patience');
  expect(run.changes).toStrictEqual({ state: 'end', done: true, output: { total: 3 } });
});

test.each([
  [{ a: { b: 1, c: 2 }, d: 1 }, { a: { b: 1, c: 3 } }, { a: { c: 3 }, d: undefined }],
  [[1, 2], [1, 2, 3], { 2: 3 }],
  [[{ a: 1, b: 1 }], [{ a: 1, b: 2 }], { 0: { b: 2 } }],
  [
    [1, 2],
    [3, 4],
    [3, 4],
  ],
  [[], [1], [1]],
  [
    [1, 2, 3],
    [1, 3],
    [1, 3],
  ],
  [[1, 2, 3, 4, 5, 6, 7], [1, 3, 4, 5, 6, 7], { at: 1, removed: 1, added: [] }],
  [[1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 5, 6], { at: 0, removed: 0, added: [0] }],
])('from %j to %j, the difference is %j', (before, after, expected) => {
  expect(difference(before, after)).toStrictEqual(expected);
});

test('what has no literal becomes a label', () => {
  class Client {
    port = 1;
    inner = { socket: new AbortController() };
  }
  const value = { call() {}, error: new RangeError('far'), client: new Client(), self: {} };
  value.self = value;
  expect(toData(value)).toStrictEqual({
    call: '[function]',
    error: '[RangeError: far]',
    client: { port: 1, inner: { socket: '[AbortController]' } },
    self: '[circular]',
  });
});

test('pinned time and chance reach the machine alone, and repeat', () => {
  const stamp = assign(() => ({
    at: new Date().toISOString(),
    roll: Math.random(),
    id: crypto.randomUUID(),
  }));
  const machine = createMachine({
    entry: stamp,
    on: { STAMP: { actions: stamp } },
    after: { 60_000: { actions: stamp } },
  });
  const globals = () => [
    Date,
    ...[
      [Math, 'random'],
      [crypto, 'randomUUID'],
    ].map(([holder, key]) => holder[key]),
  ];
  const before = globals();
  const pins = { now: '2030-01-01T00:00:00Z', random: 0.25 };
  const run = drive(machine, pins);
  const first = run.state.context;
  expect(first).toMatchObject({ at: '2030-01-01T00:00:00.000Z', roll: 0.25 });
  expect(drive(machine, pins).state.context).toEqual(first);

  const second = run.send({ type: 'STAMP' }).to.context;
  expect(second.at).toBe('2030-01-01T00:00:01.000Z');
  expect(second.id).not.toBe(first.id);
  expect(run.fire(60_000).to.context.at).toBe('2030-01-01T00:01:01.000Z');
  run.pin({ now: '2031-01-01T00:00:00Z', random: 0 });
  expect(run.send({ type: 'STAMP' }).to.context).toMatchObject({
    at: '2031-01-01T00:00:00.000Z',
    roll: 0,
  });
  expect(globals()).toEqual(before);
  expect(() => run.pin({ now: 'noon' })).toThrow('must be a time such as');
});

test('a run is not affected by what an earlier one changed in place', () => {
  const machine = createMachine({
    context: { list: [1], seen: new Set() },
    on: {
      ADD: {
        actions: assign(({ context }) => (context.list.push(2), context.seen.add(2), context)),
      },
    },
  });
  const run = drive(machine);
  run.send({ type: 'ADD' });
  expect(run.changes).toStrictEqual({ context: { list: { 1: 2 }, seen: new Set([2]) } });
  expect(drive(machine).state.context).toEqual({ list: [1], seen: new Set() });
});
