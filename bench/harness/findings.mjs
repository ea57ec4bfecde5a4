import { appendFileSync } from 'node:fs';
import { formatTarget } from './report.mjs';
import { verdictOn } from './targets.mjs';

/**
 * How a script states a result: it is printed, kept for `--json`, and fails the script if missed.
 * `bound` has `atLeast`, `atMost` or `under`, and `isRatio` for a figure with no unit.
 */
export function report(label, value, bound = {}) {
  const finding = { label, value, ...bound, verdict: verdictOn(value, bound) };
  const { measured, target, verdict } = formatTarget(finding);
  console.log(`${label}: ${measured}${verdict && ` (${target}: ${verdict})`}`);
  const file = process.env.HAWSER_BENCH_FINDINGS;
  if (file) appendFileSync(file, `${JSON.stringify(finding)}\n`);
  if (finding.verdict === 'missed') process.exitCode = 1;
}
