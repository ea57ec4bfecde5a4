// Walks every chart, or those named, and fails unless running actors took every transition.
import { loadCharts } from '../test/walks/support/charts.ts';
import { reportCoverage } from '../test/walks/support/coverage.ts';

const problems = await reportCoverage(await loadCharts(process.argv.slice(2)), console.log);
for (const problem of problems) console.error(`\n${problem}`);
process.exitCode = problems.length > 0 ? 1 : 0;
