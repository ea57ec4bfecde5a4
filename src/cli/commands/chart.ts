import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, extname, resolve } from 'node:path';
import { Option, type Command } from 'commander';
import type { AnyStateMachine } from 'xstate';
import { isMachine } from '../../charts/graph.ts';
import { toJson, toMermaid, toStately, toSvg } from '../../charts/index.ts';
import { HawserError, messageOf } from '../../core/errors.ts';
import { suggest } from '../../core/options.ts';
import { loadModule } from '../load-module.ts';
import { exit } from '../terminal.ts';

const WRITERS = { svg: toSvg, stately: toStately, json: toJson, mermaid: toMermaid };

type Format = keyof typeof WRITERS;

const FORMAT_OF_EXTENSION: Record<string, Format> = {
  '.svg': 'svg',
  '.js': 'stately',
  '.mjs': 'stately',
  '.ts': 'stately',
  '.json': 'json',
  '.mmd': 'mermaid',
  '.mermaid': 'mermaid',
};

interface ChartOptions {
  export?: string;
  format?: Format;
  out?: string;
}

export function define(command: Command): void {
  command
    .argument('<module>', 'a JavaScript or TypeScript file, or a package, that exports a machine')
    .option('--export <name>', 'which export, if there are several machines')
    .addOption(
      new Option('--format <format>', 'default: by the extension of --out, or else svg').choices(
        Object.keys(WRITERS),
      ),
    )
    .option('--out <file>', 'write to this file instead of stdout')
    .action(async (specifier: string, options: ChartOptions) => {
      const { out } = options;
      if (out !== undefined && resolve(out) === resolve(specifier)) {
        throw new HawserError(
          'chart_overwrite',
          `--out would overwrite ${specifier}.`,
          'Choose another file.',
        );
      }
      const format = options.format ?? formatOf(out);
      const machine = pickMachine(specifier, await loadQuietly(specifier), options.export);
      const text = await WRITERS[format](machine);
      if (out === undefined) process.stdout.write(text);
      else await save(out, text);
      await exit(0);
    });
}

function formatOf(out: string | undefined): Format {
  const format = out === undefined ? 'svg' : FORMAT_OF_EXTENSION[extname(out).toLowerCase()];
  if (format !== undefined) return format;
  throw new HawserError(
    'chart_format',
    `The name ${out} does not say which format to write.`,
    `Add --format with one of: ${Object.keys(WRITERS).join(', ')}.`,
  );
}

/** Whatever the module logs goes to stderr, since stdout is for the chart. */
function loadQuietly(specifier: string): Promise<Record<string, unknown>> {
  Object.assign(console, new console.Console(process.stderr));
  return loadModule(specifier);
}

function pickMachine(
  specifier: string,
  module: Record<string, unknown>,
  wanted: string | undefined,
): AnyStateMachine {
  // A CommonJS module's exports may be found only on its default export.
  const exported = { ...(!isMachine(module.default) && Object(module.default)), ...module };
  const machines = new Map(
    Object.entries(exported).flatMap(([name, value]) => (isMachine(value) ? [[name, value]] : [])),
  );
  const names = [...machines.keys()];
  if (machines.size === 0) {
    throw new HawserError(
      'chart_missing',
      `${specifier} exports no XState 5 machine.`,
      'Export what createMachine returns.',
    );
  }
  const only = new Set(machines.values()).size === 1 ? names[0] : undefined;
  const machine = machines.get(wanted ?? only ?? 'default');
  if (machine !== undefined) return machine;
  throw wanted === undefined
    ? new HawserError(
        'chart_ambiguous',
        `${specifier} exports several machines.`,
        `Add --export with one of: ${names.join(', ')}.`,
      )
    : new HawserError(
        'chart_missing',
        `${specifier} exports no machine named "${wanted}".`,
        suggest(wanted, names),
      );
}

async function save(file: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
  } catch (error) {
    throw new HawserError(
      'chart_unwritable',
      `Writing ${file} failed: ${messageOf(error)}.`,
      'Give --out a file that you can write.',
      { cause: error },
    );
  }
}
