import { toGraph } from '../../../src/charts/graph.ts';
import { messageOf } from '../../../src/core/errors.ts';
import { walkChart, type Chart } from './charts.ts';

/** Prints declared against seen for each chart, and returns what keeps any from 100%. */
export async function reportCoverage(charts: Chart[], print: (line: string) => void) {
  const row = (name: string, ...cells: (string | number)[]) =>
    print(name.padEnd(12) + cells.map((cell) => String(cell).padStart(10)).join(''));
  const share = (seen: number, declared: number) => `${Math.floor((100 * seen) / declared)}%`;
  const problems: string[] = [];
  const total = { declared: 0, seen: 0 };

  row('chart', 'declared', 'seen', 'coverage', 'states', 'runs');
  for (const chart of charts) {
    const declared = toGraph(chart.machine).transitions.length;
    const report = await walkChart(chart).catch((error) => void problems.push(messageOf(error)));
    const { seen = 0, states = 0, runs = 0, unreached = [] } = report ?? {};
    problems.push(...unreached.map(({ transition, reason }) => `${transition}: ${reason}`));
    row(chart.name, declared, seen, share(seen, declared), states, runs);
    total.declared += declared;
    total.seen += seen;
  }
  row('all', total.declared, total.seen, share(total.seen, total.declared));
  return problems;
}
