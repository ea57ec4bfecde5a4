import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, relative, resolve, sep } from 'node:path';
import { InvalidArgumentError, type Command } from 'commander';
import { parse } from 'yaml';
import { HawserError, messageOf } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { OptionsError } from '../../core/options.ts';
import { pluralize } from '../../inspector/operator/format.ts';
import { DEFAULT_LIMIT, StateLimitError } from '../../testing/walker/space.ts';
import type { ExploreOptions } from '../../testing/walker/types.ts';
import { toWholeNumber } from '../args.ts';
import { loadMachine } from '../load-machine.ts';
import { loadModule } from '../load-module.ts';
import { generateTests, HEADER, type GeneratedTests, type Import } from '../paths/generate.ts';
import { exit, printable } from '../terminal.ts';
import { writeOut } from '../write-out.ts';

interface Flags {
  out: string;
  export?: string;
  samples?: string;
  input?: unknown;
  ignore?: string[];
  limit?: number;
}

const SCRIPT = /\.[cm]?[jt]sx?$/;

/** How the test file at `out` refers to a module that was named from the working folder. */
function specifierFrom(out: string, specifier: string): string {
  if (!SCRIPT.test(specifier) || !existsSync(specifier)) return specifier;
  const path = relative(dirname(resolve(out)), specifier).replaceAll(sep, '/');
  // TypeScript accepts a `.js` ending for a `.ts` file under every module setting.
  const ending = /\.[cm]?tsx?$/.test(out) ? path.replace(/\.([cm]?)ts$/, '.$1js') : path;
  return ending.startsWith('../') ? ending : `./${ending}`;
}

async function loadSamples(file: string, out: string): Promise<[object, Import?]> {
  let samples: unknown;
  let source: Import | undefined;
  if (SCRIPT.test(file)) {
    const module = await loadModule(file);
    samples = module.default ?? { ...module };
    source = { from: specifierFrom(out, file), name: module.default ? 'default' : '*' };
  } else {
    try {
      samples = parse(await readFile(file, 'utf8')) ?? {};
    } catch (cause) {
      const problem = `Reading the samples in ${file} failed: ${messageOf(cause)}`;
      throw new HawserError('samples_unreadable', problem, 'Give a JSON or YAML file.', { cause });
    }
  }
  if (typeof samples === 'object' && samples && !Array.isArray(samples)) return [samples, source!];
  throw new OptionsError(`${file} must hold an object with input, events, outputs or errors.`);
}

function applyFlags(samples: ExploreOptions, { input, limit, ignore }: Flags): ExploreOptions {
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

async function paths(specifier: string, flags: Flags): Promise<never> {
  const { out } = flags;
  if (!SCRIPT.test(out)) throw new OptionsError('--out must name a file such as door.test.ts.');
  const existing = existsSync(out) ? await readFile(out, 'utf8') : '';
  if (existing.trim() !== '' && !existing.includes(HEADER)) {
    throw new HawserError(
      'not_generated',
      `${out} exists and was not written by this command.`,
      'Choose another --out, or delete the file first.',
    );
  }
  const { name, machine } = await loadMachine(specifier, flags.export);
  const [samples, samplesImport] = flags.samples ? await loadSamples(flags.samples, out) : [{}];

  let generated: GeneratedTests;
  try {
    generated = generateTests({
      machine,
      machineImport: { from: specifierFrom(out, specifier), name },
      samples: applyFlags(samples, flags),
      samplesImport,
    });
  } catch (error) {
    if (error instanceof StateLimitError) {
      const keys = [...(flags.ignore ?? []), ...error.growing].join(',') || '<keys>';
      const remedy = `If no guard needs it, add --ignore ${keys}. Otherwise give a smaller --input, or raise --limit.`;
      throw new HawserError(error.code, error.problem, remedy);
    }
    if (!(error instanceof HawserError) || error.code !== 'machine_threw') throw error;
    const problem = `"${machine.id}" failed to start: ${messageOf(error.cause)}.`;
    throw new HawserError(error.code, problem, 'If it needs input, give --input or --samples.');
  }

  await writeOut(out, generated.source);
  const { tests, covered, declared, gaps } = generated;
  const count = pluralize(tests, 'test');
  console.log(`Wrote ${count} to ${out}, covering ${covered} of ${declared} transitions.`);
  if (gaps.length > 0) {
    console.log(['Not covered:', ...gaps.map(printable)].join('\n  '));
    console.log('Payloads and input go in a --samples file.');
  }
  return exit(0);
}

function toJsonValue(text: string): unknown {
  const value = parseJson(text);
  if (value !== undefined) return value;
  throw new InvalidArgumentError(`It must be JSON, such as '{"max": 2}'.`);
}

export function define(command: Command): void {
  command
    .argument('<module>', 'a JavaScript or TypeScript module that exports an XState 5 machine')
    .requiredOption('--out <file>', 'the vitest file to write')
    .option('--export <name>', 'which export, if the module has several machines')
    .option('--samples <file>', 'input, events, outputs and errors: JSON, YAML or a module')
    .option('--input <json>', "the machine's input", toJsonValue)
    .option('--ignore <keys>', 'context keys that do not tell states apart, with commas', (keys) =>
      keys.split(',').map((key) => key.trim()),
    )
    .option(
      '--limit <states>',
      `the most states to explore (default: ${DEFAULT_LIMIT})`,
      toWholeNumber,
    )
    .action(paths);
}
