// Results as text. The tables are Markdown, padded so that they also read well in a terminal.

const FIGURES = {
  rate: 'events a second',
  frameRate: 'frames a second',
  loopDelayP99: 'ms of delay at p99',
  p50: 'ms at p50',
  p99: 'ms at p99',
  worst: 'ms at worst',
  timeEach: 'µs each',
  memoryEach: 'KB each',
  reordered: 'out of order',
  cuts: 'cuts',
  heap: 'MB of heap',
  resident: 'MB resident',
  handles: 'handles',
  file: 'MB of file',
  setRate: 'set a second',
  setHeap: 'MB of heap once set',
  startMs: 'ms to start',
  idleCpu: 'ms of CPU a second',
  idleServer: 'ms of queries a second',
  lateness: 'ms late at worst',
  seconds: 'seconds',
  turnRate: 'turns a second',
  enqueueSeconds: 'seconds to enqueue',
  enqueueWorst: 'ms at worst meanwhile',
  worstPaces: 'paces at worst',
  sendRate: 'low sends a second',
  lowShare: 'of sends under load',
  total: 'final value',
  runsEach: 'runs each',
  firstStep: 'ms for the first',
  lastStep: 'ms for the last',
};

/** What the queues' figures depend on. The outage contest names its own peers. */
const PROGRAMS = [
  'bullmq',
  'ioredis',
  'redis-server',
  'plainjob',
  'better-sqlite3',
  'pg-boss',
  'postgresql',
];

export const unitOf = (figure) => FIGURES[figure];

/** Three significant digits: runs differ by more than that. */
export function formatNumber(value) {
  return value.toLocaleString('en', { maximumSignificantDigits: 3 });
}

export function formatFigure(figure, value) {
  return `${formatNumber(value)} ${unitOf(figure)}`;
}

function withSpread(value, { min, max }, suffix = '') {
  const spread = min === max ? '' : ` (${formatNumber(min)} to ${formatNumber(max)})`;
  return formatNumber(value) + suffix + spread;
}

export function table(rows) {
  const widths = rows[0].map((_, column) => Math.max(3, ...rows.map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  return rows
    .toSpliced(
      1,
      0,
      widths.map((width) => '-'.repeat(width)),
    )
    .map(line)
    .join('\n');
}

function contestantTable(ran, figureNames) {
  const columns = [...figureNames, 'reordered'].filter(
    (figure) => unitOf(figure) && ran.some(({ figures }) => figures[figure]),
  );
  const cell = (figure) => (figure ? withSpread(figure.median, figure) : '');
  return table([
    ['Contestant', ...columns.map(unitOf)],
    ...ran.map(({ label, figures }) => [label, ...columns.map((name) => cell(figures[name]))]),
  ]);
}

export function formatTarget(target) {
  const { value, over, isRatio, atLeast, atMost, under, verdict = '' } = target;
  const suffix = over || isRatio ? '×' : '';
  const [bound = 'none'] = Object.entries({ 'at least': atLeast, 'at most': atMost, under })
    .filter(([, limit]) => limit !== undefined)
    .map(([words, limit]) => `${words} ${limit.toLocaleString('en')}${suffix}`);
  return {
    measured: value === undefined ? '' : withSpread(value, target, suffix),
    target: bound,
    verdict: verdict === 'missed' ? '**missed**' : verdict,
  };
}

export const targetRow = (target) => [target.label, ...Object.values(formatTarget(target))];

export const TARGET_COLUMNS = ['Measure', 'Result', 'Target', 'Verdict'];

/** The figures of those who ran, and why any other did not. */
export function formatContestants({ figures, contestants }) {
  const ran = contestants.filter((contestant) => contestant.figures);
  const absent = contestants
    .filter((contestant) => !contestant.figures)
    .map(({ label, skipped, failed }) =>
      skipped ? `Skipped ${label}: ${skipped}` : `**Failed** ${label}: ${failed}`,
    );
  return [...(ran.length > 0 ? [contestantTable(ran, figures)] : []), ...absent].join('\n\n');
}

export function formatScenario(scenario) {
  const targets = table([TARGET_COLUMNS, ...scenario.targets.map(targetRow)]);
  return [`### ${scenario.title}`, formatContestants(scenario), targets].join('\n\n');
}

export function formatHardware({ node, system, cores, cpu }) {
  return `Node ${node} on ${system}, with ${cores} cores (${cpu})`;
}

export function formatVersions({ versions }) {
  const found = PROGRAMS.filter((name) => versions[name]);
  return `Versions: ${found.map((name) => `${name} ${versions[name]}`).join(', ')}.`;
}

export function formatMachine({ machine, size }) {
  return [
    `${formatHardware(machine)} and a load of ${machine.load.toFixed(1)} at the start.`,
    `A 4 KB write and sync takes ${machine.syncMs.toFixed(2)} ms.`,
    'Each figure is the median of its rounds, with the lowest and highest in brackets.',
    ...(size === 1
      ? []
      : [`The work is ${size} times its full size, so verdicts are only a guide.`]),
    formatVersions(machine),
  ].join('\n');
}

export function formatTotals(scenarios) {
  const verdicts = scenarios.flatMap(({ targets }) => targets.map(({ verdict }) => verdict));
  const count = (verdict) => verdicts.filter((each) => each === verdict).length;
  const failures = scenarios.flatMap(({ contestants }) =>
    contestants.filter((each) => each.failed),
  );
  const failed = failures.length > 0 ? ` Contestants that failed: ${failures.length}.` : '';
  return `Targets: ${count('met')} met, ${count('missed')} missed, ${count('skipped')} skipped.${failed}`;
}
