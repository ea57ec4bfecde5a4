import type { Command } from 'commander';
import type { Finding } from '../../inspector/operator/findings.ts';
import { span } from '../../inspector/operator/words.ts';
import { jsonOption, printJson, printLines } from '../operate/output.ts';
import { configArgument, endpointOption, operate } from '../operate/session.ts';

function describe(finding: Finding): string[] {
  const { endpoint, direction, conversation, since, problem, remedy } = finding;
  const where = [endpoint, direction && `${direction}box`, conversation].filter(Boolean).join(', ');
  const when = since && `${new Date(since).toISOString()} (${span(Date.now() - since)} ago)`;
  return [
    problem,
    ...(where ? [`  where: ${where}`] : []),
    ...(when ? [`  since: ${when}`] : []),
    `  to do: ${remedy}`,
  ];
}

function print(findings: Finding[]): void {
  if (findings.length === 0) printLines('No conversation is held up.');
  printLines(...findings.flatMap((finding) => ['', ...describe(finding)]).slice(1));
}

export function define(command: Command): void {
  command
    .addArgument(configArgument())
    .argument('[conversation]', 'its id, such as help, 42 or general/7; default: those held up')
    .addOption(endpointOption())
    .addOption(jsonOption())
    .action(
      (
        file: string,
        name: string | undefined,
        { json, ...filter }: { endpoint?: string; json?: boolean },
      ) =>
        operate(file, async ({ operator }) => {
          const findings =
            name === undefined ? operator.blocked(filter) : operator.why(name, filter);
          (json ? printJson : print)(await findings);
        }),
    );
}
