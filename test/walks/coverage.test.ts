import { expect, test } from 'vitest';
import { createMachine } from 'xstate';
import { root } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { loadCharts } from './support/charts.ts';
import { reportCoverage } from './support/coverage.ts';
import { given } from './support/scenario.ts';

const door = createMachine({
  id: 'door',
  initial: 'shut',
  states: {
    shut: { on: { OPEN: 'open' } },
    open: { entry: 'creak' },
    gone: { on: { FIND: 'shut' } },
  },
});

test('a transition that no actor takes is a problem', async () => {
  const lines: string[] = [];
  const walk = { chart: door, samples: {}, invariants: {} };
  const problems = await reportCoverage(
    [{ name: 'door', machine: door, walk, scenarios: [] }],
    (line) => lines.push(line),
  );
  expect(lines[1]).toMatch(/^door +2 +1 +50%/);
  expect(problems).toEqual(['door.gone: FIND: its state, door.gone, was never reached']);
});

test('a chart with no walk is a problem, even beside the walk of another', async () => {
  const folder = tempFolder({
    'machines/fresh.ts': `export * from '${root}src/machines/endpoint.ts';`,
    'walks/fresh.walk.ts': 'export default { chart: { config: {} } };',
  });
  const charts = await loadCharts([], `${folder}/machines`, `${folder}/walks`);
  expect(await reportCoverage(charts, () => {})).toEqual([
    expect.stringContaining('has no walk. Write test/walks/fresh.walk.ts'),
  ]);
});

test('a scenario fails on a wrong state, effect or context', () => {
  const [right, ...wrong] = given(
    'a door',
    undefined,
    [],
    [
      ['OPEN', 'open', 'creak'],
      ['OPEN', 'pen', 'creak'],
      ['OPEN', 'open & shut', 'creak'],
      ['OPEN', 'open'],
      ['OPEN', 'open', 'creak', { locked: true }],
    ],
  );
  right!.check(door);
  for (const scenario of wrong) expect(() => scenario.check(door)).toThrow(/^Expected/);
});
