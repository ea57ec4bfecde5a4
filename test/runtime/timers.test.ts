/** The timer table that takes the place of XState's scheduler. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  cancel,
  createActor,
  createMachine,
  raise,
  sendTo,
  SimulatedClock,
  spawnChild,
  stopChild,
} from 'xstate';
import { keepTimersByActor } from '../../src/actors/timers.ts';

function start(hasTable = true) {
  const heard: string[] = [];
  const armed = new Set<unknown>();
  const cleared: unknown[] = [];
  const time = new SimulatedClock();
  const clock = {
    setTimeout(fire: () => void, ms: number) {
      const id = time.setTimeout(() => (armed.delete(id), fire()), ms);
      armed.add(id);
      return id;
    },
    clearTimeout(id: number) {
      cleared.push(id);
      armed.delete(id);
      time.clearTimeout(id);
    },
  };
  const child = createMachine({
    on: {
      named: { actions: [cancel('t'), raise({ type: 'rang' }, { id: 't', delay: 10 })] },
      unnamed: { actions: raise({ type: 'rang' }, { delay: 15 }) },
      toParent: {
        actions: sendTo(({ system }) => system.get('root'), { type: 'rang' }, { delay: 5 }),
      },
      cancel: { actions: cancel('t') },
      end: '.done',
      rang: { actions: ({ self }) => heard.push(self.id) },
    },
    initial: 'live',
    states: { live: {}, done: { type: 'final' } },
  });
  const root = createActor(
    createMachine({
      entry: [spawnChild(child, { id: 'a' }), spawnChild(child, { id: 'b' })],
      on: { rang: { actions: () => heard.push('root') }, stopA: { actions: stopChild('a') } },
    }),
    { clock, systemId: 'root' },
  );
  if (hasTable) keepTimersByActor(root);
  root.start();
  function send(id: string, type: string) {
    const actor = root.getSnapshot().children[id];
    if (actor?.getSnapshot().status === 'active') actor.send({ type });
  }
  return { root, heard, armed, cleared, send, pass: (ms: number) => time.increment(ms) };
}

test("a timer fires once, at its time, and is not in XState's own table", () => {
  const { root, heard, send, pass } = start();
  send('a', 'named');
  expect(root.system.getSnapshot()._scheduledEvents).toEqual({});
  pass(9);
  expect(heard).toEqual([]);
  pass(1);
  pass(100);
  expect(heard).toEqual(['a']);
});

test("a name cancels only its own actor's timer, and can be used again", () => {
  const { heard, send, pass } = start();
  send('a', 'named');
  send('b', 'named');
  send('a', 'cancel');
  send('a', 'cancel');
  pass(10);
  send('a', 'named');
  pass(10);
  expect(heard).toEqual(['b', 'a']);
});

test('timers without a name do not replace each other, and reach their target', () => {
  const { heard, send, pass } = start();
  for (const type of ['unnamed', 'unnamed', 'toParent']) send('a', type);
  pass(15);
  expect(heard).toEqual(['root', 'a', 'a']);
});

test('a timer that has fired is forgotten', () => {
  const { root, cleared, send, pass } = start();
  send('a', 'unnamed');
  pass(15);
  root.stop();
  expect(cleared).toEqual([]);
});

test("an actor that ends clears its own timers, and the root clears everyone's", () => {
  const { root, armed, send } = start();
  for (const id of ['a', 'b']) for (const type of ['named', 'toParent']) send(id, type);
  send('a', 'end');
  expect(armed.size).toBe(2);
  root.stop();
  expect(armed.size).toBe(0);
});

test("it does what XState's scheduler does, whatever is sent", () => {
  const types = ['named', 'named', 'unnamed', 'toParent', 'cancel', 'pass', 'pass', 'pass'];
  const move = fc.tuple(
    fc.constantFrom('a', 'b'),
    fc.oneof({ arbitrary: fc.constantFrom(...types), weight: 30 }, fc.constantFrom('end', 'stopA')),
  );
  function play(hasTable: boolean, moves: [string, string][]) {
    const { root, heard, armed, send, pass } = start(hasTable);
    for (const [id, type] of moves) {
      if (type === 'pass') pass(4);
      else if (type === 'stopA') root.send({ type });
      else send(id, type);
      heard.push(`${armed.size} armed`);
    }
    return heard;
  }
  fc.assert(
    fc.property(fc.array(move, { minLength: 40, maxLength: 80 }), (moves) => {
      expect(play(true, moves)).toEqual(play(false, moves));
    }),
    { seed: 1, numRuns: 100 },
  );
});
