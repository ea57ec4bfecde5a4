// `npm run bench -- outage`. Tables go to standard output and progress to standard error. It exits
// with 1 if Hawser broke a promise, and with 2 if it was called wrongly.
import { tmpdir } from 'node:os';
import { parseArgs } from 'node:util';
import { describeMachine } from '../harness/machine.mjs';
import { contestants } from './contestants.mjs';
import { outages } from './outages.mjs';
import { describeRun, tableOf, tidy, writePage } from './report.mjs';
import { runTrial } from './trial.mjs';

const USAGE = `Usage: npm run bench -- outage [${Object.keys(outages).join('|')}...] [options]

  --only A,B  Run only these of ${Object.keys(contestants).join(', ')}
  --write     Run everything, and put the tables into docs/outages.md`;

function planFrom(args) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      only: { type: 'string' },
      write: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.write && (values.only !== undefined || positionals.length > 0))
    throw new Error('--write takes a whole run, so name no outage and no contestant.');
  const choose = (what, known, names) => {
    const unknown = names.find((name) => !Object.hasOwn(known, name));
    if (unknown !== undefined) throw new Error(`There is no ${what} "${unknown}".`);
    return Object.keys(known).filter((name) => names.length === 0 || names.includes(name));
  };
  const names = choose('contestant', contestants, values.only?.split(',') ?? []);
  return {
    ...values,
    chosen: choose('outage', outages, positionals),
    entries: [false, true].flatMap((isTuned) => names.map((name) => ({ name, isTuned }))),
  };
}

async function enter(outage, entry) {
  const figures = await runTrial(outages[outage], entry);
  const about = `${outage}: ${entry.name}, ${entry.isTuned ? 'best settings' : 'defaults'}`;
  console.error(`[${process.uptime().toFixed(0).padStart(4)} s] ${about}`);
  return { ...entry, about, figures };
}

/**
 * Small trials mostly wait, so they run side by side. A herd needs the cores, so herds follow one
 * another, beside only those frozen clients that have yet to notice anything.
 */
async function runAll({ chosen, entries }) {
  const together = (outage) => Promise.all(entries.map((entry) => enter(outage, entry)));
  const named = (...names) => names.filter((name) => chosen.includes(name));
  const results = {};
  const run = async (outage) => (results[outage] = await together(outage));

  async function runRest() {
    await Promise.all(named('drop', 'gateway').map(run));
    for (const outage of named('herd', 'stop')) {
      results[outage] = [];
      for (const entry of entries) results[outage].push(await enter(outage, entry));
    }
  }
  await Promise.all([...named('frozen').map(run), runRest()]);
  return results;
}

/** Hawser must come back, lose nothing that it can ask for again, and leave nothing after a stop. */
function breaksPromise({ name, isTuned, figures }) {
  if (!name.startsWith('hawser')) return false;
  const { recoveryMs, lost, repeated, exitMs, hasCrashed, dials, lateLinks } = figures;
  if (hasCrashed) return true;
  if (!recoveryMs) return exitMs === Infinity || dials > 0 || lateLinks > 0;
  const canResume = isTuned || name === 'hawser-sse';
  return recoveryMs.includes(Infinity) || repeated > 0 || (canResume && lost > 0);
}

async function main(plan) {
  const machine = describeRun(describeMachine(tmpdir()));
  const results = await runAll(plan);
  const tables = plan.chosen.map((outage) => [outage, tableOf(outage, results[outage])]);
  const sections = tables.map(([outage, table]) => `## ${outages[outage].title}\n\n${table}`);
  console.log(await tidy([machine, ...sections].join('\n\n')));
  if (plan.write) await writePage({ machine, ...Object.fromEntries(tables) });

  const broken = Object.values(results).flat().filter(breaksPromise);
  for (const { about } of broken) console.error(`A promise was broken in ${about}.`);
  return broken.length > 0 ? 1 : 0;
}

let plan;
try {
  plan = planFrom(process.argv.slice(2));
} catch (error) {
  console.error(`${error.message}\n\n${USAGE}`);
  process.exit(2);
}
if (plan.help) console.log(USAGE);
else process.exitCode = await main(plan);
