// `npm run bench:page`. Merges saved results into bench/results.json, and writes from that the
// tables and plots of docs/performance.md.
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';
import { plotsOf } from './plots.mjs';
import { merge, NO_RESULTS } from './results.mjs';
import { fillPage } from './sections.mjs';

const USAGE = `Usage: npm run bench:page -- [results.json...] [--preview DIR]

  results.json   The output of npm run --silent bench -- --json. A later file wins
  --preview DIR  Write there instead, and also take runs that are small, changed or failed`;

const DOCS = fileURLToPath(new URL('../../docs', import.meta.url));
const PAGE = join(DOCS, 'performance.md');
const KEPT = fileURLToPath(new URL('../results.json', import.meta.url));

/** npm runs a script in the package's folder, wherever it was called from. */
const fromCaller = (path) => resolve(process.env.INIT_CWD ?? '', path);

async function write(path, text) {
  await writeFile(path, text);
  console.log(`Wrote ${path}`);
}

async function main() {
  const { values, positionals } = parseArgs({
    options: { preview: { type: 'string' } },
    allowPositionals: true,
  });
  let results = existsSync(KEPT) ? JSON.parse(await readFile(KEPT, 'utf8')) : NO_RESULTS;
  if (results === NO_RESULTS && positionals.length === 0) throw new Error('Name a results file.');
  for (const file of positionals) {
    try {
      const run = JSON.parse(await readFile(fromCaller(file), 'utf8'));
      results = merge(results, run, { isPreview: Boolean(values.preview) });
    } catch (error) {
      throw new Error(`${file}: ${error.message}`, { cause: error });
    }
  }

  const style = await resolveConfig(PAGE);
  const page = fillPage(await readFile(PAGE, 'utf8'), results);
  const folder = values.preview ? fromCaller(values.preview) : DOCS;
  await mkdir(folder, { recursive: true });
  await write(join(folder, 'performance.md'), await format(page, { ...style, parser: 'markdown' }));
  for (const { file, svg } of plotsOf(results)) await write(join(folder, file), svg);
  if (!values.preview)
    await write(KEPT, await format(JSON.stringify(results), { ...style, parser: 'json' }));
}

try {
  await main();
} catch (error) {
  console.error(`${error.message}\n\n${USAGE}`);
  process.exitCode = 2;
}
