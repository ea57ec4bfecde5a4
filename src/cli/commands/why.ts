import type { Command } from 'commander';
import { BLOCKED_AFTER_MS, findBlocked } from '../../inspector/operator/blocked.ts';
import { explainBot, explainEndpoint, type Finding } from '../../inspector/operator/explain.ts';
import { pluralize, formatDuration, fromNow } from '../../inspector/operator/format.ts';
import type { Operator } from '../../inspector/operator/index.ts';
import { totalsOf, type EndpointOverview } from '../../inspector/operator/overview.ts';
import { nextOf } from '../../inspector/operator/timers.ts';
import { CONFIG, ENDPOINT, JSON_OUTPUT, SKIP, toWholeNumber } from '../args.ts';
import { printJson, printLines, printRange } from '../operate/output.ts';
import { operate, type Session } from '../operate/session.ts';

interface Options {
  endpoint?: string;
  skip?: number;
  limit: number;
  json?: boolean;
}

function describe(finding: Finding): string[] {
  const { endpoint, direction, conversation, since, problem, remedy } = finding;
  const where = [endpoint, direction && `${direction}box`, conversation].filter(Boolean).join(', ');
  const when =
    since && `${new Date(since).toISOString()} (${formatDuration(Date.now() - since)} ago)`;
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
function describeRest(endpoints: EndpointOverview[], now: number): string {
  const { backlog, dead, parked, timers, questions } = totalsOf(endpoints);
  const dueAt = nextOf(endpoints, 1)[0]?.dueAt;
  return [
    'No conversation is held up.',
    backlog > 0 &&
      `${pluralize(backlog, 'message')} queued in the last ${formatDuration(BLOCKED_AFTER_MS)}.`,
    dead + parked > 0 && `${dead} dead and ${parked} parked: see "hawser dead list".`,
    timers + questions > 0 &&
      `${pluralize(timers, 'timer')} set and ${pluralize(questions, 'question')} open.`,
    dueAt !== undefined && `The next is due ${fromNow(dueAt, now)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

async function explainAll(operator: Operator, options: Options): Promise<void> {
  const { endpoint, skip = 0, limit } = options;
  const view = await operator.view({ endpoint });
  const { overview } = view;
  const { findings, total, hasUncounted } = await findBlocked(view, { skip, limit });
  if (options.json) printJson(findings);
  else {
    const endpoints = overview.endpoints.filter(({ id }) => (endpoint ?? id) === id);
    const outages = endpoints
      .filter(
        ({ state, inbox, outbox, timers, questions }) =>
          state !== 'unserved' || inbox.backlog + outbox.backlog + timers + questions > 0,
      )
      .map((each) => explainEndpoint(each, overview.at));
    const causes = [explainBot(overview), ...outages].filter((cause) => cause !== undefined);
    print([...causes, ...findings], ...(total === 0 ? [describeRest(endpoints, overview.at)] : []));
  }
  printRange(skip, findings.length, total, hasUncounted);
}

async function why(
  { operator }: Session,
  name: string | undefined,
  options: Options,
): Promise<void> {
  if (name === undefined) return explainAll(operator, options);
  const findings = await operator.why(name, { endpoint: options.endpoint });
  (options.json ? printJson : print)(findings);
}

export function define(command: Command): void {
  command
    .addArgument(CONFIG)
    .argument('[conversation]', 'its id, such as help, 42 or general/7; default: those held up')
    .addOption(ENDPOINT)
    .option('--limit <count>', 'the most conversations to explain', toWholeNumber, 50)
    .addOption(SKIP)
    .addOption(JSON_OUTPUT)
    .action(operate(why));
}
