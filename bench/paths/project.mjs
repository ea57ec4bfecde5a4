// A user's project in a temporary folder, and the three programs that a user would run in it.
import { execFile } from 'node:child_process';
import { copyFile, mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const MODULES = fileURLToPath(new URL('../../node_modules', import.meta.url));
const GENERATE_TIMEOUT_MS = 180_000;

function runNode(args, cwd, timeout = 0) {
  const options = { cwd, timeout, killSignal: 'SIGKILL', maxBuffer: 2 ** 28 };
  return new Promise((resolve) => {
    execFile(process.execPath, args, options, (error, stdout, stderr) =>
      resolve({ exit: error ? (error.code ?? error.signal) : 0, output: stdout + stderr }),
    );
  });
}

export const readIfThere = (file) => readFile(file, 'utf8').catch(() => undefined);

/** Links this repository's packages into `project`, and `hawser` to the given build. */
export async function createProject(project, hawser) {
  const modules = join(project, 'node_modules');
  await mkdir(modules);
  await symlink(hawser, join(modules, 'hawser'));
  for (const name of await readdir(MODULES)) {
    if (!name.startsWith('.')) await symlink(join(MODULES, name), join(modules, name));
  }
  await writeFile(join(project, 'package.json'), '{ "type": "module" }\n');
  // A bare `import()` resolves from the file that holds it.
  await writeFile(join(project, 'import.mjs'), 'export default (name) => import(name);\n');
}

/** Runs `hawser paths` on a copy of the machine, in a folder of its own. */
export async function generate(project, { name, path }) {
  const folder = join(project, name);
  const out = `${name}.test.ts`;
  await mkdir(folder);
  await copyFile(path, join(folder, basename(path)));
  const cli = join(project, 'node_modules/hawser/dist/cli/main.js');
  const startedAt = performance.now();
  const args = [cli, 'paths', basename(path), '--out', out];
  const { exit, output } = await runNode(args, folder, GENERATE_TIMEOUT_MS);
  const seconds = (performance.now() - startedAt) / 1000;
  const [, covered = 0, declared = 0] = /covering (\d+) of (\d+) transition/.exec(output) ?? [];
  const generated = await readIfThere(join(folder, out));
  return { exit, output, seconds, generated, covered: Number(covered), declared: Number(declared) };
}

/** Runs every generated file in one vitest. Returns, by machine, its number of tests and its failures. */
export async function runVitest(project) {
  const file = join(project, 'vitest.json');
  const vitest = join(MODULES, 'vitest/vitest.mjs');
  const args = [vitest, 'run', '--reporter=json', `--outputFile=${file}`, '--reporter=dot'];
  const { exit, output } = await runNode([...args, '--testTimeout=60000'], project);
  const { testResults } = JSON.parse((await readIfThere(file)) ?? '{ "testResults": [] }');
  const results = new Map(
    testResults.map(({ name, message, assertionResults: tests }) => {
      const failures = tests.flatMap((test) =>
        test.failureMessages.map((text) => `${test.title}: ${text}`),
      );
      if (message) failures.push(message);
      return [basename(dirname(name)), { tests: tests.length, failures }];
    }),
  );
  const isExplained = [...results.values()].some(({ failures }) => failures.length > 0);
  return { results, unexplained: exit === 0 || isExplained ? undefined : output };
}

/** Returns the errors of `tsc --strict` in the generated files and what they import. */
export async function checkTypes(project, names) {
  const tsc = join(MODULES, 'typescript/bin/tsc');
  const flags = '--strict --noEmit --allowJs --skipLibCheck --module nodenext --target es2023';
  const files = names.map((name) => `${name}/${name}.test.ts`);
  const args = [tsc, ...flags.split(' '), '--types', 'node', '--pretty', 'false', ...files];
  const { exit, output } = await runNode(args, project);
  const errors = output.split('\n').filter((line) => /error TS\d+/.test(line));
  return exit === 0 || errors.length > 0 ? errors : [`tsc ended with ${exit}: ${output}`];
}
