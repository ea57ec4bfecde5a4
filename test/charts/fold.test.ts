import fc from 'fast-check';
import { toJson, toMermaid, toStately, toSvg } from 'hawser/charts';
import { describe, expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { textOf } from '../../src/charts/captions.ts';
import { descendants } from '../../src/charts/flow.ts';
import { toGraph } from '../../src/charts/graph.ts';
import { toFigure } from '../../src/charts/picture.ts';
import { anyMachine, hostile, paste, player } from './machines.ts';

const oven = createMachine({
  id: 'oven',
  initial: 'off',
  states: {
    off: {
      description: 'Cold and dark',
      entry: 'dim',
      on: { bake: 'on.heating.slowly', grill: { guard: 'isShut', target: 'on.ready' } },
    },
    on: {
      entry: 'light',
      on: {
        restart: '.heating',
        renew: { target: 'on', reenter: true },
        ping: { actions: 'beep' },
      },
      initial: 'heating',
      states: {
        heating: {
          on: { cancel: '#oven.off', hot: 'ready', tick: { actions: 'count' } },
          initial: 'slowly',
          states: { slowly: { always: { guard: 'isCut', target: '#oven.broken' } } },
        },
        ready: {
          on: { cancel: '#oven.off' },
          after: {
            500: [
              { guard: 'isBurnt', target: '#oven.broken', actions: 'alarm' },
              { target: '#oven.off' },
            ],
          },
        },
      },
    },
    broken: {},
  },
});

/** A picture's boxes with their notes, and its arrows with their labels. */
function read(options, machine = oven) {
  const { root, arrows } = toFigure(machine, options);
  const lines = (list) => list.map(textOf).join('|').replaceAll(/\| +/g, ' ');
  const boxes = descendants(root).filter(({ kind }) => kind !== 'start');
  return {
    boxes: Object.fromEntries(boxes.map(({ title, notes }) => [title, lines(notes)])),
    folded: boxes.filter(({ isFolded }) => isFolded).map(({ title }) => title),
    arrows: arrows.map(({ from, to, label }) => `${from.title} > ${to.title}: ${lines(label)}`),
  };
}

describe('a folded state', () => {
  test('names its children, takes over their arrows once each, and drops those inside it', () => {
    expect(read({ depth: 1 })).toEqual({
      boxes: {
        off: 'entry / dim',
        on: 'entry / light|ping / beep|contains heating, ready',
        broken: '',
      },
      folded: ['on'],
      arrows: [
        ' > off: ',
        'off > on: bake|grill [isShut]',
        'on > on: renew',
        'on > off: cancel|after 500 [else]',
        'on > broken: always [isCut]|after 500 [isBurnt] / alarm',
      ],
    });
  });

  test('is one on the last level, or one that is named', () => {
    expect(read({ depth: 2 }).folded).toEqual(['heating']);
    expect(read({ depth: 2 }).arrows).toContain('off > heating: bake');
    expect(read({ fold: ['on.heating'] })).toEqual(read({ depth: 2 }));
    expect(read({ depth: 2, fold: ['on'] })).toEqual(read({ depth: 1 }));
  });

  test('lets a picture be drawn of a chart that is too large, and names only its first children', () => {
    const states = Object.fromEntries(Array.from({ length: 600 }, (_, at) => [`s${at}`, {}]));
    const large = createMachine({ initial: 'all', states: { all: { initial: 's0', states } } });
    expect(read({ depth: 1 }, large).boxes.all).toBe('contains s0, s1, s2, s3, s4, and 595 more');
  });

  test('is drawn as a stack of two cards', async () => {
    const svg = await toSvg(oven, { depth: 1 });
    const cards = (id) => new RegExp(`data-state="${id}">.*`).exec(svg)[0].match(/<rect/g).length;
    expect([cards('oven.on'), cards('oven.off')]).toEqual([2, 1]);
  });

  test('has an ellipsis in Mermaid', () => {
    const text = toMermaid(oven, { depth: 1 });
    expect(text).toContain('state "on #8230;" as s2');
    expect(text).toContain('s2 --> s1 : cancel<br>after 500 #91;else#93;\n');
    expect(text).not.toContain('slowly');
  });
});

describe('folded JSON and Stately source', () => {
  test('have events for what would fire inside a folded state', () => {
    expect(JSON.parse(toJson(oven, { depth: 1 })).states.on).toEqual({
      description: 'Contains heating, ready.',
      entry: 'light',
      on: {
        cancel: 'off',
        always: { target: 'broken', guard: 'isCut' },
        'after 500': [{ target: 'broken', guard: 'isBurnt', actions: 'alarm' }, { target: 'off' }],
        renew: { target: 'on', reenter: true },
        ping: { actions: 'beep' },
      },
    });
    const actor = createActor(paste(toStately(oven, { depth: 1 }))).start();
    const values = ['bake', 'always'].map(
      (type) => (actor.send({ type }), actor.getSnapshot().value),
    );
    expect(values).toEqual(['on', 'broken']);
  });

  test("try an inner state's transition before that of the folded state", () => {
    const on = { on: { go: 'a' }, initial: 'x', states: { x: { on: { go: '#m.b' } } } };
    const machine = createMachine({ id: 'm', initial: 'on', states: { on, a: {}, b: {} } });
    const { go } = JSON.parse(toJson(machine, { depth: 1 })).states.on.on;
    expect(go).toEqual([{ target: 'b' }, { target: 'a' }]);
  });

  test.each(['b.y', '#inner'])('point a history state at the folded state around %s', (target) => {
    const b = { initial: 'x', states: { x: {}, y: { id: 'inner' } } };
    const states = { a: {}, b, last: { type: 'history', target } };
    const { last } = JSON.parse(
      toJson(createMachine({ initial: 'a', states }), { depth: 1 }),
    ).states;
    expect(last.target).toBe('b');
  });

  test('load as one machine, with the states down to that depth, whatever the chart', () => {
    const levelOf = ({ path }) => (path === '' ? 0 : path.split('.').length);
    function check(machine, depth) {
      const folded = toGraph(createMachine(JSON.parse(toJson(machine, { depth }))));
      expect(toGraph(paste(toStately(machine, { depth })))).toEqual(folded);
      const kept = toGraph(machine).states.filter((state) => levelOf(state) <= depth);
      expect(folded.states.map(({ id }) => id)).toEqual(kept.map(({ id }) => id));
    }
    for (const depth of [1, 2]) check(player, depth);
    const depths = fc.integer({ min: 1, max: 3 });
    const property = fc.property(anyMachine, depths, (config, depth) =>
      check(createMachine(config), depth),
    );
    fc.assert(property, { seed: 6, numRuns: 50 });
  });
});

describe('a diagram', () => {
  test('in brief has descriptions, no actions, and only the guards that choose', () => {
    const { boxes, arrows } = read({ depth: 1, brief: true });
    expect(boxes).toEqual({ off: 'Cold and dark', on: 'contains heating, ready', broken: '' });
    expect(arrows).toContain('off > on: bake|grill');
    expect(arrows).toContain('on > broken: always|after 500 [isBurnt]');
    expect(toMermaid(oven, { brief: true })).toContain(': Cold and dark');
  });

  test('leaves out a hidden state with its children and arrows, and says so', () => {
    const { boxes, arrows } = read({ hide: ['on.heating'], brief: true });
    expect(Object.keys(boxes)).toEqual(['off', 'on', 'ready', 'broken']);
    expect(boxes.on).toBe('not shown: heating');
    expect(arrows.join()).not.toMatch(/bake|restart|hot|always/);
    expect(toMermaid(oven, { hide: ['on.heating'] })).not.toMatch(/bake|slowly|undefined/);
  });

  test('keeps a description and the names of folded states as text', async () => {
    const inner = { initial: hostile.id, states: { [hostile.id]: {} } };
    const machine = createMachine({ description: hostile.id, initial: 'inner', states: { inner } });
    for (const write of [toSvg, toMermaid]) {
      const text = await write(machine, { depth: 1, brief: true });
      expect(text.match(/#60;img/g)).toHaveLength(2);
      expect(text).not.toContain('<img');
    }
  });
});

describe.each([toJson, toStately, toMermaid, toSvg])('$name', (write) => {
  test('changes nothing at a depth that the chart does not pass', async () => {
    expect(await write(oven, { depth: 3 })).toBe(await write(oven));
  });

  test.each([
    ...[0, -1, 1.5, NaN, '2'].map((depth) => [
      { depth },
      'depth: must be a whole number above zero',
    ]),
    [2, 'must be an object'],
    [{ dept: 2 }, 'Did you mean "depth"?'],
    [{ fold: 'on' }, 'fold: must be a list of states'],
    [{ fold: ['on.heatin'] }, 'there is no state "on.heatin". Did you mean "on.heating"?'],
    [{ fold: ['slowly'] }, 'Use one of: on.heating.slowly.'],
  ])('refuses %j', async (options, advice) => {
    await expect(async () => write(oven, options)).rejects.toThrow(advice);
  });
});

test('an export can be passed to map, which adds an index where the options go', async () => {
  for (const write of [toJson, toMermaid, toStately, toSvg]) {
    expect(await [oven].map<unknown>(write)[0]).toBe(await write(oven));
  }
  expect(() => toJson(oven, 1 as never)).toThrow(/toJson/);
});
