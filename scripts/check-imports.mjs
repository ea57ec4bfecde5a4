// Holds the layers of src/ apart, and refuses import cycles.
// Usage: node scripts/check-imports.mjs [source folder]
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { parseSync } from 'oxc-parser';

/** The folders that each folder may import, besides itself. */
const LAYERS = {
  core: [],
  machines: ['core'],
  messages: ['core'],
  actors: ['core', 'machines', 'messages'],
  transports: ['core'],
  stores: ['core'],
  'adapter-kit': ['core', 'messages', 'transports'],
  adapters: ['core', 'messages', 'transports', 'adapter-kit'],
  charts: ['core'],
  inspector: ['core', 'charts'],
};
LAYERS.testing = Object.keys(LAYERS);

/** The same within `actors`. The files at its top are open to all, and import none of its folders. */
const ACTOR_LAYERS = {
  endpoint: [],
  content: [],
  queue: [],
  ingress: ['queue'],
  sender: ['queue'],
  turns: ['content', 'ingress', 'sender'],
  channels: ['queue', 'ingress', 'sender'],
};
ACTOR_LAYERS.runtime = Object.keys(ACTOR_LAYERS);
ACTOR_LAYERS.router = ['turns'];

const actorFolder = (file) => /^actors\/([^/]+)\//.exec(file)?.[1];

function mayImport(file, target) {
  const [[from], [to]] = [file.split('/'), target.split('/')];
  if (from !== 'actors' || to !== 'actors') return [from, ...LAYERS[from]].includes(to);
  const own = actorFolder(file);
  return [undefined, own, ...(ACTOR_LAYERS[own] ?? [])].includes(actorFolder(target));
}

/** The packages that a folder must not import. */
const BANNED = {
  machines: /^(ws|eventsource|(node:)?(fs|net|tls|https?|child_process|worker_threads))(\/|$)/,
  'adapter-kit': /^xstate(\/|$)/,
  adapters: /^xstate(\/|$)/,
  testing: /^vitest(\/|$)/,
};

/** What `import 'hawser'` must not load, however indirectly. */
const HEAVY =
  /^(stores|inspector)\/|^(pg|node:sqlite|@photostructure\/sqlite|@statelyai\/inspect|elkjs|@babel\/parser)(\/|$)/;

/** What `hawser/endpoint` must not load in a browser: Node's event loop, and any package but two. */
const NOT_FOR_BROWSERS = /(event-loop|node-host)\.ts$|^(?!(xstate|rxjs|.*\.ts)$)/;

const root = process.argv[2] ?? 'src';
const problems = [];

/** A file's imports. `target` is a path under the source folder, or else a package. */
function importsOf(file) {
  const source = readFileSync(join(root, file), 'utf8');
  const { module, errors } = parseSync(file, source);
  for (const error of errors) problems.push(`${file} cannot be parsed: ${error.message}`);
  const isErased = ({ start, end }) => /^(import|export) type\b/.test(source.slice(start, end));
  return [
    ...module.staticImports.map((found) => [found.moduleRequest.value, !isErased(found)]),
    ...module.staticExports.flatMap((found) =>
      found.entries.map((entry) => [entry.moduleRequest?.value, !isErased(found)]),
    ),
    // `import('./a.ts').A` in a type is in none of the parser's lists.
    ...[...source.matchAll(/\bimport\('(\.[^']+)'\)/g)].map(([, specifier]) => [specifier, false]),
    ...module.dynamicImports.map(({ moduleRequest: { start, end } }) => [
      /^['"`](.*)['"`]$/.exec(source.slice(start, end))?.[1],
      false,
    ]),
  ]
    .filter(([specifier]) => specifier !== undefined)
    .map(([specifier, isLoaded]) => {
      const isOurs = specifier.startsWith('.');
      const target = isOurs ? posix.join(posix.dirname(file), specifier) : specifier;
      return { target, isOurs, isLoaded };
    });
}

const graph = new Map(
  readdirSync(root, { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => file.replaceAll(sep, '/'))
    .toSorted((a, b) => a.localeCompare(b, 'en'))
    .map((file) => [file, importsOf(file)]),
);

for (const [file, imports] of graph) {
  const [folder] = file.split('/');
  // The command, and the entry points at the top, may import everything.
  if (folder === 'cli' || folder === file) continue;
  if (!Object.hasOwn(LAYERS, folder)) {
    problems.push(`${file} is in no known layer. Add "${folder}" to scripts/check-imports.mjs.`);
    continue;
  }
  for (const { target, isOurs } of imports) {
    const isAllowed = isOurs
      ? mayImport(file, target)
      : !BANNED[folder]?.test(target) && !/^hawser(\/|$)/.test(target);
    if (!isAllowed) problems.push(`${file} may not import ${target}.`);
  }
}

const visited = new Set();

/** A depth-first search, through type imports and dynamic ones too. */
function findCycles(file, path) {
  if (path.includes(file)) {
    problems.push(`Import cycle: ${[...path.slice(path.indexOf(file)), file].join(' -> ')}.`);
  }
  if (visited.has(file)) return;
  visited.add(file);
  for (const { target, isOurs } of graph.get(file) ?? []) {
    if (isOurs) findCycles(target, [...path, file]);
  }
}

for (const file of graph.keys()) findCycles(file, []);

/** Reports each import that `entry` loads, however indirectly, and that `banned` matches. */
function checkLoaded(entry, name, banned) {
  // Iterating a Set visits what is added meanwhile.
  const loaded = new Set([entry]);
  for (const file of loaded) {
    for (const { target, isLoaded } of graph.get(file) ?? []) {
      if (!isLoaded) continue;
      if (banned.test(target)) problems.push(`${file} makes ${name} load ${target}.`);
      else loaded.add(target);
    }
  }
}

checkLoaded('index.ts', 'the root import', HEAVY);
checkLoaded('endpoint.browser.ts', "a browser's bundle", NOT_FOR_BROWSERS);

for (const problem of new Set(problems)) console.error(problem);
if (problems.length > 0) process.exitCode = 1;
else console.log(`The imports of ${graph.size} files keep to their layers, with no cycle.`);
