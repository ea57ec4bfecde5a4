// Breaks every chart, or those named, in one small way at a time, and lists what goes unnoticed.
import { parseArgs } from 'node:util';
import { equivalents } from '../test/mutation/equivalents.ts';
import { faultsOf } from '../test/mutation/faults.ts';
import { lastKillers } from '../test/mutation/killers.ts';
import { mutateChart } from '../test/mutation/run.ts';
import { loadCharts } from '../test/walks/support/charts.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { verbose: { type: 'boolean' } },
});

for (const chart of await loadCharts(positionals)) {
  const reasons = equivalents[chart.name] ?? {};
  const setup = { equivalents: reasons, faults: faultsOf(chart), lastKillers };
  const { mutants, killed, equivalent, survivors, stale, brokenBy } = await mutateChart(
    chart,
    setup,
  );
  const proven = [...brokenBy].filter(([, id]) => id);
  console.log(
    `${chart.name}: ${mutants} mutants, ${killed} killed, ${equivalent.length} equivalent, ` +
      `${survivors.length} survived; ${proven.length} of ${brokenBy.size} invariants seen to fail`,
  );
  for (const id of equivalent) console.log(`  equivalent: ${id} (${reasons[id]})`);
  if (values.verbose) for (const [title, id] of proven) console.log(`  "${title}" fails on: ${id}`);

  const problems = [
    ...survivors.map((id) => `SURVIVED: ${id}`),
    ...stale.map((id) => `NO LONGER EQUIVALENT: ${id}`),
    ...[...brokenBy].filter(([, id]) => !id).map(([title]) => `NEVER FAILS: ${title}`),
  ];
  for (const problem of problems) console.log(`  ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}
