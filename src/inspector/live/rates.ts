import type { ObservedRuntime } from '../observed.ts';

/** One second of the whole runtime. The first four are per second. */
export type Sample = Record<'received' | 'handled' | 'sent' | 'failed' | 'backlog', number>;

export interface RateLog {
  /** Oldest first. */
  readonly samples: readonly Sample[];
  stop(): void;
}

const KEPT = 120;
const COUNTED: Record<string, keyof Sample> = {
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

const empty = (): Sample => ({ received: 0, handled: 0, sent: 0, failed: 0, backlog: 0 });

export function recordRates(runtime: ObservedRuntime): RateLog {
  const samples: Sample[] = [];
  let current = empty();
  let since = performance.now();

  const timer = setInterval(() => {
    // A busy process is late for its timers, and must not seem faster for it.
    const seconds = (performance.now() - since) / 1000;
    for (const key of new Set(Object.values(COUNTED))) {
      current[key] = Math.round((10 * current[key]) / seconds) / 10;
    }
    for (const { inbox, outbox } of runtime.status().endpoints) {
      current.backlog += inbox.backlog + outbox.backlog;
    }
    if (samples.push(current) > KEPT) samples.shift();
    current = empty();
    since = performance.now();
  }, 1000);
  const subscription = runtime.events$.subscribe(({ type }) => {
    const key = COUNTED[type];
    if (key) current[key] += 1;
  });
  return {
    samples,
    stop() {
      clearInterval(timer);
      subscription.unsubscribe();
    },
  };
}
