// Tries a machine's generated tests on each of its mutants, by starting `runner.mjs`.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { extname } from 'node:path';
import { transform } from 'esbuild';

async function toCommonJs(source, file) {
  const loader = extname(file).endsWith('x') ? 'tsx' : 'ts';
  return (await transform(source, { loader, format: 'cjs', target: 'node20' })).code;
}

/**
 * Returns a verdict for each mutant: `caught`, `hung`, `survived`, `flaky` or `unloadable`.
 * Without `tests`, every mutant that loads survives.
 */
export async function tryMutants(project, { file, source, mutants }, tests = '') {
  const job = {
    project,
    tests: await toCommonJs(tests, 'tests.ts'),
    original: await toCommonJs(source, file),
  };
  const codes = await Promise.all(mutants.map((mutant) => toCommonJs(mutant.source, file)));
  const verdicts = [];
  while (verdicts.length < codes.length) {
    const runner = fork(new URL('runner.mjs', import.meta.url), {
      cwd: project,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    let errors = '';
    let isReady = false;
    runner.stderr.on('data', (text) => (errors = (errors + text).slice(-2000)));
    runner.on('message', (message) => {
      if (message === 'ready') isReady = true;
      else verdicts.push(message);
    });
    runner.send({ ...job, mutants: codes.slice(verdicts.length) });
    const [code, signal] = await once(runner, 'close');
    if (!isReady || code) throw new Error(`The mutants of ${file} could not be run:\n${errors}`);
    // The runner kills itself when a mutant loops, and a new one takes the rest.
    if (signal && verdicts.length < codes.length) verdicts.push('hung');
  }
  return verdicts;
}
