// From figures to the Markdown of docs/outages.md.
import { readFile, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { contestants } from './contestants.mjs';

const PAGE = fileURLToPath(new URL('../../docs/outages.md', import.meta.url));

const number = (value) => value.toLocaleString('en', { maximumFractionDigits: 1 });
const seconds = (ms) => (ms === Infinity ? 'never' : `${(ms / 1000).toFixed(1)} s`);
const milliseconds = (ms) => (ms === Infinity ? 'never' : `${number(ms)} ms`);
/** Not interpolated, since a client may never recover. */
const middle = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

const RECOVERY = {
  'Recovery, median': ({ recoveryMs }) => seconds(middle(recoveryMs)),
  Worst: ({ recoveryMs }) => seconds(Math.max(...recoveryMs)),
  Dials: ({ dials }) => number(dials),
  Lost: ({ lost, repeated }) => number(lost) + (repeated ? `, ${number(repeated)} repeated` : ''),
};

const COLUMNS = {
  herd: { ...RECOVERY, 'Most dials in 100 ms': ({ peakDials }) => number(peakDials) },
  stop: {
    'Socket closed': ({ closeMs }) => milliseconds(closeMs),
    'Process ended': ({ exitMs }) => milliseconds(exitMs),
    'Later dials': ({ dials }) => number(dials),
    'Later messages': ({ lateLinks }) => (lateLinks > 0 ? 'some' : 'none'),
  },
};

export function tableOf(outage, results) {
  const columns = COLUMNS[outage] ?? RECOVERY;
  const head = ['Client', 'Settings', ...Object.keys(columns)];
  const rows = results.map(({ name, isTuned, figures }) => [
    contestants[name].label,
    isTuned ? 'best' : 'defaults',
    ...Object.values(columns).map((show) => (figures.hasCrashed ? 'crashed' : show(figures))),
  ]);
  const rule = head.map((_, column) => (column < 2 ? '---' : '--:'));
  return [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function describeRun({ node, system, cores, cpu, load, versions }) {
  const peers = Object.keys(contestants).filter((name) => name in versions);
  return (
    `Measured on Node ${node}, ${system}, ${cores} cores (${cpu}), at a load of ${load.toFixed(1)} ` +
    `before the run, with ${peers.map((name) => `${name} ${versions[name]}`).join(', ')}.`
  );
}

export async function tidy(markdown) {
  return format(markdown, { ...(await resolveConfig(PAGE)), parser: 'markdown' });
}

/** Replaces what stands between `<!-- name -->` and `<!-- /name -->`, for each of `parts`. */
export async function writePage(parts) {
  let page = await readFile(PAGE, 'utf8');
  for (const [name, text] of Object.entries(parts)) {
    const place = new RegExp(`(?<=<!-- ${name} -->).*(?=<!-- /${name} -->)`, 's');
    if (!place.test(page))
      throw new Error(`${PAGE} has no <!-- ${name} --> and <!-- /${name} -->.`);
    page = page.replace(place, () => `\n\n${text}\n\n`);
  }
  await writeFile(PAGE, await tidy(page));
}
