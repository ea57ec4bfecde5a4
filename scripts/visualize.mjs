// Draws every chart in src/machines, from the built package.
// Usage: node scripts/visualize.mjs [--check] [folder, default visualizations]
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { drawActorTree } from '../dist/charts/actor-tree.js';
import { isMachine } from '../dist/charts/graph.js';
import { toJson, toMermaid, toStately, toSvg } from '../dist/charts/index.js';

const root = new URL('..', import.meta.url);
const { values, positionals } = parseArgs({
  options: { check: { type: 'boolean' } },
  allowPositionals: true,
});
const folder = positionals[0] ?? fileURLToPath(new URL('visualizations', root));

const read = (path) => readFileSync(path, 'utf8').replaceAll('\r\n', '\n');

function fail(message) {
  console.error(message);
  process.exit(1);
}

/** The first paragraph of a file's opening comment, and the list after `Invariants:`. */
function describe(file) {
  const comment = /^\/\*\*([^]*?)\*\//.exec(read(new URL(file, root)))?.[1] ?? '';
  const text = comment.replaceAll(/^ \* ?/gm, '').trim();
  const list = /^Invariants:\n+(- [^]*?)(?:\n\n|$(?!\n))/m.exec(text)?.[1];
  if (!list) fail(`${file} must open with a /** comment */ that has an "Invariants:" list.`);
  return { summary: text.split(/\n\n|\nInvariants:/)[0], invariants: list };
}

const charts = [];
for (const entry of readdirSync(new URL('src/machines', root)).sort()) {
  if (!entry.endsWith('.ts')) continue;
  const name = entry.slice(0, -'.ts'.length);
  const file = `src/machines/${entry}`;
  const exported = await import(new URL(`dist/machines/${name}.js`, root));
  const machines = Object.values(exported).filter(isMachine);
  if (new Set(machines.map(({ config }) => config)).size > 1) {
    fail(`${file} exports several charts. Give each a file of its own.`);
  }
  if (machines.length > 0) charts.push({ name, file, machine: machines[0], ...describe(file) });
}

const section = ({ name, file, summary, invariants }) => `## ${name}

${summary}

${invariants}

[Source](../${file}) · [For Stately](${name}.stately.js) · [JSON](${name}.json) · [Mermaid](${name}.mmd)

![The ${name} chart](${name}.svg)
`;

const index = `# Hawser's charts

Each picture is drawn from the chart that runs, and stands under the invariants that the chart keeps.
\`npm run visualize\` writes this folder. [Charts](../docs/charts.md) explains the notation and how to
open a chart in Stately.

${charts.map(({ name }) => `[${name}](#${name})`).join(' · ')}

## The actor tree

![Which actor runs which](actors.svg)

${charts.map(section).join('\n')}`;

const files = new Map([
  ['README.md', index],
  ['actors.svg', await drawActorTree(charts.map(({ machine }) => machine))],
]);
for (const { name, machine } of charts) {
  files.set(`${name}.stately.js`, toStately(machine));
  files.set(`${name}.json`, toJson(machine));
  files.set(`${name}.mmd`, toMermaid(machine));
  files.set(`${name}.svg`, await toSvg(machine));
}

// The README's picture. docs/charts.md gives the same options as a command.
const endpoint = charts.find(({ name }) => name === 'endpoint');
if (endpoint) {
  const overview = await toSvg(endpoint.machine, {
    depth: 3,
    fold: ['started.heartbeat', 'started.handover'],
    hide: ['started.link.suspended'],
    brief: true,
  });
  files.set('endpoint.overview.svg', overview);
}

const present = existsSync(folder) ? readdirSync(folder) : [];
const orphans = present.filter(
  (name) => /\.(stately\.js|json|mmd|svg)$/.test(name) && !files.has(name),
);
const outdated = [...files.keys()].filter(
  (name) => !present.includes(name) || read(join(folder, name)) !== files.get(name),
);
const stale = [...outdated, ...orphans];

if (stale.length === 0) console.log(`The pictures of ${charts.length} charts are up to date.`);
else if (values.check)
  fail(`Stale: ${stale.join(', ')}. Run npm run visualize and commit the result.`);
else {
  mkdirSync(folder, { recursive: true });
  for (const name of outdated) writeFileSync(join(folder, name), files.get(name));
  for (const name of orphans) rmSync(join(folder, name));
  console.log(`Updated ${stale.join(', ')}.`);
}
