/** Reads timers and open questions, and explains them. No read grows with their number. */
import type { StoredTimer, TimerKind } from '../../core/effects.ts';
import { lanesNamed } from '../../core/lanes.ts';
import type { Counts } from '../../core/queue.ts';
import type { Store, StoredAccount } from '../../core/store.ts';
import { quoteName } from './contents.ts';
import { obstacleOf, type Finding } from './explain.ts';
import { formatDuration, fromNow } from './format.ts';
import { endpointOf, type EndpointOverview, type Overview, type TimerInfo } from './overview.ts';
import type { QueueInfo } from './queues.ts';

const KINDS = ['timer', 'question'] as const;
/** A timer that is this late is overdue. */
const OVERDUE_AFTER_MS = 5000;
const MAX_EXPLAINED = 10;

const BEHIND = {
  awaited: 'a free turn',
  remedy: 'Timers give way to messages. If this lasts, raise concurrency.',
};

export function toTimerInfo({ lane, kind, name, dueAt, rule }: StoredTimer): TimerInfo {
  const [, cron, timeZone] = /^(.*) (\S+)$/.exec(rule ?? '') ?? [];
  return { conversation: lane, kind, name, dueAt, cron, timeZone };
}

function soonestFirst(a: TimerInfo, b: TimerInfo): number {
  return (a.dueAt ?? Number.MAX_VALUE) - (b.dueAt ?? Number.MAX_VALUE);
}

export function isOverdue({ dueAt = Infinity }: TimerInfo, now: number): boolean {
  return now - dueAt >= OVERDUE_AFTER_MS;
}

function kindsIn({ timers, questions }: Counts): TimerKind[] {
  return KINDS.filter((kind) => (kind === 'timer' ? timers : questions));
}

/** By endpoint, the soonest timers and questions that have yet to fire. */
export async function readNext(
  store: Store,
  accounts: StoredAccount[],
  limit: number,
): Promise<Map<string, TimerInfo[]>> {
  const reading = accounts.map(async (account) => {
    const { channel, accountId, inbox } = account;
    const queue = store.queue({ channel, accountId, direction: 'in' });
    const found = await Promise.all(kindsIn(inbox).map((kind) => queue.timers({ kind, limit })));
    const next = found.flat().map(toTimerInfo).sort(soonestFirst).slice(0, limit);
    return [endpointOf(account), next] as const;
  });
  return new Map(await Promise.all(reading));
}

/** The soonest of all these endpoints. */
export function nextOf(
  endpoints: EndpointOverview[],
  limit: number,
): (TimerInfo & { endpoint: string })[] {
  return endpoints
    .flatMap(({ id, next }) => next.map((timer) => ({ endpoint: id, ...timer })))
    .sort(soonestFirst)
    .slice(0, limit);
}

function subjectOf({ kind, name }: TimerInfo): string {
  return `${kind === 'timer' ? 'Timer' : 'The deadline of the question'} ${quoteName(name)}`;
}

function explainLate(
  timer: TimerInfo,
  status: EndpointOverview,
  now: number,
  otherwise = BEHIND,
): Finding {
  const { conversation, dueAt: since } = timer;
  const { awaited, remedy } = obstacleOf(status, 'in', 0, now) ?? otherwise;
  const problem = `${subjectOf(timer)} is overdue by ${formatDuration(now - since!)}, and waits for ${awaited}.`;
  const place = { endpoint: status.id, direction: 'in', conversation } as const;
  return { code: 'overdue', ...place, since, problem, remedy };
}

/** A timer that has not fired is in no queue, so nothing else shows that it is late. */
export function explainOverdue(status: EndpointOverview, now: number): Finding | undefined {
  const [first, second] = status.next.filter((timer) => isOverdue(timer, now));
  const finding = first && explainLate(first, status, now);
  return finding && second
    ? { ...finding, problem: `${finding.problem} Others are overdue too.` }
    : finding;
}

function explainPending(timer: TimerInfo, endpoint: string, now: number): Finding {
  const { conversation, kind, name, dueAt, cron, timeZone } = timer;
  const place = { endpoint, direction: 'in', conversation, dueAt } as const;
  if (kind === 'timer') {
    const repeats = cron === undefined ? '' : ` It repeats at "${cron}", ${timeZone}.`;
    const problem = `${subjectOf(timer)} is due ${fromNow(dueAt!, now)}.${repeats}`;
    return { code: 'timer', ...place, problem, remedy: 'Nothing. It holds no message up.' };
  }
  const end = dueAt === undefined ? 'has no deadline' : `times out ${fromNow(dueAt, now)}`;
  return {
    code: 'question',
    ...place,
    problem: `Question ${quoteName(name)} waits for an answer, and ${end}.`,
    remedy: 'Answer in the conversation. "hawser show" prints the choices.',
  };
}

/** The soonest timers and questions of the conversation with this name. `waits` are its queued rows. */
export async function explainTimers(
  name: string,
  { endpoint, direction, rows, summary }: QueueInfo,
  { endpoints, at }: Overview,
  waits: Finding[],
): Promise<Finding[]> {
  if (direction === 'out') return [];
  const status = endpoints.find(({ id }) => id === endpoint)!;

  function explain(stored: StoredTimer): Finding[] {
    const timer = toTimerInfo(stored);
    const head = waits.find(({ conversation }) => conversation === stored.lane);
    if (head?.id === stored.id) return [];
    if (!isOverdue(timer, at)) return [explainPending(timer, endpoint, at)];
    const ahead = head && { awaited: 'what is ahead of it', remedy: head.remedy };
    return [explainLate(timer, status, at, ahead)];
  }

  const reading = lanesNamed(name, 'in').flatMap((lane) =>
    kindsIn(summary).map(async (kind) => {
      const stored = await rows.timers({ kind, lane, limit: MAX_EXPLAINED + 1 });
      const findings = stored.slice(0, MAX_EXPLAINED).flatMap(explain);
      if (stored.length > MAX_EXPLAINED)
        findings.at(-1)!.problem += ` There are more ${kind}s; "hawser show" lists them all.`;
      return findings;
    }),
  );
  return (await Promise.all(reading)).flat();
}
