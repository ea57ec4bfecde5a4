import type { Command } from 'commander';
import { explainBot } from '../../inspector/operator/explain.ts';
import { fromNow, formatDuration } from '../../inspector/operator/format.ts';
import type { Overview, QueueOverview } from '../../inspector/operator/overview.ts';
import { CONFIG, JSON_OUTPUT } from '../args.ts';
import { printJson, printLines, printTable, shorten } from '../operate/output.ts';
import { operate, type Session } from '../operate/session.ts';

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

async function status({ operator }: Session, { json }: { json?: boolean }): Promise<void> {
  (json ? printJson : print)(await operator.status());
}

export function define(command: Command): void {
  command.addArgument(CONFIG).addOption(JSON_OUTPUT).action(operate(status));
}
