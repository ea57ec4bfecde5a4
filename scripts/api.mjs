// Writes api/, the listing of everything that the package promises, from the built declarations.
// With --check it writes nothing, and fails if the listing is stale. Either way it fails for an
// export or an option without a doc comment, and for an option that refuses an explicit undefined.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { exportsOf, optionalMembersOf, referencesOf } from './declarations.mjs';

const FOLDER = 'api';
/** The types whose optional members are options. */
const SETTINGS = /(Options|Params|Config|Policy|Input|Settings)$/;

function entryPoints() {
  const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
  return Object.entries(manifest.exports).flatMap(([subpath, target]) => {
    const built = target.types?.replace(/\.d\.ts$/, '.js') ?? target;
    if (!built.endsWith('.js')) return [];
    const [parent, rest] = built.split('*');
    return (rest ? readdirSync(parent) : ['']).map((name) => ({
      specifier: manifest.name + subpath.slice(1).replace('*', name),
      exports: exportsOf(resolve(built.replace('*', name).replace(/\.js$/, '.d.ts'))),
    }));
  });
}

const byName = ([a], [b]) => a.localeCompare(b, 'en');
const print = ({ parts }, prefix = '') =>
  parts.map(({ doc, text }) => `${doc ? `${doc}\n` : ''}${prefix}${text}`).join('\n');

const entries = entryPoints();
/** Where each declaration is listed: under the first subpath that exports it, or else names it. */
const homes = new Map();
for (const { specifier, exports } of entries) {
  for (const [, declaration] of exports) {
    if (!homes.has(declaration)) homes.set(declaration, specifier);
  }
}

const problems = [];
const style = { ...(await resolveConfig('package.json')), parser: 'typescript' };

async function section(title, blocks) {
  if (blocks.length === 0) return '';
  return `\n## ${title}\n\n\`\`\`ts\n${await format(blocks.join('\n\n'), style)}\`\`\`\n`;
}

async function toPage({ specifier, exports }) {
  const own = [];
  const borrowed = [];
  for (const [name, declaration] of exports.toSorted(byName)) {
    const home = declaration.package ?? homes.get(declaration);
    if (home === specifier) own.push(declaration);
    else borrowed.push(`export { ${declaration.name} as ${name} } from '${home}';`);
    if (home === specifier && !declaration.parts[0].doc) {
      problems.push(`${specifier}: ${name} needs a doc comment.`);
    }
  }

  const reached = [...own];
  for (const declaration of reached) {
    for (const next of referencesOf(declaration)) {
      if (homes.has(next)) continue;
      reached.push(next);
      homes.set(next, specifier);
    }
    if (!SETTINGS.test(declaration.name)) continue;
    for (const { name, isDocumented, takesUndefined } of optionalMembersOf(declaration)) {
      const option = `${specifier}: ${declaration.name}.${name}`;
      if (!isDocumented) problems.push(`${option} needs a doc comment, with its unit and default.`);
      if (!takesUndefined) problems.push(`${option} needs "| undefined" in its type.`);
    }
  }
  const unnamed = reached.slice(own.length).toSorted((a, b) => byName([a.name], [b.name]));

  return [
    `# \`${specifier}\`\n\nWritten by \`npm run api\`. Do not edit.\n`,
    await section(
      'Exports',
      own.map((declaration) => print(declaration, 'export ')),
    ),
    await section(
      'Also exported',
      borrowed.length > 0 ? [borrowed.join('\n').replaceAll(/(\w+) as \1\b/g, '$1')] : [],
    ),
    await section(
      'Shapes that these use, whose names are not exported',
      unnamed.map((declaration) => print(declaration)),
    ),
  ].join('');
}

const pages = new Map();
for (const entry of entries) {
  pages.set(`${FOLDER}/${entry.specifier.replaceAll('/', '-')}.md`, await toPage(entry));
}

if (process.argv.includes('--check')) {
  const files = new Set([...pages.keys(), ...readdirSync(FOLDER).map((n) => `${FOLDER}/${n}`)]);
  for (const file of files) {
    if (existsSync(file) && readFileSync(file, 'utf8') === pages.get(file)) continue;
    problems.push(`${file} is out of date. If the change is meant, run "npm run api" and commit.`);
  }
} else {
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER);
  for (const [file, page] of pages) writeFileSync(file, page);
}

for (const problem of problems) console.error(problem);
if (problems.length > 0) process.exitCode = 1;
