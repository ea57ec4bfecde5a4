// `npm run bench:paths`. Results go to standard output and progress to standard error. It exits with 1
// if a generated file failed or a target was missed, and with 2 if it was called wrongly.
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { join, parse, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { mutate } from './mutants.mjs';
import { checkTypes, createProject, generate, runVitest } from './project.mjs';
import { report } from './report.mjs';
import { tryMutants } from './trial.mjs';

const USAGE = `Usage: npm run bench:paths -- [options] [name…]

  --machines DIR  a folder with one machine a file (default: bench/paths/machines)
  --hawser DIR    the built package to measure (default: this one)
  --keep DIR      copy each machine, its generated file and the command's output there
  --no-mutants    only generate: run no tests, type check or mutants`;

const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const tell = (line) => console.error(`[${process.uptime().toFixed(0).padStart(4)} s] ${line}`);

async function readPlan() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      machines: { type: 'string', default: here('machines') },
      hawser: { type: 'string', default: here('../..') },
      keep: { type: 'string' },
      'no-mutants': { type: 'boolean' },
    },
  });
  if (!existsSync(join(values.hawser, 'dist/cli/main.js'))) {
    throw new Error(`${values.hawser} has no build. Run "npm run build" there.`);
  }
  const files = (await readdir(values.machines)).filter((file) => /\.m?[jt]sx?$/.test(file));
  const names = positionals.map((each) => parse(each).name);
  const unknown = names.find((name) => !files.some((file) => parse(file).name === name));
  if (unknown || files.length === 0) {
    throw new Error(`${values.machines} has no machine${unknown ? ` named "${unknown}"` : ''}.`);
  }
  const machines = [];
  for (const file of files) {
    const { name } = parse(file);
    if (names.length > 0 && !names.includes(name)) continue;
    const path = resolve(values.machines, file);
    const source = await readFile(path, 'utf8');
    machines.push({ name, file, path, source, ...mutate(file, source) });
  }
  const { hawser, keep } = values;
  return { machines, keep, hawser: resolve(hawser), hasMutants: !values['no-mutants'] };
}

/** Works through the items, as many at once as there are processors. */
async function forEach(items, work) {
  const queue = items.values();
  const drain = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
}

/** Runs the generated files as they are. Returns the problems that belong to no one machine's tests. */
async function checkGenerated(project, written) {
  if (written.length === 0) return [];
  tell('Running vitest and tsc');
  const names = written.map(({ name }) => name);
  const [{ results, unexplained }, typeErrors] = await Promise.all([
    runVitest(project),
    checkTypes(project, names),
  ]);
  for (const machine of written) {
    Object.assign(machine, results.get(machine.name) ?? { failures: ['vitest did not run it'] });
    machine.works = machine.failures.length === 0;
  }
  return unexplained ? [`vitest failed: ${unexplained}`, ...typeErrors] : typeErrors;
}

async function measure(project, { machines, hawser, keep, hasMutants }) {
  await createProject(project, hawser);
  if (keep) await mkdir(keep, { recursive: true });
  tell('Generating');
  await forEach(machines, async (machine) => {
    const result = await generate(project, machine);
    const tests = Number(/Wrote (\d+) test/.exec(result.output)?.[1] ?? 0);
    Object.assign(machine, result, { tests, failures: [], works: result.generated !== undefined });
    if (!keep) return;
    await cp(join(project, machine.name), keep, { recursive: true });
    await writeFile(join(keep, `${machine.name}.txt`), result.output);
  });
  if (!hasMutants) return report(machines, [], false);

  const problems = await checkGenerated(
    project,
    machines.filter(({ works }) => works),
  );
  tell(`Trying ${machines.flatMap(({ mutants }) => mutants).length} mutants`);
  await forEach(machines, async (machine) => {
    const tests = machine.works ? machine.generated : undefined;
    const verdicts = await tryMutants(project, machine, tests).catch((error) => {
      problems.push(error.message);
      return machine.mutants.map(() => 'survived');
    });
    for (const [index, mutant] of machine.mutants.entries()) mutant.verdict = verdicts[index];
  });
  tell('Done');
  return report(machines, problems, true);
}

const plan = await readPlan().catch((error) => {
  console.error(`${error.message}\n\n${USAGE}`);
  process.exit(2);
});
const project = await realpath(await mkdtemp(join(tmpdir(), 'hawser-paths-')));
try {
  const { text, isGood } = await measure(project, plan);
  console.log(text);
  process.exitCode = isGood ? 0 : 1;
} finally {
  await rm(project, { recursive: true, force: true });
}
