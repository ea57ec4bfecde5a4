import fc from 'fast-check';
import { toSvg } from 'hawser/charts';
import { describe, expect, test } from 'vitest';
import { createMachine, fromPromise } from 'xstate';
import { drawActorTree } from '../../src/charts/actor-tree.ts';
import { toGraph } from '../../src/charts/graph.ts';
import { layOut } from '../../src/charts/layout.ts';
import { toFigure } from '../../src/charts/picture.ts';
import { headSize } from '../../src/charts/typeset.ts';
import { anyMachine, charts, hostile, player } from './machines.ts';

const grown = ({ x, y, width, height }, by) => ({
  x: x - by,
  y: y - by,
  width: width + 2 * by,
  height: height + 2 * by,
});

const between = (a, b) => ({
  x: Math.min(a.x, b.x),
  y: Math.min(a.y, b.y),
  width: Math.abs(a.x - b.x),
  height: Math.abs(a.y - b.y),
});

const meet = (a, b) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** Text that something else covers, and arrows that miss their states. */
async function flawsOf(machine, options) {
  const { frames, routes } = await layOut(toFigure(machine, options));
  const nameOf = ({ from, to }) => `${from.state} to ${to.state}`;
  const texts = [
    ...[...frames].map(([box, frame]) => ({
      name: box.state,
      area: box.children.length > 0 ? { ...frame, ...headSize(box) } : frame,
    })),
    ...routes.flatMap(({ arrow, label }) =>
      label ? { name: nameOf(arrow), area: label, arrow } : [],
    ),
  ].map((text) => ({ ...text, area: grown(text.area, -1) }));

  const flaws = texts.flatMap((text, index) =>
    texts
      .slice(0, index)
      .flatMap(({ name, area }) => (meet(area, text.area) ? `${name} covers ${text.name}` : [])),
  );
  for (const { arrow, points } of routes) {
    const segments = points.slice(1).map((point, index) => between(points[index], point));
    for (const text of texts) {
      if (text.arrow === arrow || !segments.some((segment) => meet(segment, text.area))) continue;
      flaws.push(`${nameOf(arrow)} crosses ${text.name}`);
    }
    for (const [box, point] of [
      [arrow.from, points[0]],
      [arrow.to, points.at(-1)],
    ]) {
      if (!meet(grown(frames.get(box), 2), between(point, point)))
        flaws.push(`${nameOf(arrow)} misses`);
    }
  }
  return flaws;
}

const textsOf = (svg) =>
  [...svg.matchAll(/<text.*?<\/text>/g)].map(([text]) => text.replaceAll(/<.*?>/g, ''));

describe('a picture', () => {
  test.each([...charts, { name: 'player', machine: player }])(
    'of $name has all its text in the clear',
    async ({ machine }) => {
      expect(await flawsOf(machine)).toEqual([]);
    },
  );

  test('of any tree of states has all its text in the clear', async () => {
    const property = fc.asyncProperty(anyMachine, async (config) => {
      expect(await flawsOf(createMachine(config))).toEqual([]);
    });
    await fc.assert(property, { seed: 6, numRuns: 20 });
  });

  test('that is folded has all its text in the clear', async () => {
    const options = fc.record({ depth: fc.integer({ min: 1, max: 2 }), brief: fc.boolean() });
    const property = fc.asyncProperty(anyMachine, options, async (config, chosen) => {
      expect(await flawsOf(createMachine(config), chosen)).toEqual([]);
    });
    await fc.assert(property, { seed: 6, numRuns: 10 });
  });

  const ring = (size) => {
    const state = (_, at) => [`s${at}`, { on: { next: `s${(at + 1) % size}` } }];
    return createMachine({
      initial: 's0',
      states: Object.fromEntries(Array.from({ length: size }, state)),
    });
  };

  test('of a hundred siblings has all its text in the clear', async () => {
    expect(await flawsOf(ring(100))).toEqual([]);
  });

  test('is refused for a chart too large to lay out', async () => {
    await expect(toSvg(ring(500))).rejects.toThrow('holds 500 states and 1000 arrows at most');
  });

  test('marks each state once with its id', async () => {
    const ids = [...(await toSvg(player)).matchAll(/data-state="(.*?)"/g)].map(([, id]) => id);
    expect(ids).toEqual(toGraph(player).states.map(({ id }) => id));
  });

  test('merges arrows with the same ends, and lists inside a state what does not leave it', () => {
    const { arrows } = toFigure(player);
    const read = (lines) => lines.map((line) => line.map(({ text }) => text).join(''));
    const ending = arrows.filter(({ to }) => to.title === 'ended');
    expect(ending.map(({ from }) => from.title)).toEqual(['loading', 'playing']);
    expect(read(ending[1].label).slice(0, 2)).toEqual(['stop', 'eject']);
    expect(read(ending[0].from.notes)).toContain('after patience [else]');
  });

  test('keeps names as text', async () => {
    const svg = await toSvg(hostile);
    const tags = new Set([...svg.matchAll(/<\/?([^\s>]*)/g)].map(([, name]) => name));
    expect([...tags].sort().join(' ')).toBe('circle g path rect style svg text title tspan');
    expect(svg).not.toMatch(/onerror="|&(?!#\d+;)/);
    expect(svg).not.toContain('\0');
    expect(svg).toContain('&#60;img src=x');
  });

  test('of the actors shows each machine under those that run it', async () => {
    const leaf = createMachine({ id: 'leaf' });
    const twig = createMachine({ id: 'twig' }, { actors: { leaf } });
    const trunk = createMachine(
      { id: 'trunk', invoke: { src: 'twig' } },
      { actors: { twig: fromPromise(async () => {}) } },
    );
    const texts = textsOf(await drawActorTree([leaf, trunk, twig]));
    expect(texts.filter((text) => /^[a-z]+$/.test(text))).toEqual([
      'actors',
      'trunk',
      'twig',
      'leaf',
      'spawns',
      'invokes',
    ]);
  });
});
