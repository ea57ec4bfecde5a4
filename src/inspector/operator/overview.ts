/** The processes that run on a store, and the state of each endpoint and its queues. */
import type { TimerKind } from '../../core/effects.ts';
import {
  SLOW_POST_INTERVAL_MS,
  type EndpointCondition,
  type PostedStatus,
} from '../../core/presence.ts';
import type { AccountAddress } from '../../core/queue.ts';
import type { StoreProcess, StatusPost, QueueSummary, StoredAccount } from '../../core/store.ts';

/** `unresponsive`: alive, but it has missed three posts, so it is frozen or cannot write. */
export type BotState = 'running' | 'unresponsive' | 'stopped';

export interface HostOverview {
  state: BotState;
  /** Absent, like the rest, for a process that has posted nothing. */
  host?: string;
  pid?: number;
  /** When it last posted, in epoch milliseconds. */
  seenAt?: number;
  /** On a shared store, the endpoints whose leases it has, if any. */
  holds?: string[];
}

/** A timer, or an open question. */
export interface TimerInfo {
  conversation: string;
  kind: TimerKind;
  name: string;
  /** When it fires or times out, in epoch milliseconds. Absent for a question with no deadline. */
  dueAt?: number;
  /** Both are absent unless it repeats. */
  cron?: string;
  timeZone?: string;
}

export interface QueueOverview {
  backlog: number;
  backlogBytes: number;
  /** When the longest-waiting row was queued, in epoch milliseconds. */
  oldestAt?: number;
  dead: number;
  /** Sends that may or may not have arrived. They are not counted as dead. */
  parked: number;
}

/**
 * `state` is as in `runtime.status()`, or else `unserved` when the running bot lacks this endpoint,
 * or `unknown` when the bot has not said or is unresponsive.
 */
export interface EndpointOverview extends EndpointCondition {
  /** The process that holds it, or that last did. Absent while every host is on standby. */
  host?: string;
  pid?: number;
  inbox: QueueOverview;
  outbox: QueueOverview;
  timers: number;
  /** Open questions. */
  questions: number;
  /** Up to five timers and questions that have yet to fire, soonest first. */
  next: TimerInfo[];
}

/** A store's hosts and endpoints, as `hawser status` shows them. */
export interface Overview {
  /** When this was read, in epoch milliseconds. */
  at: number;
  bot: BotState;
  hosts: HostOverview[];
  endpoints: EndpointOverview[];
}

const MISSED_POSTS = 3;
const BEST_FIRST: readonly BotState[] = ['running', 'unresponsive', 'stopped'];

/** When several hosts post one endpoint, the highest rank is shown. Any other state has rank 2. */
const STATE_RANKS = new Map(Object.entries({ open: 3, standby: 1, stopped: 0, unknown: 0 }));

export function endpointOf({ channel, accountId }: AccountAddress): string {
  return `${channel}~${accountId}`;
}

/** A post dated in the future is stale too: the wall clock has been set back since. */
function isStale({ at, status }: StatusPost, now: number): boolean {
  const { beatMs = SLOW_POST_INTERVAL_MS } = JSON.parse(status) as PostedStatus;
  return Math.abs(now - at) > MISSED_POSTS * beatMs;
}

function toHost({ running, notice, holds }: StoreProcess, now: number): HostOverview {
  const state = !running ? 'stopped' : notice && isStale(notice, now) ? 'unresponsive' : 'running';
  return {
    state,
    host: notice?.host,
    pid: notice?.pid,
    seenAt: notice?.at,
    ...(holds && { holds: holds.map(endpointOf) }),
  };
}

export function toQueueOverview(summary: QueueSummary | undefined): QueueOverview {
  const { backlog = 0, backlogBytes = 0, failed = 0, oldestAt, reasons = [] } = summary ?? {};
  const parked = reasons.find(([reason]) => reason === 'parked')?.[1] ?? 0;
  return { backlog, backlogBytes, oldestAt, dead: failed - parked, parked };
}

/** The rows, timers and questions of these endpoints together. */
export function totalsOf(
  endpoints: EndpointOverview[],
): Record<'backlog' | 'dead' | 'parked' | 'timers' | 'questions', number> {
  const sum = (key: 'backlog' | 'dead' | 'parked'): number =>
    endpoints.reduce((total, { inbox, outbox }) => total + inbox[key] + outbox[key], 0);
  return {
    backlog: sum('backlog'),
    dead: sum('dead'),
    parked: sum('parked'),
    timers: endpoints.reduce((total, { timers }) => total + timers, 0),
    questions: endpoints.reduce((total, { questions }) => total + questions, 0),
  };
}

/** `next` has each endpoint's soonest timers, by its id. */
export function toOverview(
  accounts: StoredAccount[],
  holders: StoreProcess[],
  expected: readonly string[],
  next: ReadonlyMap<string, TimerInfo[]>,
  at: number,
): Overview {
  const hosts = holders.map((holder) => toHost(holder, at));
  const bot = BEST_FIRST.find((best) => hosts.some(({ state }) => state === best)) ?? 'stopped';
  const conditions = new Map<
    string,
    Pick<EndpointOverview, keyof EndpointCondition | 'host' | 'pid'>
  >();
  const ranks = new Map<string, number>();

  holders.forEach(({ notice }, index) => {
    const { state, host, pid } = hosts[index]!;
    const holds = new Set(hosts[index]!.holds);
    if (!notice || (state === 'stopped' && bot !== 'stopped')) return;
    for (const posted of (JSON.parse(notice.status) as PostedStatus).endpoints) {
      // A dead or frozen process's last post is out of date, so only its error is kept.
      const past = { state: state === 'stopped' ? state : 'unknown', nextRetryAt: undefined };
      const condition = { ...posted, ...(state === 'running' ? {} : past) };
      const isHolder = holds.has(posted.id);
      const rank = isHolder ? Infinity : (STATE_RANKS.get(condition.state) ?? 2);
      if (rank <= (ranks.get(posted.id) ?? -1)) continue;
      ranks.set(posted.id, rank);
      const isVacant = posted.state === 'standby' && !isHolder;
      conditions.set(posted.id, isVacant ? condition : { ...condition, host, pid });
    }
  });

  const isPostMissing = holders.some(({ running, notice }) => running && !notice);
  const defaultState = bot === 'stopped' ? 'stopped' : isPostMissing ? 'unknown' : 'unserved';
  const stored = new Map(accounts.map((account) => [endpointOf(account), account]));
  const ids = new Set([...expected, ...conditions.keys(), ...stored.keys()]);
  const endpoints = [...ids].sort().map((id) => ({
    id,
    state: defaultState,
    ...conditions.get(id),
    inbox: toQueueOverview(stored.get(id)?.inbox),
    outbox: toQueueOverview(stored.get(id)?.outbox),
    timers: stored.get(id)?.inbox.timers ?? 0,
    questions: stored.get(id)?.inbox.questions ?? 0,
    next: next.get(id) ?? [],
  }));
  return { at, bot, hosts, endpoints };
}
