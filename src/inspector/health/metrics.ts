import { Counter, Gauge, type Registry } from 'prom-client';
import type { StoredAccount } from '../../core/store.ts';
import type { ObservedEvent, ObservedRuntime } from '../observed.ts';
import { endpointOf, toQueueOverview, type QueueOverview } from '../operator/overview.ts';
import { readNext } from '../operator/timers.ts';
import { readiness } from './probes.ts';

/** Each counter, and the events that it counts, by their `outcome` label if it has one. */
const COUNTERS: [name: string, help: string, counts: string | Record<string, string>][] = [
  [
    'messages',
    'Inbound messages, by what happened to them.',
    {
      admitted: 'ingress.admitted',
      duplicate: 'ingress.admitted twice',
      refused: 'ingress.refused',
      skipped: 'ingress.skipped',
      completed: 'ingress.completed',
      retried: 'ingress.retrying',
      dead: 'ingress.dead',
    },
  ],
  [
    'sends',
    'Outbound messages, by what happened to them.',
    {
      sent: 'sender.sent',
      refused: 'sender.refused',
      retried: 'sender.retrying',
      postponed: 'sender.waiting',
      failed: 'sender.failed',
      parked: 'sender.parked',
    },
  ],
  ['connections', 'Times that a link has opened.', 'link open'],
  ['gaps', 'Reconnections after which events may have been missed.', 'endpoint.gap'],
  ['crashes', "Restarts of an endpoint's actors.", 'account.crashed'],
  ['store_failures', 'Times that the store began to fail.', 'store.failed'],
];

const QUEUE_GAUGES: [name: string, help: string, read: (queue: QueueOverview) => number][] = [
  ['backlog', 'Unfinished rows.', ({ backlog }) => backlog],
  ['backlog_bytes', 'The size of the unfinished rows.', ({ backlogBytes }) => backlogBytes],
  [
    'backlog_age_seconds',
    'How long the oldest unfinished row has been queued.',
    ({ oldestAt }) => (oldestAt === undefined ? 0 : Math.max(0, Date.now() - oldestAt) / 1000),
  ],
  ['dead_letters', 'Rows that failed for good.', ({ dead }) => dead],
  ['parked_sends', 'Sends that may or may not have arrived.', ({ parked }) => parked],
];

/** What the store holds for one endpoint. */
interface Stored extends StoredAccount {
  /** When its next timer or deadline is due, in epoch milliseconds. */
  nextDueAt: number | undefined;
}

/** A gauge has no sample for an endpoint of which it reads `undefined`. */
const TIMER_GAUGES: [name: string, help: string, read: (stored: Stored) => number | undefined][] = [
  ['timers', 'Timers that are set.', ({ inbox }) => inbox.timers ?? 0],
  ['open_questions', 'Questions that wait for an answer.', ({ inbox }) => inbox.questions ?? 0],
  [
    'next_timer_timestamp_seconds',
    "When the next timer or question's deadline is due, in Unix time.",
    ({ nextDueAt }) => nextDueAt && nextDueAt / 1000,
  ],
  [
    'timer_overdue_seconds',
    "How late the most overdue timer or question's deadline is, if it has yet to fire.",
    ({ nextDueAt = Infinity }) => Math.max(0, Date.now() - nextDueAt) / 1000,
  ],
];

type Labels = Record<string, string>;
type Sample = [labels: Labels, value: number];

function keyOf({ type, state, duplicate }: ObservedEvent): string {
  if (type === 'endpoint.state') return `link ${state}`;
  return duplicate ? `${type} twice` : type;
}

async function readStored({ store }: ObservedRuntime): Promise<Stored[]> {
  const accounts = await store.accounts();
  const next = await readNext(store, accounts, 1);
  return accounts.map((each) => ({ ...each, nextDueAt: next.get(endpointOf(each))![0]?.dueAt }));
}

/** Registers the metrics, and returns a function that unregisters them. An event costs one addition. */
export function registerMetrics(runtime: ObservedRuntime, registry: Registry): () => void {
  const names: string[] = [];
  const counters = new Map<string | undefined, Map<string, number>>();
  let reading: Promise<Stored[] | undefined> | undefined;

  function add(
    Kind: typeof Counter | typeof Gauge,
    [name, help]: [string, string],
    labelNames: string[],
    sample: () => Sample[] | Promise<Sample[]>,
  ): void {
    const metric: Counter | Gauge = new Kind({
      name: `hawser_${name}`,
      help,
      labelNames,
      registers: [registry],
      async collect() {
        const samples = await sample();
        metric.reset();
        for (const [labels, value] of samples) metric.inc(labels, value);
      },
    });
    names.push(`hawser_${name}`);
  }

  /** The gauges of one scrape share one read of the store. */
  function stored(): NonNullable<typeof reading> {
    return (reading ??= readStored(runtime)
      .catch(() => undefined)
      .finally(() => (reading = undefined)));
  }

  function samplesOf(key: string, labels: Labels = {}): Sample[] {
    return runtime
      .status()
      .endpoints.map(({ id }) => [{ endpoint: id, ...labels }, counters.get(id)?.get(key) ?? 0]);
  }

  for (const [name, help, counts] of COUNTERS) {
    const metric: [string, string] = [`${name}_total`, help];
    if (typeof counts === 'string') add(Counter, metric, ['endpoint'], () => samplesOf(counts));
    else {
      add(Counter, metric, ['endpoint', 'outcome'], () =>
        Object.entries(counts).flatMap(([outcome, key]) => samplesOf(key, { outcome })),
      );
    }
  }
  for (const [name, help, read] of QUEUE_GAUGES) {
    add(Gauge, [name, help], ['endpoint', 'direction'], async () =>
      ((await stored()) ?? []).flatMap((each): Sample[] => [
        [{ endpoint: endpointOf(each), direction: 'in' }, read(toQueueOverview(each.inbox))],
        [{ endpoint: endpointOf(each), direction: 'out' }, read(toQueueOverview(each.outbox))],
      ]),
    );
  }
  for (const [name, help, read] of TIMER_GAUGES) {
    add(Gauge, [name, help], ['endpoint'], async () =>
      ((await stored()) ?? []).flatMap((each): Sample[] => {
        const value = read(each);
        return value === undefined ? [] : [[{ endpoint: endpointOf(each) }, value]];
      }),
    );
  }
  add(Gauge, ['store_up', '1 if the store can be read and no write is failing.'], [], async () => {
    const isFailing = runtime.status().endpoints.some(({ storeError }) => storeError);
    return [[{}, Number((await stored()) !== undefined && !isFailing)]];
  });
  add(Gauge, ['ready', '1 if the readiness route passes.'], [], () => [
    [{}, Number(readiness(runtime).ok)],
  ]);
  add(Gauge, ['endpoint_up', '1 if the link is open.'], ['endpoint'], () =>
    runtime.status().endpoints.map(({ id, state }) => [{ endpoint: id }, Number(state === 'open')]),
  );

  /** A link that opened after retries is reported open again once it is stable, and counts only once. */
  const unstable = new Set<string | undefined>();
  const subscription = runtime.events$.subscribe((event) => {
    if (event.type === 'endpoint.state') {
      const wasUnstable = unstable.delete(event.endpoint);
      if (event.state === 'open' && event.retries) unstable.add(event.endpoint);
      else if (event.state === 'open' && wasUnstable) return;
    }
    let counts = counters.get(event.endpoint);
    if (!counts) counters.set(event.endpoint, (counts = new Map()));
    const key = keyOf(event);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  });
  return () => {
    subscription.unsubscribe();
    for (const name of names.splice(0)) registry.removeSingleMetric(name);
  };
}
