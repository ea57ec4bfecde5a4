import { expect, test } from 'vitest';
import { createMachine } from 'xstate';
import { toGraph } from '../../src/charts/graph.ts';
import { loadCharts } from '../walks/support/charts.ts';
import { defineWalk } from '../walks/support/define.ts';
import { given } from '../walks/support/scenario.ts';
import { equivalents } from './equivalents.ts';
import { faultsOf } from './faults.ts';
import { mutantsOf } from './mutants.ts';
import { brokenInvariants, mutateChart } from './run.ts';

const charts = await loadCharts();

const machine = createMachine({
  id: 'door',
  initial: 'shut',
  states: {
    shut: { on: { OPEN: { guard: () => true, target: 'open', actions: 'creak' } } },
    open: { entry: 'light', after: { 5: 'shut' } },
  },
});
const door = (invariants = {}, scenarios = given('shut', undefined, [], [])) => ({
  name: 'door',
  machine,
  walk: defineWalk(machine, { samples: {}, invariants }),
  scenarios,
});

test('with no hand-written check, every mutant survives', async () => {
  expect((await mutateChart(door())).survivors).toEqual([
    'drop door.shut: OPEN',
    'retarget door.shut: OPEN',
    'invert door.shut: OPEN',
    'remove creak from door.shut: OPEN',
    'remove light from door.open: entry',
    'drop door.open: after 5',
    'retarget door.open: after 5',
  ]);
});

test('scenarios, invariants and last killers each kill their share', async () => {
  const { invariants } = defineWalk(machine, {
    samples: {},
    invariants: {
      shuts: (graph) => graph.alwaysReachable('shut'),
      idle: (graph) => graph.everyState(() => true),
    },
  });
  const scenarios = given('shut', undefined, [], [['OPEN', 'open', 'creak, light, arm 5 5']]);
  const result = await mutateChart(door(invariants, scenarios), { equivalents: { gone: 'why' } });
  expect(result).toMatchObject({ killed: 7, survivors: [], stale: ['gone'] });
  expect(Object.fromEntries(result.brokenBy)).toEqual({
    shuts: 'drop door.open: after 5',
    idle: undefined,
  });

  const check = async (mutant: typeof machine) =>
    expect(toGraph(mutant).transitions).toHaveLength(2);
  expect((await mutateChart(door(), { lastKillers: [{ name: 'count', check }] })).killed).toBe(2);
});

test('a check that fails on the unchanged chart stops the run', async () => {
  const scenarios = given('shut', undefined, [], [['OPEN', 'shut']]);
  await expect(mutateChart(door({}, scenarios))).rejects.toThrow(/Expected state/);
});

test('every mutant of our charts differs from its chart, and every equivalent is still made', async () => {
  for (const chart of charts) {
    const mutants = mutantsOf(chart.machine);
    const original = JSON.stringify(toGraph(chart.machine));
    const unchanged = [...mutants, ...faultsOf(chart)].filter(
      (mutant) => JSON.stringify(toGraph(mutant.create())) === original,
    );
    expect(unchanged.map(({ id }) => id)).toEqual([]);
    const recorded = Object.keys(equivalents[chart.name] ?? {});
    expect(mutants.map(({ id }) => id)).toEqual(expect.arrayContaining(recorded));
  }
});

for (const chart of charts) {
  for (const fault of faultsOf(chart)) {
    test(`${chart.name}: an invariant fails when ${fault.id}`, () => {
      const titles = Object.keys(chart.walk!.invariants);
      expect([...brokenInvariants(chart.walk!, fault.create(), titles, 10_000)]).not.toEqual([]);
    });
  }
}
