// Plays generated schedules of faults against the whole runtime. See test/simulation/README.md.
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../src/core/errors.ts';
import { FAMILIES } from '../test/simulation/seeds.ts';

const PROGRESS_EVERY_MS = 5000;

function number(text: string, isValid: (value: number) => boolean, advice: string) {
  const value = text.trim() === '' ? NaN : Number(text.replace(/[,_](?=\d{3}\b)/g, ''));
  if (!isValid(value)) throw new InvalidArgumentError(advice);
  return value;
}

const command = new Command('npm run simulate --')
  .argument(
    '[count]',
    'how many seeds to play',
    (text) => number(text, (n) => Number.isInteger(n) && n > 0, 'Give a whole number above zero.'),
    1000,
  )
  .option('--seed <number>', 'the first seed; the others follow it (default: random)', (text) =>
    number(text, (n) => Number.isInteger(n) && n >= 0 && n < 2 ** 31, 'Give 0 to 2147483647.'),
  )
  .option('--minutes <number>', 'stop after this long', (text) =>
    number(text, (n) => n > 0, 'Give a number above zero.'),
  )
  .addOption(
    new Option('--family <name>', 'the schedules of only one family (default: all)').choices(
      Object.keys(FAMILIES),
    ),
  )
  .option('--trace', 'print what happens in each schedule')
  .parse();
const [count] = command.processedArgs as [number];
const { seed = randomInt(2 ** 30), minutes = Infinity, family, trace } = command.opts();
const families = Object.entries(FAMILIES).filter(([name]) => name === (family ?? name));

const startedAt = performance.now();
const seconds = () => (performance.now() - startedAt) / 1000;
let [played, commits, shownAt] = [0, 0, startedAt];

console.log(`Playing ${count} seeds from ${seed}.`);
try {
  for (; played < count && seconds() < minutes * 60; played++) {
    for (const [name, seeds] of families) {
      const world = await seeds.check(seed + played);
      commits += world.commits;
      if (trace) console.log([`Seed ${seed + played}, ${name}:`, ...world.trace].join('\n'));
    }
    if (performance.now() - shownAt < PROGRESS_EVERY_MS) continue;
    shownAt = performance.now();
    console.log(`${played + 1} of ${count}, ${Math.round(played / seconds())} a second`);
  }
  console.log(
    `The schedules kept every promise: seeds ${seed} to ${seed + played - 1}, ` +
      `${commits} commits, ${seconds().toFixed(0)} s${played < count ? ', stopped at the time limit' : ''}.`,
  );
} catch (error) {
  console.error(`${messageOf(error)}\n\n${played} seeds passed before it.`);
  process.exitCode = 1;
}
