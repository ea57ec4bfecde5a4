import { expect, test } from 'vitest';
import { and, createMachine, not } from 'xstate';
import { isMachine, toGraph } from '../../src/charts/graph.ts';

const machine = createMachine({
  id: 'm',
  initial: 'a',
  on: { always: '.a' },
  always: { guard: 'never', target: '.b' },
  states: {
    a: {
      entry: ['greet', () => {}],
      after: { slow: 'b' },
      invoke: [
        { src: 'load', onDone: 'b' },
        { id: 'named', src: 'load2', onError: 'b' },
      ],
      on: { GO: [{ guard: and(['x', not('y')]), target: 'b.end' }, { actions: { type: 'note' } }] },
    },
    b: { initial: 'end', states: { end: { type: 'final' } }, onDone: 'a' },
  },
});

test('every kind of transition gets a readable, unique id', () => {
  expect(
    toGraph(machine).transitions.map((t) => [t.id, t.kind, t.targets, t.guard, t.actions]),
  ).toEqual([
    ['m: "always"', 'event', ['m.a'], undefined, []],
    ['m: always', 'always', ['m.b'], 'never', []],
    ['m.a: GO #1', 'event', ['m.b.end'], 'and(x, not(y))', []],
    ['m.a: GO #2', 'event', [], undefined, ['note']],
    ['m.a: done load', 'done', ['m.b'], undefined, []],
    ['m.a: error named', 'error', ['m.b'], undefined, []],
    ['m.a: after slow', 'after', ['m.b'], undefined, []],
    ['m.b: done', 'final', ['m.a'], undefined, []],
  ]);
});

test('states keep their nesting, and only the actions that were written', () => {
  expect(toGraph(machine).states).toMatchObject([
    { id: 'm', path: '', initial: 'm.a', children: ['m.a', 'm.b'] },
    { id: 'm.a', parent: 'm', entry: ['greet', '(inline)'], exit: [] },
    { id: 'm.b', type: 'compound' },
    { id: 'm.b.end', path: 'b.end', type: 'final' },
  ]);
});

test('only a machine is taken for one', () => {
  expect([machine, machine.config, machine.root, null].map(isMachine)).toEqual([
    true,
    false,
    false,
    false,
  ]);
});
