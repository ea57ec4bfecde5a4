import { describe, expect, test } from 'vitest';
import { explore, type Exploration } from '../../src/testing/index.ts';
import { loadCharts, walkChart } from './support/charts.ts';

for (const chart of await loadCharts()) {
  const { name, machine, walk, scenarios } = chart;
  describe(name, () => {
    test('running actors take every transition', { timeout: 300_000 }, async () => {
      expect((await walkChart(chart)).unreached).toEqual([]);
    });

    let graph: Exploration | undefined;
    for (const [title, check] of Object.entries(walk?.invariants ?? {})) {
      test(title, () => check((graph ??= explore(machine, walk!.samples))));
    }
    for (const scenario of scenarios) test(scenario.title, () => scenario.check(machine));
  });
}
