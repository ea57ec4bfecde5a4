import type { Command } from 'commander';
import { aboutBot, aboutEndpoint, type Finding } from '../../inspector/operator/findings.ts';
import { HELD_AFTER_MS } from '../../inspector/operator/held.ts';
import type { Operator } from '../../inspector/operator/index.ts';
import { totalsOf, type EndpointOverview } from '../../inspector/operator/overview.ts';
import { counted, span } from '../../inspector/operator/words.ts';
import { jsonOption, printJson, printLines, printRange } from '../operate/output.ts';
import { configArgument, endpointOption, operate, skipOption } from '../operate/session.ts';
import { toWholeNumber } from '../whole-number.ts';

interface Options {
  endpoint?: string;
  skip?: number;
  limit: number;
  json?: boolean;
}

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

function print(findings: Finding[], ...notes: string[]): void {
  const blocks = [...findings.map(describe), ...notes.map((note) => [note])];
  for (const [index, lines] of blocks.entries()) printLines(...(index > 0 ? [''] : []), ...lines);
}

/** What is in the store although no conversation is held up. */
function describeRest(endpoints: EndpointOverview[]): string {
  const { backlog, dead, parked } = totalsOf(endpoints);
  return [
    'No conversation is held up.',
    backlog > 0 && `${counted(backlog, 'message')} queued in the last ${span(HELD_AFTER_MS)}.`,
    dead + parked > 0 && `${dead} dead and ${parked} parked: see "hawser dead list".`,
  ]
    .filter(Boolean)
    .join(' ');
}

async function explainAll(operator: Operator, options: Options): Promise<void> {
  const { endpoint, skip = 0, limit } = options;
  const survey = await operator.survey({ endpoint });
  const { overview } = survey;
  const { findings, total, hasUncounted } = await survey.heldUp({ skip, limit });
  if (options.json) printJson(findings);
  else {
    const endpoints = overview.endpoints.filter(({ id }) => (endpoint ?? id) === id);
    const links = endpoints
      .filter(
        ({ state, inbox, outbox }) => state !== 'unserved' || inbox.backlog + outbox.backlog > 0,
      )
      .map((one) => aboutEndpoint(one, overview.at));
    const causes = [aboutBot(overview), ...links].filter((cause) => cause !== undefined);
    print([...causes, ...findings], ...(total === 0 ? [describeRest(endpoints)] : []));
  }
  printRange(skip, findings.length, total, hasUncounted);
}

export function define(command: Command): void {
  command
    .addArgument(configArgument())
    .argument('[conversation]', 'its id, such as help, 42 or general/7; default: those held up')
    .addOption(endpointOption())
    .option('--limit <count>', 'the most conversations to explain', toWholeNumber, 50)
    .addOption(skipOption())
    .addOption(jsonOption())
    .action((file: string, name: string | undefined, options: Options) =>
      operate(file, async ({ operator }) => {
        if (name === undefined) return explainAll(operator, options);
        const findings = await operator.why(name, { endpoint: options.endpoint });
        (options.json ? printJson : print)(findings);
      }),
    );
}
