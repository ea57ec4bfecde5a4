import { drive, explore, walk } from 'hawser/testing';
import { describe, expect, test, vi } from 'vitest';
import {
  assign,
  cancel,
  createMachine,
  emit,
  enqueueActions,
  fromCallback,
  fromPromise,
  raise,
  sendParent,
  sendTo,
  setup,
  spawnChild,
} from 'xstate';

const realWork = vi.fn();

/** A reconnecting link. With `faulty`, a drop while closing falls through to the parent's retry. */
function link({ faulty = false } = {}) {
  return setup({
    types: {
      context: {} as { attempts: number; max: number },
      input: {} as { max: number },
      events: {} as { type: 'START' | 'STOP' | 'DROPPED' } | { type: 'PING'; urgent: boolean },
    },
    actors: { connect: fromPromise(async () => realWork()), socket: fromCallback(realWork) },
    actions: { answer: () => realWork() },
    guards: {
      exhausted: ({ context }) => context.attempts >= context.max,
      urgent: ({ event }) => event.type === 'PING' && event.urgent,
    },
    delays: { backoff: ({ context }) => 100 * context.attempts },
  }).createMachine({
    id: 'link',
    context: ({ input }) => ({ attempts: 0, max: input.max }),
    initial: 'idle',
    states: {
      idle: { entry: assign({ attempts: 0 }), on: { START: 'connecting' } },
      connecting: {
        invoke: { src: 'connect', onDone: 'open', onError: 'failed' },
        on: { STOP: 'idle' },
      },
      failed: {
        entry: assign({ attempts: ({ context }) => context.attempts + 1 }),
        always: [{ guard: 'exhausted', target: 'idle' }, { target: 'waiting' }],
      },
      waiting: { after: { backoff: 'connecting' }, on: { STOP: 'idle' } },
      open: {
        invoke: { id: 'socket', src: 'socket' },
        initial: 'live',
        on: { DROPPED: 'failed' },
        states: {
          live: { on: { STOP: 'closing', PING: { guard: 'urgent', actions: 'answer' } } },
          closing: { after: { 50: '#link.idle' }, on: faulty ? {} : { DROPPED: '#link.idle' } },
        },
      },
    },
  });
}
const samples = { input: { max: 2 }, events: { PING: [{ urgent: true }, { urgent: false }] } };

