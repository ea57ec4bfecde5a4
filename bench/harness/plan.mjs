// From the command line to the contests that will run.
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { scenarios, scripts } from '../scenarios.mjs';

const listed = (entries, isListed = () => true) =>
  Object.entries(entries)
    .filter(([, entry]) => isListed(entry))
    .map(([name, { title }]) => `  ${name.padEnd(15)}${title}`)
    .join('\n');

const NAMES = `Scenarios:
${listed(scenarios, ({ onRequest }) => !onRequest)}

Scenarios of one round, run only by name:
${listed(scenarios, ({ onRequest }) => onRequest)}

Scripts, run alone and only by name:
${listed(scripts)}`;

export const USAGE = `Usage: npm run bench -- [scenario...] [options]
       npm run bench -- <script> [its arguments] [--json]

  --rounds N       Rounds of fresh processes (default 3)
  --size X         Scale the work, such as 0.1 for a quick try (default 1)
  --only A,B       Run only these contestants
  --set KEY=VALUE  Change a setting of every contestant that has it, such as concurrency=64.
                   Peers then skip their trials of settings
  --profile DIR    Run one round under --cpu-prof, and write a profile for each thread there
  --soak           Add the soak, which otherwise runs only by name
  --json           Print the results as JSON (with npm run --silent)

${NAMES}`;

const OPTIONS = {
  rounds: { type: 'string' },
  size: { type: 'string', default: '1' },
  only: { type: 'string' },
  set: { type: 'string', multiple: true, default: [] },
  profile: { type: 'string' },
  soak: { type: 'boolean' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
};

function parseSetting(text) {
  const [, key, value] = /^(\w+)=(true|false|\d+(?:\.\d+)?)$/.exec(text) ?? [];
  if (!key) throw new Error('--set takes a number, true or false, such as --set concurrency=64.');
  return [key, JSON.parse(value)];
}

function expectKnown(what, names, known) {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new Error(`There is no ${what} "${unknown}" here. Use ${[...new Set(known)].join(', ')}.`);
}

/** Throws, with the remedy, on anything that it cannot follow. */
export function planFrom(args) {
  const [first, ...rest] = args.filter((arg) => arg !== '--json');
  if (Object.hasOwn(scripts, first))
    return {
      script: { name: first, ...scripts[first] },
      args: rest,
      json: args.includes('--json'),
    };
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  if (values.help) return { help: true };

  const size = Number(values.size);
  const rounds = Number(values.rounds ?? (values.profile ? 1 : 3));
  if (!(size > 0 && size < Infinity)) throw new Error('--size must be above zero, such as 0.1.');
  if (!(Number.isInteger(rounds) && rounds > 0))
    throw new Error('--rounds must be a whole number above zero, such as 3.');
  const unknown = positionals.find((name) => !Object.hasOwn(scenarios, name));
  if (unknown !== undefined) throw new Error(`There is no scenario "${unknown}".\n\n${NAMES}`);

  const usual = Object.keys(scenarios).filter((name) => !scenarios[name].onRequest);
  const names = [
    ...(positionals.length > 0 ? positionals : usual),
    ...(values.soak ? ['soak'] : []),
  ];
  const sized = (amount) => Math.ceil(amount * size);
  const contests = [...new Set(names)].map((name) => ({
    name,
    rounds,
    ...scenarios[name],
    contestants: scenarios[name].contestants(sized),
  }));

  const everyone = contests.flatMap(({ contestants }) => contestants);
  const only = values.only?.split(',');
  const changes = values.set.map(parseSetting);
  expectKnown(
    'contestant',
    only ?? [],
    everyone.map(({ name }) => name),
  );
  const settingNames = everyone.flatMap(({ settings }) => Object.keys(settings));
  expectKnown(
    'setting',
    changes.map(([key]) => key),
    settingNames,
  );
  for (const { settings } of everyone)
    for (const [key, value] of changes) if (settings[key] !== undefined) settings[key] = value;
  if (changes.length > 0 || values.profile) for (const each of everyone) delete each.tunings;
  for (const contest of contests)
    contest.contestants = contest.contestants.filter(({ name }) => only?.includes(name) ?? true);

  return {
    contests: contests.filter(({ contestants }) => contestants.length > 0),
    size,
    json: values.json,
    isStandard: size === 1 && rounds >= 3 && !only && changes.length === 0 && !values.profile,
    // npm runs a script in the package's folder, wherever it was called from.
    profile: values.profile && resolve(process.env.INIT_CWD ?? '', values.profile),
  };
}
