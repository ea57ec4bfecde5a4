import type { ObservedRuntime } from '../observed.ts';

type Outcome = 'received' | 'handled' | 'sent' | 'failed';

/** About a second of the whole runtime, and exactly `seconds`. The outcomes are per second. */
export type Sample = Record<Outcome | 'backlog' | 'seconds', number>;

/** What this process has done since `since`, in epoch milliseconds. A repeat is not received again. */
export type Totals = Record<Outcome | 'repeated' | 'since', number>;

export interface RateLog {
  readonly totals: Totals;
  /** Oldest first. */
  readonly samples: readonly Sample[];
  stop(): void;
}

const KEPT = 120;
const COUNTED: Record<string, Outcome> = {
  'ingress.admitted': 'received',
  'ingress.completed': 'handled',
  'sender.sent': 'sent',
  'ingress.refused': 'failed',
  'ingress.retrying': 'failed',
  'ingress.dead': 'failed',
  'sender.retrying': 'failed',
  'sender.failed': 'failed',
  'sender.parked': 'failed',
};

const empty = (): Sample => ({
  received: 0,
  handled: 0,
  sent: 0,
  failed: 0,
  backlog: 0,
  seconds: 0,
});

export function recordRates(runtime: ObservedRuntime): RateLog {
  const samples: Sample[] = [];
  const totals = { received: 0, repeated: 0, handled: 0, sent: 0, failed: 0, since: Date.now() };
  let current = empty();
  let since = performance.now();

  const timer = setInterval(() => {
    // A busy process is late for its timers, and must not seem faster for it.
    current.seconds = Math.round(performance.now() - since) / 1000;
    for (const key of new Set(Object.values(COUNTED))) {
      current[key] = Math.round((100 * current[key]) / current.seconds) / 100;
    }
    const { endpoints, removed = [] } = runtime.status();
    for (const { inbox, outbox } of [...endpoints, ...removed]) {
      current.backlog += inbox.backlog + outbox.backlog;
    }
    if (samples.push(current) > KEPT) samples.shift();
    current = empty();
    since = performance.now();
  }, 1000);
  const subscription = runtime.events$.subscribe(({ type, duplicate }) => {
    const key = COUNTED[type];
    if (!key) return;
    totals[duplicate ? 'repeated' : key] += 1;
    if (!duplicate) current[key] += 1;
  });
  return {
    samples,
    totals,
    stop() {
      clearInterval(timer);
      subscription.unsubscribe();
    },
  };
}
