import { InvalidArgumentError, type Command } from 'commander';
import { parseJson } from '../../core/json.ts';
import { toWholeNumber } from '../args.ts';
import { DEFAULT_LIMIT } from '../paths/generate.ts';
import { writePathTests, type PathsFlags } from '../paths/index.ts';
import { exit, printable } from '../terminal.ts';

async function paths(specifier: string, flags: PathsFlags): Promise<never> {
  const { lines, problems } = await writePathTests(specifier, flags);
  const show = (text: string): string => text.split('\n').map(printable).join('\n');
  for (const line of lines) console.log(show(line));
  for (const problem of problems) console.error(`hawser: ${show(problem)}`);
  return exit(problems.length > 0 ? 1 : 0);
}

function toJsonValue(text: string): unknown {
  const value = parseJson(text);
  if (value !== undefined) return value;
  throw new InvalidArgumentError(`It must be JSON, such as '{"max": 2}'.`);
}

function toPercent(text: string): number {
  const percent = Number(/^(\d+(\.\d+)?)%?$/.exec(text)?.[1]);
  // 0.9 is far more likely to mean 90% than 0.9%, which would let nearly anything pass.
  if (percent === 0 || (percent >= 1 && percent <= 100)) return percent;
  throw new InvalidArgumentError('It must be a percentage up to 100, such as 90.');
}

export function define(command: Command): void {
  command
    .argument('<module>', 'a JavaScript or TypeScript module that exports an XState 5 machine')
    .requiredOption('--out <file>', 'the vitest file to write')
    .option('--export <name>', 'which machine or factory, if the module has several')
    .option('--samples <file>', 'input, events, outputs and errors: JSON, YAML or a module')
    .option('--input <json>', "the machine's input", toJsonValue)
    .option('--check', 'write nothing, and fail if the file is not what would be written')
    .option('--min-coverage <percent>', 'fail if fewer of the transitions are covered', toPercent)
    .option('--mutate', 'break the machine in small ways, and list those that the tests miss')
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
