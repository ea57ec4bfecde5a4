import type { Command } from 'commander';
import { explainBot } from '../../inspector/operator/explain.ts';
import { fromNow, formatDuration } from '../../inspector/operator/format.ts';
import type { Overview, QueueOverview } from '../../inspector/operator/overview.ts';
import { configArgument, jsonOption } from '../args.ts';
import { printJson, printLines, printTable, shorten } from '../operate/output.ts';
import { operate } from '../operate/session.ts';

const HEADS = ['ENDPOINT', 'STATE', 'INBOX', 'OUTBOX', 'DEAD', 'PARKED', 'NEXT TRY', 'LAST ERROR'];
const MAX_ERROR = 300;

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
  if (endpoints.length === 0) return;

  const backlog = ({ backlog, oldestAt }: QueueOverview): string =>
    oldestAt === undefined ? '0' : `${backlog} (oldest ${formatDuration(at - oldestAt)})`;
  printLines('');
  const isShared = hosts.some(({ holds }) => holds);
  printTable(
    isShared ? HEADS.toSpliced(2, 0, 'HELD BY') : HEADS,
    endpoints.map(
      ({ id, state, host, pid, inbox, outbox, nextRetryAt, storeError, error = storeError }) => [
        id,
        storeError ? `${state}, store failing` : state,
        ...(isShared ? [host && `${host} (${pid})`] : []),
        backlog(inbox),
        backlog(outbox),
        inbox.dead + outbox.dead,
        inbox.parked + outbox.parked,
        nextRetryAt === undefined ? undefined : fromNow(nextRetryAt, at),
        error && shorten((storeError ?? error).message, MAX_ERROR),
      ],
    ),
  );
  const errors = endpoints.flatMap(({ storeError, error }) => (storeError ?? error)?.message ?? []);
  if (errors.some((error) => shorten(error, MAX_ERROR) !== error)) {
    console.error('(+n) counts the characters left out. --json has them.');
  }
}

export function define(command: Command): void {
  command
    .addArgument(configArgument())
    .addOption(jsonOption())
    .action((file: string, { json }: { json?: boolean }) =>
      operate(file, async ({ operator }) => (json ? printJson : print)(await operator.status())),
    );
}
