import type { Command } from 'commander';
import { explainBot } from '../../inspector/operator/explain.ts';
import { fromNow, formatDuration } from '../../inspector/operator/format.ts';
import type { Overview, QueueOverview } from '../../inspector/operator/overview.ts';
import { explainOverdue, nextOf } from '../../inspector/operator/timers.ts';
import { CONFIG, JSON_OUTPUT } from '../args.ts';
import { printJson, printLines, printTable, shorten } from '../operate/output.ts';
import { describeDue } from '../operate/due.ts';
import { operate, type Session } from '../operate/session.ts';

const MAX_ERROR = 300;
const MAX_NAME = 40;
const MAX_NEXT = 5;

function printNext({ at, endpoints }: Overview): void {
  const rows = nextOf(endpoints, MAX_NEXT).map((timer) => {
    const { kind, name, conversation, endpoint } = timer;
    return [describeDue(timer, at), kind, shorten(name, MAX_NAME), conversation, endpoint];
  });
  if (rows.length === 0) return;
  printLines('');
  printTable(['NEXT DUE', 'KIND', 'NAME', 'CONVERSATION', 'ENDPOINT'], rows);
}

function print(overview: Overview): void {
  const { at, hosts, endpoints } = overview;
  const botFinding = explainBot(overview);
  const running = hosts
    .filter(({ state }) => state === 'running')
    .map(({ host, pid }) => (host ? `process ${pid} on ${host}` : 'it has posted no status'));
  printLines(
    botFinding
      ? `${botFinding.problem} ${botFinding.remedy}`
      : `${running.length > 1 ? `${running.length} hosts are` : 'A bot is'} running: ${running.join(', ')}.`,
  );
  for (const host of botFinding ? [] : hosts.filter(({ state }) => state === 'unresponsive')) {
    printLines(explainBot({ ...overview, bot: 'unresponsive', hosts: [host] })!.problem);
  }
  for (const overdue of endpoints.flatMap((each) => explainOverdue(each, at) ?? []))
    printLines(`On ${overdue.endpoint}: ${overdue.problem}`);
  if (endpoints.length === 0) return;

  const backlog = ({ backlog, oldestAt }: QueueOverview): string =>
    oldestAt === undefined ? '0' : `${backlog} (oldest ${formatDuration(at - oldestAt)})`;
  printLines('');
  const isShared = hosts.some(({ holds }) => holds);
  const hasTimers = endpoints.some(({ timers, questions }) => timers + questions > 0);
  printTable(
    [
      'ENDPOINT',
      'STATE',
      ...(isShared ? ['HELD BY'] : []),
      'INBOX',
      'OUTBOX',
      'DEAD',
      'PARKED',
      ...(hasTimers ? ['TIMERS', 'QUESTIONS'] : []),
      'NEXT TRY',
      'LAST ERROR',
    ],
    endpoints.map((endpoint) => {
      const { id, state, host, pid, inbox, outbox, timers, questions } = endpoint;
      const { nextRetryAt, storeError, error = storeError } = endpoint;
      return [
        id,
        storeError ? `${state}, store failing` : state,
        ...(isShared ? [host && `${host} (${pid})`] : []),
        backlog(inbox),
        backlog(outbox),
        inbox.dead + outbox.dead,
        inbox.parked + outbox.parked,
        ...(hasTimers ? [timers, questions] : []),
        nextRetryAt === undefined ? undefined : fromNow(nextRetryAt, at),
        error && shorten((storeError ?? error).message, MAX_ERROR),
      ];
    }),
  );
  printNext(overview);
  const errors = endpoints.flatMap(({ storeError, error }) => (storeError ?? error)?.message ?? []);
  if (errors.some((error) => shorten(error, MAX_ERROR) !== error)) {
    console.error('(+n) counts the characters left out. --json has them.');
  }
}

async function status({ operator }: Session, { json }: { json?: boolean }): Promise<void> {
  (json ? printJson : print)(await operator.status());
}

export function define(command: Command): void {
  command.addArgument(CONFIG).addOption(JSON_OUTPUT).action(operate(status));
}
