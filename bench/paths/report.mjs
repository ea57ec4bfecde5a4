// What the measurement prints, and its targets.

const KINDS = [
  { kind: 'target', label: 'A changed target', percent: 99 },
  { kind: 'guard', label: 'A removed guard', percent: 95 },
  { kind: 'action', label: 'A removed action or assign', percent: 95 },
];
const COVERED_PERCENT = 80;

const isCaught = ({ verdict }) => verdict === 'caught' || verdict === 'hung';
const isCounted = ({ verdict }) => verdict !== undefined && verdict !== 'unloadable';
const sum = (machines, read) => machines.reduce((total, each) => total + read(each), 0);
const linesOf = ({ generated }) => generated?.trimEnd().split('\n').length ?? 0;
const firstLine = (text) => text.trim().split('\n')[0].slice(0, 200);

/** The source's own count stands in if the command wrote nothing, or overlooked a transition. */
const transitionsOf = ({ declared, transitions }) => Math.max(declared, transitions);

function tally(machines, kind) {
  const all = machines.flatMap(({ mutants }) => mutants);
  const counted = all.filter((mutant) => mutant.kind === kind && isCounted(mutant));
  return [counted.filter(isCaught).length, counted.length];
}

function formatTable(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const pad = (cell, column) => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column]);
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

function formatMachines(machines, kinds) {
  const toRow = (label, some) => [
    label,
    `${sum(some, ({ covered }) => covered)}/${sum(some, transitionsOf)}`,
    String(sum(some, ({ tests }) => tests)),
    String(sum(some, linesOf)),
    sum(some, ({ seconds }) => seconds).toFixed(1),
    ...kinds.map(({ kind }) => tally(some, kind).join('/')),
  ];
  return formatTable([
    ['Machine', 'Covered', 'Tests', 'Lines', 'Seconds', ...kinds.map(({ kind }) => `${kind}s`)],
    ...machines.map((machine) => toRow(machine.name, [machine])),
    toRow('All', machines),
  ]);
}

const formatList = (title, lines) => (lines.length > 0 ? [[title, ...lines].join('\n  ')] : []);

/** Returns the report, and whether everything ran and every target was met. */
export function report(machines, otherProblems, hasMutants) {
  const kinds = hasMutants ? KINDS : [];
  const working = machines.filter(({ works }) => works);
  const complete = working.filter(
    (each) => each.exit === 0 && each.covered === transitionsOf(each),
  );
  const measures = [
    ...kinds.map((each) => ({ ...each, all: tally(machines, each.kind) })),
    {
      label: 'Machines fully covered with no samples file or flag',
      percent: COVERED_PERCENT,
      all: [complete.length, machines.length],
    },
  ];
  const isMet = ({ all: [count, total], percent }) => count * 100 >= total * percent;
  const share = ([count, total]) =>
    `${count} of ${total}${total > 0 ? ` (${((100 * count) / total).toFixed(1)}%)` : ''}`;

  const problems = [
    ...machines.flatMap(({ file, exit, output, failures }) => [
      ...(exit === 0 ? [] : [`${file}: hawser paths ended with ${exit}: ${firstLine(output)}`]),
      ...failures.slice(0, 3).map((failure) => `${file}: ${firstLine(failure)}`),
    ]),
    ...otherProblems,
  ];
  const describe = (some, test) =>
    some.flatMap(({ file, mutants }) =>
      mutants.filter(test).map(({ line, kind, change }) => `${file}:${line} ${kind}: ${change}`),
    );
  const withVerdict = (wanted) => describe(working, ({ verdict }) => verdict === wanted);
  const flaky = withVerdict('flaky');

  const sections = [
    formatMachines(machines, kinds),
    ...formatList('Survived:', withVerdict('survived')),
    ...formatList('Not caught, because the same test then failed on the original:', flaky),
    ...formatList('Caught by an endless loop:', withVerdict('hung')),
    ...formatList('Not counted, because they do not load:', withVerdict('unloadable')),
    ...formatList('Problems:', problems),
    formatTable([
      ['Measure', 'All machines', 'Target', '', 'Fully covered machines'],
      ...measures.map((measure) => [
        measure.label,
        share(measure.all),
        `${measure.percent}%`,
        isMet(measure) ? 'met' : 'missed',
        measure.kind ? share(tally(complete, measure.kind)) : '',
      ]),
    ]),
  ];
  const isGood = problems.length === 0 && flaky.length === 0 && measures.every(isMet);
  return { text: sections.join('\n\n'), isGood };
}
