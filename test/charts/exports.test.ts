import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { toJson, toMermaid, toStately, toSvg } from 'hawser/charts';
import { describe, expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { toGraph } from '../../src/charts/graph.ts';
import { root } from '../support/child.ts';
import { anyMachine, charts, hostile, paste, player, SECRET } from './machines.ts';

function expectSameChart(machine, json = toJson(machine), source = toStately(machine)) {
  expect(toGraph(createMachine(JSON.parse(json)))).toEqual(toGraph(machine));
  expect(toGraph(paste(source))).toEqual(toGraph(machine));
}

describe('JSON and Stately source', () => {
  test.each(charts)('in visualizations load back as the $name chart', ({ name, machine }) => {
    const read = (ending) => readFileSync(`${root}visualizations/${name}${ending}`, 'utf8');
    expectSameChart(machine, read('.json'), read('.stately.js'));
    const actor = createActor(paste(read('.stately.js'))).start();
    expect(actor.getSnapshot().status).toBe('active');
    actor.stop();
  });

  test('keep every kind of state and transition', () => expectSameChart(player));

  test('keep names that look like code', () => {
    expectSameChart(hostile);
    expect(toStately(hostile)).not.toContain('</script');
  });

  test('keep any tree of states', () => {
    const property = fc.property(anyMachine, (config) => expectSameChart(createMachine(config)));
    fc.assert(property, { seed: 6, numRuns: 100 });
  });

  test('keep the depth and default of a history state', () => {
    const { last } = JSON.parse(toJson(player)).states.on.states.deck.states;
    expect(last).toEqual({ type: 'history', history: 'deep', target: 'playing' });
  });

  test('give a machine that can be stepped through, with its fixed delays', () => {
    const machine = paste(toStately(player));
    const actor = createActor(machine).start();
    actor.send({ type: 'resume' });
    expect(actor.getSnapshot().value).toEqual({ on: { deck: 'playing', light: 'dark' } });
    expect(machine.implementations.delays).toEqual({ patience: 250 });
  });
});

describe('Mermaid', () => {
  test('joins siblings, and names the real ends of an arrow that crosses a border', () => {
    const door = createMachine({
      id: 'door',
      initial: 'shut',
      on: { remove: '.gone' },
      states: {
        shut: {
          initial: 'unlocked',
          states: { unlocked: { on: { push: { guard: 'isFree', target: '#door.open' } } } },
        },
        open: { entry: 'chime', on: { pull: 'shut' }, after: { 500: 'shut' } },
        gone: { type: 'final' },
      },
    });
    expect(toMermaid(door)).toBe(`stateDiagram-v2
  state "door" as s0 {
    state "remove (to gone)" as s0_note
    state "shut" as s1 {
      state "unlocked" as s2
      [*] --> s2
    }
    state "open" as s3
    s3 : entry / chime
    state "gone" as s4
    [*] --> s1
    s1 --> s3 : push #91;isFree#93; (from shut.unlocked)
    s3 --> s1 : pull<br>after 500
    s4 --> [*]
  }
  classDef inset fill:none,stroke:none
  class s0_note inset
`);
  });

  test.each([...charts, { name: 'player', machine: player }])(
    'shows every trigger of $name',
    ({ machine }) => {
      const text = toMermaid(machine).replaceAll(/#(\d+);/g, (_, code) =>
        String.fromCodePoint(code),
      );
      for (const { trigger } of toGraph(machine).transitions) expect(text).toContain(trigger);
    },
  );

  test('keeps names as text', () => {
    const text = toMermaid(hostile).replaceAll(/#\d+;|<br>/g, '');
    expect(text).toContain('img src');
    expect(text).not.toMatch(/[<`%$;#&']|direction LR/);
    expect(text.split('\n')).toHaveLength(11);
  });
});

describe.each([toJson, toStately, toMermaid, toSvg].map((write) => [write.name, write]))(
  '%s',
  (name, write) => {
    test('leaves out context, input, params and meta', async () => {
      const text = await write(player);
      expect(text).toContain('greet');
      expect(text).not.toContain(SECRET);
    });

    test('refuses what is not a machine', async () => {
      await expect(async () => write(player.config)).rejects.toThrow(
        `${name}: this is not an XState 5 machine`,
      );
    });

    test('refuses two states with one id', async () => {
      const twins = createMachine({ initial: 'a', states: { a: { id: 'x' }, b: { id: 'x' } } });
      await expect(async () => write(twins)).rejects.toThrow('two states have the id "x"');
    });
  },
);
