// `npm run bench`. Results go to standard output and progress to standard error. It exits with 1 if
// a run failed its check or a target was missed, and with 2 if it was called wrongly.
import { spawn } from 'node:child_process';
import { chmod, mkdtemp, rm } from 'node:fs/promises';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runContest } from './harness/contest.mjs';
import { describeMachine } from './harness/machine.mjs';
import { planFrom, USAGE } from './harness/plan.mjs';
import { ended } from './harness/processes.mjs';
import { formatMachine, formatScenario, formatTotals } from './harness/report.mjs';
import { runScript } from './harness/script.mjs';

const here = (file) => fileURLToPath(new URL(file, import.meta.url));

async function installPeers(signal) {
  const installer = spawn(process.execPath, [here('../scripts/install-missing.mjs')], {
    cwd: here('.'),
    stdio: ['ignore', 2, 2],
  });
  if ((await ended(installer, signal)) !== 0)
    throw new Error('The peers could not be installed. Run "npm ci" in bench/ to see why.');
}

async function runContests({ contests, size, isStandard, json, profile }, folder, signal) {
  const startedAt = performance.now();
  const seconds = () => Math.round((performance.now() - startedAt) / 1000);
  const tell = (line) => console.error(`[${String(seconds()).padStart(4)} s] ${line}`);
  const print = (text) => (json ? console.error : console.log)(`${text}\n`);
  const session = { folder, signal, profile, tell, stores: new Map() };

  const results = { machine: describeMachine(folder), size, isStandard, scenarios: [] };
  print(formatMachine(results));
  for (const contest of contests) {
    results.scenarios.push(await runContest(contest, session));
    print(`\n${formatScenario(results.scenarios.at(-1))}`);
  }
  print(formatTotals(results.scenarios));
  if (profile) tell(`The profiles are in ${profile}`);
  if (json) console.log(JSON.stringify({ ...results, seconds: seconds() }, undefined, 2));

  const isSound = ({ contestants, targets }) =>
    !contestants.some(({ failed }) => failed) &&
    !targets.some(({ verdict }) => verdict === 'missed');
  return results.scenarios.every(isSound) ? 0 : 1;
}

async function run(plan) {
  const interrupt = new AbortController();
  const { signal } = interrupt;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort(name));
  // A reader such as `head` may leave early.
  for (const stream of [process.stdout, process.stderr])
    stream.on('error', () => interrupt.abort('SIGPIPE'));

  const folder = await mkdtemp(join(tmpdir(), 'hawser-bench-'));
  try {
    await installPeers(signal);
    // All that is written goes below one folder, which PostgreSQL's own user must be able to cross.
    await chmod(folder, 0o711);
    process.env.TMPDIR = folder;
    return await (plan.script ? runScript : runContests)(plan, folder, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    return 128 + constants.signals[signal.reason];
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 10 });
  }
}

let plan;
try {
  plan = planFrom(process.argv.slice(2));
} catch (error) {
  console.error(error.message);
  process.exit(2);
}
if (plan.help) console.log(USAGE);
else process.exitCode = await run(plan);
