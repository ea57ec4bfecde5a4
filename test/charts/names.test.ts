import { runInNewContext } from 'node:vm';
import { toJson, toMermaid, toStately, toSvg } from 'hawser/charts';
import { describe, expect, test } from 'vitest';
import * as xstate from 'xstate';
import { toGraph } from '../../src/charts/graph.ts';
import { toFigure } from '../../src/charts/picture.ts';
import { SECRET } from './machines.ts';

const { assign, createMachine } = xstate;

const labelOf = (entry) => toGraph(createMachine({ entry })).states[0].entry[0];

/** Actions are given as text, since the test runner would rewrite their functions. */
const build = (source) => runInNewContext(source, { ...xstate });

describe('an inline action', () => {
  test.each([
    ['assign({ count: 0, name: () => "" })', 'assign(count, name)'],
    ['assign({ ...{ a: 1 }, ["b" + 1]: 2 })', 'assign(a, b1)'],
    ['assign({})', 'assign'],
    ['assign(({ event: { a } }) => ({ a, "b c": { inner: 1 }, 7: 0 }))', 'assign(a, b c, 7)'],
    ['assign(function (args) { return { ...args.context, a: 1 } })', 'assign(a)'],
    ['assign(({ context: c }) => ({ ...c, a: 1 }))', 'assign(a)'],
    ['assign(({ context }) => (context.a ? { a: 1 } : context.b ? { b: 1 } : {}))', 'assign(a, b)'],
    [
      'assign(({ context }) => { if (x) return context; if (y) return; return { a } })',
      'assign(a)',
    ],
    ['assign(() => { if (x) return { a: 1 }; return { a: 2, b: 2 } })', 'assign(a, b)'],
    ['assign(() => { const a = list.map(() => { return { inner } }); return { a } })', 'assign(a)'],
    ['assign(() => (count++, { a: 1 }))', 'assign(a)'],
    ['raise({ type: "RETRY" }, { delay: 5 })', 'raise(RETRY)'],
    ['emit(({ context }) => ({ type: "saved", id: context.id }))', 'emit(saved)'],
    ['emit(() => (x ? { type: "a" } : { type: "b" }))', 'emit'],
    ['sendTo("child", { type: "PING" })', 'sendTo(child, PING)'],
    ['sendTo(({ context }) => context.ref, { type: "PING" })', 'sendTo(…, PING)'],
    ['forwardTo("child")', 'sendTo(child, …)'],
    ['sendParent({ type: "DONE" })', 'sendParent(DONE)'],
    ['spawnChild("worker")', 'spawnChild(worker)'],
    ['stopChild("worker")', 'stopChild(worker)'],
    ['cancel("timer")', 'cancel(timer)'],
    ['log("text")', 'log'],
    ['enqueueActions(() => {})', 'enqueueActions'],
  ])('%s is labelled %s', (source, label) => {
    expect(labelOf(build(source))).toBe(label);
  });

  test.each([
    '({ event }) => event.output',
    '({ event }) => ({ a: 1, ...event.fields })',
    '({ event }) => ({ a: 1, [event.field]: 2 })',
    '({ event: context }) => ({ a: 1, ...context })',
    '(args) => ({ a: 1, ...args.event })',
    '(args) => ({ a: 1, ...args[context] })',
    '() => { if (x) return { a: 1 }; return compute() }',
    '(() => ({ a: 1 })).bind(null)',
  ])('is a plain assign if the source hides some keys: %s', (source) => {
    expect(labelOf(build(`assign(${source})`))).toBe('assign');
  });

  test.each([toJson, toStately, toMermaid, toSvg])(
    'shows its keys, runs no code and gives away no value, in $name',
    async (write) => {
      let calls = 0;
      const entry = [
        assign({ token: SECRET, user: SECRET }),
        assign(() => ({ count: calls++ })),
        xstate.raise({ type: 'GO', token: SECRET }),
        xstate.log(SECRET),
      ];
      const text = await write(createMachine({ entry }));
      for (const label of ['assign(token, user)', 'assign(count)', 'raise(GO)']) {
        expect(text).toContain(label);
      }
      expect(text).not.toContain(SECRET);
      expect(calls).toBe(0);
    },
  );

  test('with many keys is wrapped in a picture', () => {
    const keys = Array.from({ length: 20 }, (_, at) => [`field${at}`, 0]);
    const { root } = toFigure(createMachine({ entry: assign(Object.fromEntries(keys)) }));
    expect(root.notes.length).toBeGreaterThan(3);
  });
});
