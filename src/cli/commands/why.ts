import type { Command } from 'commander';
import type { Finding } from '../../inspector/operator/findings.ts';
import { span } from '../../inspector/operator/words.ts';
import { jsonOption, printJson, printLines } from '../operate/output.ts';
import { configArgument, endpointOption, operate } from '../operate/session.ts';

function describe({ endpoint, direction, since, problem, remedy }: Finding): string[] {
  const where = [endpoint, direction && `${direction}box`].filter(Boolean).join(', ');
  const when = since && `${new Date(since).toISOString()} (${span(Date.now() - since)} ago)`;
  return [
    problem,
    ...(where ? [`  where: ${where}`] : []),
    ...(when ? [`  since: ${when}`] : []),
    `  to do: ${remedy}`,
  ];
}

function print(findings: Finding[]): void {
  printLines(...findings.flatMap((finding) => ['', ...describe(finding)]).slice(1));
}

export function define(command: Command): void {
  command
    .addArgument(configArgument())
    .argument('<conversation>', 'its id, such as help or 42; for a thread, general/7')
    .addOption(endpointOption())
    .addOption(jsonOption())
    .action((file: string, name: string, options: { endpoint?: string; json?: boolean }) =>
      operate(file, async ({ operator }) => {
        (options.json ? printJson : print)(await operator.why(name, options));
      }),
    );
}