describe('walk', () => {
  test('takes every transition without running a real leaf', async () => {
    const report = await walk(link(), samples);
    expect(report).toMatchObject({ declared: 13, seen: 13, unreached: [], states: 8 });
    expect(report.unhandled).toBeGreaterThan(10);
    expect(realWork).not.toHaveBeenCalled();
  });

  test('names each transition never taken, and why', async () => {
    const { unreached } = await walk(link(), { input: { max: 1 }, allowUnreached: true });
    expect(Object.fromEntries(unreached.map((u) => [u.transition, u.reason]))).toEqual({
      'link.failed: always #2': expect.stringContaining('an earlier guard always passed'),
      'link.waiting: STOP': 'its state, link.waiting, was never reached',
      'link.waiting: after backoff': 'its state, link.waiting, was never reached',
      'link.open.live: PING': expect.stringContaining('its guard, urgent, never passed'),
    });
    await expect(walk(link(), { input: { max: 1 } })).rejects.toThrow(/never took 4 of its 13/);
  });

  test('several inputs cover what one cannot', async () => {
    const machine = createMachine({
      context: ({ input }) => ({ on: input as boolean }),
      initial: 'a',
      states: {
        a: { always: [{ guard: ({ context }) => context.on, target: 'b' }, 'c'] },
        b: {},
        c: {},
      },
    });
    await expect(walk(machine, { input: true })).rejects.toThrow(/always #2/);
    expect((await walk(machine, { inputs: [true, false] })).seen).toBe(2);
  });

  test('handles parallel, history, final and wildcard states, and leaves written in place', async () => {
    const machine = createMachine({
      initial: 'working',
      context: ({ spawn }) => ({ helper: spawn(fromCallback(realWork)) }),
      states: {
        working: {
          type: 'parallel',
          entry: [() => realWork(), enqueueActions(({ enqueue }) => enqueue(() => realWork()))],
          on: { 'pause.*': 'paused' },
          onDone: 'finished',
          states: {
            left: { initial: 'a', states: { a: { after: { 5: 'z' } }, z: { type: 'final' } } },
            right: {
              initial: 'a',
              states: {
                a: { after: { 5: 'b' } },
                b: {
                  invoke: {
                    src: fromPromise(async () => realWork()),
                    systemId: 'job',
                    onDone: 'z',
                  },
                },
                z: { type: 'final' },
              },
            },
            back: { type: 'history', history: 'deep' },
          },
        },
        paused: { entry: sendParent({ type: 'PAUSED' }), on: { '*': 'working.back' } },
        finished: { type: 'final' },
      },
    });
    expect(await walk(machine)).toMatchObject({ declared: 6, seen: 6 });
    expect(realWork).not.toHaveBeenCalled();
  });

  test('follows delayed raises, their cancellation, and events sent to itself', async () => {
    const machine = createMachine({
      initial: 'idle',
      states: {
        idle: {
          on: {
            ARM: { target: 'armed', actions: raise({ type: 'RING' }, { id: 'bell', delay: 9 }) },
          },
        },
        armed: {
          on: {
            RING: { actions: sendTo(({ self }) => self, { type: 'RUNG' }) },
            RUNG: 'idle',
            OFF: { target: 'idle', actions: cancel('bell') },
          },
        },
      },
    });
    expect(await walk(machine, { events: { RING: [], RUNG: [] } })).toMatchObject({
      seen: 4,
      states: 2,
    });
  });

  test('a transition that always loses a conflict does not count as seen', async () => {
    const machine = createMachine({
      id: 'm',
      initial: 'both',
      states: {
        both: {
          type: 'parallel',
          states: { a: { on: { GO: '#m.x' } }, b: { on: { GO: '#m.y' } } },
        },
        x: {},
        y: {},
      },
    });
    await expect(walk(machine)).rejects.toThrow(/m.both.b: GO: another transition always took/);
  });

  test('finds a child orphaned by a reused id', async () => {
    const machine = createMachine({
      on: {
        ADD: {
          actions: spawnChild(
            fromCallback(() => {}),
            { id: 'w' },
          ),
        },
      },
    });
    await expect(walk(machine)).rejects.toThrow(/strayed[^]*"w #2"[^]*2\. ADD[^]*3\. ADD/);
  });

  test('finds a timer that outlives the actor', async () => {
    const ring = raise({ type: 'RING' }, { id: 'bell', delay: 9 });
    await expect(walk(createMachine({ entry: [ring, ring] }))).rejects.toThrow(
      /left behind: timer "RING"/,
    );
  });

  test('finds an assign that is not pure', async () => {
    let calls = 0;
    const machine = createMachine({
      context: { at: 0 },
      initial: 'a',
      states: { a: { on: { GO: { target: 'b', actions: assign({ at: () => ++calls }) } } }, b: {} },
    });
    await expect(walk(machine)).rejects.toThrow(/strayed from its chart/);
    await walk(machine, { distinguish: () => null });
  });

  test('runs actions when asked, and reports what a hook finds left', async () => {
    let open = 0;
    const machine = createMachine({
      initial: 'shut',
      states: {
        shut: { on: { OPEN: 'open' } },
        open: { entry: () => open++, exit: () => open--, on: { SHUT: 'shut' } },
      },
    });
    const hooks = { runActions: true, beforeRun: () => void (open = 0) };
    await walk(machine, {
      ...hooks,
      afterStep: ({ to }) => expect(open).toBe(to.matches('open') ? 1 : 0),
    });
    // Stopping an actor runs no exit action.
    await expect(walk(machine, { ...hooks, afterRun: () => expect(open).toBe(0) })).rejects.toThrow(
      /expected 1 to be \+?0[^]*2\. OPEN → open/,
    );
  });

  test('a machine that throws is reported with the path and the remedy', async () => {
    const machine = createMachine({ on: { SET: { guard: ({ event }) => event.user.admin } } });
    await expect(walk(machine)).rejects.toThrow(/reading 'admin'[^]*give a sample[^]*2\. SET/);
    await expect(walk(link())).rejects.toThrow(/reading 'max'[^]*1\. init/);
    const crashing = { ...samples, errors: { socket: [new Error('boom')] } };
    await expect(walk(link(), crashing)).rejects.toThrow(/boom[^]*4\. error socket/);
  });

  test('a client whose parts all refer to each other may sit in context', async () => {
    class Part {
      others: Part[] = [];
    }
    const parts = Array.from({ length: 30 }, () => new Part());
    for (const part of parts) part.others = parts;
    const machine = createMachine({ context: { client: parts[0] }, on: { PING: {} } });
    expect(await walk(machine)).toMatchObject({ seen: 1, states: 1 });
  });

  test('an eventless loop is reported instead of hanging', async () => {
    const machine = createMachine({
      initial: 'a',
      states: { a: { always: 'b' }, b: { always: 'a' } },
    });
    await expect(walk(machine)).rejects.toThrow(/Infinite loop/);
  });

  test.each([
    ['counter', 0, (n: number) => n + 1],
    ['list', [], (list: string[]) => [...list, 'x'.repeat(100)]],
  ])('an endless %s is named', async (_, start, grow) => {
    const machine = createMachine({
      context: { fixed: 1, grows: start },
      on: {
        ADD: { actions: assign({ grows: ({ context }) => grow(context.grows as never) as never }) },
      },
    });
    await expect(walk(machine)).rejects.toThrow(/varies most in context: grows\. .*distinguish/);
  });

  test.each([
    [{ events: { PINK: [{}] } }, /no event "PINK". Did you mean "PING"/],
    [{ events: { PING: { urgent: true } } }, /events.PING: must be a list/],
    [{ events: { PING: [true] } }, /each payload must be an object/],
    [{ events: { PING: () => ({}) } }, /must return a list/],
    [{ outputs: { conect: [1] } }, /no child "conect". Did you mean "connect"/],
    [{ inputs: [{ max: 1 }] }, /input or inputs/],
    [{ limits: 3 }, /Did you mean "limit"/],
  ])('refuses %j', async (options, message) => {
    await expect(walk(link(), { input: { max: 2 }, ...options } as never)).rejects.toThrow(message);
  });
});

describe('explore', () => {
  const [sound, faulty] = [explore(link(), samples), explore(link({ faulty: true }), samples)];

  test('never finds what full coverage misses, by the shortest path', async () => {
    await walk(link({ faulty: true }), samples);
    const rule = { after: 'STOP', until: 'START' };
    sound.never('start connect', rule);
    expect(() => faulty.never('start connect', rule)).toThrow(
      `"link" takes a forbidden step. Shortest path:
  1. init {max: 2} → idle
  2. START → connecting (start connect)
  3. done connect → open.live (start socket)
  4. STOP → open.closing (arm 50)
  5. DROPPED → waiting (stop socket, arm backoff)
  6. after backoff → connecting (start connect)`,
    );
  });

  test('never holds from the beginning unless told otherwise', () => {
    sound.never('answer', { until: 'done connect' });
    expect(() => sound.never('answer', { until: 'error connect' })).toThrow(/4\. PING/);
    expect(() => sound.never('answer', { after: 'answer' })).toThrow(/5\. PING/);
  });

  test('everyState sees timers and children', () => {
    sound.everyState((state) => state.children.length <= 1);
    sound.everyState((state) => state.timers.length === 0, { where: 'idle' });
    expect(() => sound.everyState((state) => state.timers.length === 0)).toThrow(
      /3\. error connect.*$/,
    );
  });

  test('everyStep sees effects and unhandled events', () => {
    sound.everyStep((step) => step.event.urgent, { where: 'answer' });
    expect(() => sound.everyStep('answer', { where: 'PING' })).toThrow(/2\. PING.* → idle$/);
  });

  test('alwaysReachable keeps to the steps it may use', () => {
    sound.alwaysReachable('idle', { using: ['STOP', 'after 50'] });
    sound.alwaysReachable('idle', { using: 'STOP', from: ['connecting', 'waiting'] });
    expect(() => sound.alwaysReachable('idle', { using: 'STOP' })).toThrow(
      /no way[^]*open.live.*$/,
    );
  });

  test('a check that could never fail is refused', () => {
    expect(() => sound.never('start conect')).toThrow(/Did you mean "start connect"/);
    expect(() => sound.everyState((state) => !state.matches('opne'))).toThrow(
      /Did you mean "open"/,
    );
    expect(() => sound.never('answer', { after: () => false })).toThrow(/`after` picks nothing/);
  });
});

describe('drive', () => {
  test('moves a real actor by each kind of cause', () => {
    const run = drive(link(), { input: { max: 3 } });
    run.send({ type: 'START' });
    expect(run.reject('connect').effects).toEqual([{ name: 'arm backoff', detail: 100 }]);
    expect(() => run.resolve('connect')).toThrow(
      'No child "connect" is running in state "waiting"',
    );
    expect(() => run.fire(50)).toThrow('Armed: backoff.');
    run.fire('backoff');
    run.resolve('connect');
    expect(run.state).toMatchObject({ value: { open: 'live' }, children: ['socket'], timers: [] });
    run.stop();
  });

  test('records emitted and sent events', () => {
    const machine = createMachine({
      entry: [emit({ type: 'hello', n: 1 }), sendParent({ type: 'UP' })],
    });
    expect(drive(machine).step.effects).toEqual([
      { name: 'emit hello', detail: { type: 'hello', n: 1 } },
      { name: 'send UP', detail: { type: 'UP' } },
    ]);
  });
});

test('a misspelt option is refused, where it would change what is checked', () => {
  const machine = createMachine({ initial: 'a', states: { a: { on: { GO: 'b' } }, b: {} } });
  const graph = explore(machine);
  expect(() => drive(machine, { runAction: true } as never)).toThrow('Did you mean "runActions"?');
  expect(() => graph.everyState(['a', 'b'], { wher: 'a' } as never)).toThrow(
    'Did you mean "where"?',
  );
  expect(() => graph.everyStep(() => true, { wher: 'GO' } as never)).toThrow(
    'Did you mean "where"?',
  );
  expect(() => graph.alwaysReachable('b', { usin: 'init' } as never)).toThrow(
    'Did you mean "using"?',
  );
  expect(() => graph.never(() => false, { untill: 'GO' } as never)).toThrow(
    'Did you mean "until"?',
  );
});
