import { extname, resolve } from 'node:path';
import { Option, type Command } from 'commander';
import { toJson, toMermaid, toStately, toSvg, type DiagramOptions } from '../../charts/index.ts';
import { HawserError } from '../../core/errors.ts';
import { toWholeNumber } from '../args.ts';
import { loadMachine } from '../load-machine.ts';
import { exit } from '../terminal.ts';
import { writeOut } from '../write-out.ts';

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

interface Flags extends DiagramOptions {
  export?: string;
  format?: Format;
  out?: string;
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

async function chart(specifier: string, options: Flags): Promise<never> {
  const { out, format: chosen, export: name, ...extent } = options;
  if (out !== undefined && resolve(out) === resolve(specifier)) {
    throw new HawserError(
      'chart_overwrite',
      `--out would overwrite ${specifier}.`,
      'Choose another file.',
    );
  }
  const format = chosen ?? formatOf(out);
  if ((extent.brief || extent.hide) && format !== 'svg' && format !== 'mermaid') {
    throw new HawserError(
      'chart_format',
      `${extent.brief ? '--brief' : '--hide'} is for diagrams, and the ${format} format is a machine.`,
      'Leave it out, or use --format svg or mermaid.',
    );
  }
  // Whatever the module logs goes to stderr, since stdout is for the chart.
  Object.assign(console, new console.Console(process.stderr));
  const { machine } = await loadMachine(specifier, name);
  const text = await WRITERS[format](machine, extent);
  if (out === undefined) process.stdout.write(text);
  else await writeOut(out, text);
  return exit(0);
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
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
    .option('--depth <levels>', 'keep this many levels of states, and fold the rest', toWholeNumber)
    .option('--fold <state>', 'fold this state too, such as on.deck; repeatable', collect)
    .option('--hide <state>', 'in svg and mermaid, leave this state out; repeatable', collect)
    .option('--brief', 'in svg and mermaid, show descriptions and no actions')
    .option('--out <file>', 'write to this file instead of stdout')
    .action(chart);
}
