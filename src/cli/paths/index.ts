import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { HawserError } from '../../core/errors.ts';
import { OptionsError } from '../../core/options.ts';
import { pluralize } from '../../inspector/operator/format.ts';
import { checkOptions } from '../../testing/walker/options.ts';
import type { ExploreOptions } from '../../testing/walker/types.ts';
import { loadMachine } from '../load-machine.ts';
import { loadSamples } from '../load-samples.ts';
import { writeOut } from '../write-out.ts';
import { generateTests, type Generated } from './generate.ts';
import { mutate, type MutationReport } from './mutate.ts';
import { readSource } from './source/index.ts';
import { toSources } from './write/bodies.ts';
import { replayElsewhere } from './write/elsewhere.ts';
import { HEADER, isSameSource, SCRIPT, toFile, TYPESCRIPT } from './write/file.ts';

export interface PathsFlags {
  readonly out: string;
  readonly export?: string;
  readonly samples?: string;
  readonly input?: unknown;
  readonly ignore?: readonly string[];
  readonly limit?: number;
  readonly check?: boolean;
  readonly minCoverage?: number;
  readonly mutate?: boolean;
}

export interface PathsReport {
  readonly lines: readonly string[];
  /** The reasons for the command to fail. */
  readonly problems: readonly string[];
}

export async function writePathTests(specifier: string, flags: PathsFlags): Promise<PathsReport> {
  const { out } = flags;
  const existing = await readExisting(out);
  const { name, machine, file, isFactory } = await loadMachine(specifier, flags.export);
  const loaded =
    flags.samples === undefined ? undefined : await loadSamples(flags.samples, machine);
  const samples = applyFlags(loaded?.samples ?? {}, flags);
  checkOptions('samples', machine, samples);
  const samplesImport = loaded?.exportName && {
    specifier: flags.samples!,
    name: loaded.exportName,
  };

  const facts = await readSource(file, machine);
  const generated = await quietly(() =>
    generateTests({
      machine,
      samples,
      facts,
      canImportSamples: samplesImport !== undefined,
      replayElsewhere: (bodies) =>
        replayElsewhere({ specifier, name, samplesFile: samplesImport?.specifier, bodies }),
    }),
  );
  const { tests, covered, declared, startError } = generated;
  const advice = await adviseOnSamples(generated, flags);
  if (startError !== undefined) {
    const problem = `"${machine.id}" failed to start: ${startError.replace(/\.$/, '')}.`;
    throw new HawserError(
      'machine_threw',
      problem,
      ['If it needs input, give --input or --samples.', ...advice].join(' '),
    );
  }

  const source = toFile({
    out,
    machineId: machine.id,
    machine: { specifier, name, isFactory },
    samples: samplesImport,
    notes: [
      `Covers ${covered} of ${declared} transitions. Children and timers are stand-ins, and actions do not run.`,
      ...generated.gaps.map((gap) => `Not covered: ${gap}`),
    ],
    tests: toSources(tests, TYPESCRIPT.test(out)),
  });
  if (!flags.check) await writeOut(out, source);
  const isStale = flags.check && !isSameSource(existing, source);
  const count = pluralize(tests.length, 'test');
  const what = !flags.check
    ? `Wrote ${count} to ${out}`
    : isStale
      ? `${out} should have ${count}`
      : `${out} is up to date: ${count}`;
  const report = flags.mutate
    ? await quietly(() => mutate(tests, { machine, samples }))
    : undefined;

  return {
    lines: [
      `${what}, covering ${covered} of ${declared} transitions.`,
      ...describeFindings(generated),
      ...advice,
      ...describeMutants(generated, report),
    ],
    problems: [
      ...generated.bugs.map((bug) => `"${machine.id}" has a bug. It throws on a timer: ${bug}`),
      ...(isStale
        ? [`${out} is ${existing ? 'stale' : 'missing'}. Run this command without --check.`]
        : []),
      ...(covered * 100 < (flags.minCoverage ?? 0) * declared
        ? [
            `${Math.floor((covered * 100) / declared)}% of the transitions are covered, below --min-coverage ${flags.minCoverage}. Add samples, or delete what cannot be reached.`,
          ]
        : []),
    ],
  };
}

async function readExisting(out: string): Promise<string> {
  if (!SCRIPT.test(out)) throw new OptionsError('--out must name a file such as door.test.ts.');
  const existing = existsSync(out) ? await readFile(out, 'utf8') : '';
  if (existing.trim() === '' || existing.includes(HEADER)) return existing;
  throw new HawserError(
    'not_generated',
    `${out} exists and was not written by this command.`,
    'Choose another --out, or delete the file first.',
  );
}

function applyFlags(samples: ExploreOptions, { input, limit, ignore }: PathsFlags): ExploreOptions {
  const distinguish = samples.distinguish ?? ((context: unknown): unknown => context);
  const without = (context: unknown): unknown =>
    Object.fromEntries(
      Object.entries(Object(distinguish(context)) as object).filter(
        ([key]) => !ignore?.includes(key),
      ),
    );
  return {
    ...samples,
    ...(input !== undefined && { input }),
    ...(limit !== undefined && { limit }),
    ...(ignore && { distinguish: without }),
  };
}

/** A guard or assign that logs would do so thousands of times, and a promise that one makes from a guess may reject. */
async function quietly<T>(work: () => T | Promise<T>): Promise<T> {
  const methods = ['log', 'info', 'debug', 'warn', 'error', 'table', 'dir', 'trace'] as const;
  const originals = { ...console };
  process.on('unhandledRejection', () => {});
  for (const method of methods) console[method] = () => {};
  try {
    return await work();
  } finally {
    Object.assign(console, originals);
  }
}

/** Writes the skeleton, unless the user has samples already. */
async function adviseOnSamples(
  { skeleton }: Generated,
  { out, samples, check }: PathsFlags,
): Promise<string[]> {
  if (skeleton === undefined) return [];
  if (samples !== undefined) return [`Add the missing values to ${samples}.`];
  const file = out
    .replace(/(\.test|\.spec)?(\.[cm]?[jt]s)x?$/, '.samples$2')
    .replace(/\.c(?=[jt]s$)/, '.m');
  const next = `and add --samples ${file}.`;
  if (existsSync(file)) return [`Put the missing values in ${file}, ${next}`];
  if (check) return [];
  await writeOut(file, skeleton);
  return [`Wrote its guesses to ${file}. Correct them, ${next}`];
}

function describeFindings({ gaps, isCutShort, notes, doubts }: Generated): string[] {
  return [
    ...(gaps.length > 0 ? ['Not covered:', ...gaps.map((gap) => `  ${gap}`)] : []),
    ...(gaps.length > 0 && isCutShort
      ? ['The search stopped at its limit. A higher --limit makes it look further.']
      : []),
    ...notes,
    ...doubts.map((doubt) => `No test takes this path, on which the machine throws: ${doubt}`),
  ];
}

function describeMutants({ unshown }: Generated, report: MutationReport | undefined): string[] {
  if (!report) {
    return unshown > 0
      ? [
          `The tests would miss the removal of ${unshown} of its guards and actions. --mutate lists them.`,
        ]
      : [];
  }
  const { mutants, missed } = report;
  const caught = `The tests catch ${mutants - missed.length} of ${pluralize(mutants, 'mutant')}.`;
  return missed.length === 0
    ? [caught]
    : [`${caught} They miss:`, ...missed.map((id) => `  ${id}`)];
}
