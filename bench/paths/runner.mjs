// A small stand-in for vitest, with vitest's own `expect`: one process runs a generated file against
// all the mutants of a machine. `trial.mjs` starts it, and is sent a verdict for each.
import { once } from 'node:events';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { isMainThread, Worker, workerData } from 'node:worker_threads';

const MIN_BUDGET_MS = 2000;

/** Processor time, which a busy computer does not stretch as it does the clock's. */
function cpuMs() {
  const { user, system } = process.cpuUsage();
  return Math.round((user + system) / 1000);
}

function watch(deadline) {
  setInterval(() => {
    if (cpuMs() > Atomics.load(deadline, 0)) process.kill(process.pid, 'SIGKILL');
  }, 100);
}

async function serve() {
  const [job] = await once(process, 'message');
  const { default: load } = await import(pathToFileURL(join(job.project, 'import.mjs')).href);
  const packages = new Map();
  for (const [, name] of `${job.tests}${job.original}`.matchAll(/require\("([^".][^"]*)"\)/g)) {
    // Inherited, not copied: an import is a live binding.
    packages.set(name, Object.create(await load(name), { __esModule: { value: true } }));
  }
  const tell = (message) => new Promise((resolve) => process.send(message, resolve));

  function evaluate(code, require) {
    const module = { exports: {} };
    // oxlint-disable-next-line typescript/no-implied-eval -- Each mutant is a module of its own.
    new Function('module', 'require', `'use strict';${code}`)(module, require);
    return module.exports;
  }
  const loadMachine = (code) => evaluate(code, (name) => packages.get(name));

  // A factory's machine is not built, or refused, until the factory is called.
  const factories = Object.entries(loadMachine(job.original)).flatMap(([name, value]) =>
    typeof value === 'function' && value.length === 0 ? [name] : [],
  );
  function loads(code) {
    try {
      const exported = loadMachine(code);
      for (const name of factories) exported[name]();
      return true;
    } catch {
      return false;
    }
  }

  // Vitest fails a run in which an error escapes.
  const escaped = [];
  const keep = (error) => escaped.push(error);
  process.on('uncaughtException', keep).on('unhandledRejection', keep);

  /** Runs the tests, or only the one at an index. Returns the first failure. */
  async function findFailure(code, only) {
    const tests = [];
    const vitest = {
      expect: packages.get('vitest')?.expect,
      describe: (_, body) => body(),
      test: (...args) => tests.push(args.find((each) => typeof each === 'function')),
    };
    let index;
    try {
      const machine = loadMachine(code);
      evaluate(job.tests, (name) => (name === 'vitest' ? vitest : (packages.get(name) ?? machine)));
      for (index of tests.keys()) {
        if (only === undefined || only === index) await tests[index]();
      }
      index = undefined;
      await setImmediate();
      if (escaped.length > 0) throw escaped[0];
      return undefined;
    } catch (error) {
      await setImmediate();
      escaped.length = 0;
      return { index, error };
    }
  }

  async function judge(code) {
    if (!loads(code)) return 'unloadable';
    const failure = await findFailure(code);
    if (!failure) return 'survived';
    return (await findFailure(job.original, failure.index)) ? 'flaky' : 'caught';
  }

  const startedAt = cpuMs();
  const failure = await findFailure(job.original);
  if (failure) throw new Error('The tests fail on the machine as it is.', { cause: failure.error });
  const budgetMs = Math.max(MIN_BUDGET_MS, 10 * (cpuMs() - startedAt));
  const deadline = new Int32Array(new SharedArrayBuffer(4)).fill(cpuMs() + budgetMs);
  await once(new Worker(new URL(import.meta.url), { workerData: deadline }), 'online');
  await tell('ready');
  for (const code of job.mutants) {
    Atomics.store(deadline, 0, cpuMs() + budgetMs);
    await tell(await judge(code));
  }
}

if (isMainThread) {
  await serve().catch((error) => {
    console.error(error);
    process.exit(1);
  });
  process.exit(0);
} else watch(workerData);
