// The page's generated parts. Each stands between <!-- bench:name --> and <!-- /bench -->.
import { formatContestants, formatHardware, formatNumber } from '../harness/report.mjs';
import { formatVersions, table, TARGET_COLUMNS, targetRow, unitOf } from '../harness/report.mjs';
import { median } from '../harness/statistics.mjs';
import { scenarios as listed } from '../scenarios.mjs';
import { plotsOf } from './plots.mjs';

const REGION = /(<!-- bench:([\w-]+) -->)[\s\S]*?(<!-- \/bench -->)/g;
const LESS_IS_BETTER = ['memoryEach'];

function machines({ scenarios, scripts }) {
  const entries = [...scenarios, ...scripts];
  const describe = ({ machine }) => `${formatHardware(machine)}. ${formatVersions(machine)}`;
  const kinds = [...new Set(entries.map(describe))];
  const paragraphs = kinds.map((kind) => {
    const here = entries.filter((entry) => describe(entry) === kind);
    const names = [...new Set(here.map(({ name }) => `\`${name}\``))].join(', ');
    const syncMs = median(here.map(({ machine }) => machine.syncMs)).toFixed(2);
    const what = kinds.length > 1 ? `For ${names}:` : 'Measured with';
    return `${what} ${kind} A 4 KB write and sync takes ${syncMs} ms there.`;
  });
  return paragraphs.join('\n\n');
}

function targets({ scenarios }) {
  const rows = scenarios.flatMap(({ title, targets: all }) =>
    all.map((target, n) => [n === 0 ? title : '', ...targetRow(target)]),
  );
  const missing = Object.keys(listed).filter((name) => !scenarios.some((s) => s.name === name));
  const note = missing.length > 0 ? `\n\nNot measured: \`${missing.join('`, `')}\`.` : '';
  return rows.length > 0 && table([['Work', ...TARGET_COLUMNS], ...rows]) + note;
}

/** Every peer whose median is better than that of Hawser, at either of its settings. */
function peerWins({ scenarios }) {
  const rows = scenarios.flatMap(({ name, figures: [figure], contestants }) => {
    const ran = contestants.filter(({ figures }) => figures);
    const pairs = ran
      .filter(({ isPeer }) => isPeer)
      .flatMap((peer) => ran.filter(({ isPeer }) => !isPeer).map((ours) => [peer, ours]));
    return pairs.flatMap(([peer, ours]) => {
      const ratio = peer.figures[figure].median / ours.figures[figure].median;
      if (LESS_IS_BETTER.includes(figure) ? ratio >= 1 : ratio <= 1) return [];
      const lead = `${formatNumber(ratio)}× the ${unitOf(figure)}`;
      return [[`\`${name}\``, peer.label, ours.label, lead]];
    });
  });
  if (rows.length > 0) return table([['Scenario', 'Peer', 'Ahead of', 'With'], ...rows]);
  return scenarios.length > 0 && 'No peer was ahead in the scenarios that were measured.';
}

function scriptFindings({ scripts }) {
  const rows = scripts.flatMap(({ name, args, skipped, targets: all }) => {
    const command = `\`${[name, ...args].join(' ')}\``;
    if (skipped) return [[command, `Skipped: ${skipped}`, '', '', '']];
    return all.map((target, n) => [n === 0 ? command : '', ...targetRow(target)]);
  });
  return rows.length > 0 && table([['Script', ...TARGET_COLUMNS], ...rows]);
}

function plot(name, results) {
  const found = plotsOf(results).find((each) => each.name === name);
  return found && `![${found.description}](${found.file})`;
}

const SECTIONS = {
  machines,
  targets,
  'peer-wins': peerWins,
  scripts: scriptFindings,
  'rates-plot': (results) => plot('rates', results),
  'soak-plot': (results) => plot('soak', results),
};

function section(name, results) {
  if (Object.hasOwn(SECTIONS, name)) return SECTIONS[name](results);
  if (!Object.hasOwn(listed, name))
    throw new Error(`The page asks for an unknown part, "${name}".`);
  const scenario = results.scenarios.find((each) => each.name === name);
  return scenario && formatContestants(scenario);
}

/** A part for which there are no results stays as it is. */
export function fillPage(page, results) {
  const homeless = results.scenarios.find(({ name }) => !page.includes(`<!-- bench:${name} -->`));
  if (homeless) throw new Error(`Add <!-- bench:${homeless.name} --><!-- /bench --> to the page.`);
  return page.replace(REGION, (whole, open, name, close) => {
    const text = section(name, results);
    return text ? `${open}\n\n${text}\n\n${close}` : whole;
  });
}
