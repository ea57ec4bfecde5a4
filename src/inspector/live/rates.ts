import type { Subscription } from 'rxjs';
import type { ObservedRuntime } from '../observed.ts';

type Outcome = 'received' | 'handled' | 'sent' | 'failed';

/** The whole runtime's activity over `seconds`, which is about 1. The outcomes are rates per second. */
export type Sample = Record<Outcome | 'backlog' | 'seconds', number>;

const MAX_SAMPLES = 120;
const OUTCOME_OF_EVENT: Record<string, Outcome> = {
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

const NO_OUTCOMES = { received: 0, handled: 0, sent: 0, failed: 0 };

const empty = (): Sample => ({ ...NO_OUTCOMES, backlog: 0, seconds: 0 });

export class RateLog {
  /** Counts since `since`, in epoch milliseconds. A duplicate counts as `repeated`, not `received`. */
  readonly totals = { received: 0, repeated: 0, handled: 0, sent: 0, failed: 0, since: Date.now() };
  /** Oldest first. */
  readonly samples: Sample[] = [];
  readonly #timer: NodeJS.Timeout;
  readonly #subscription: Subscription;

  constructor(runtime: ObservedRuntime) {
    let current = empty();
    let since = performance.now();

    this.#timer = setInterval(() => {
      // Timers fire late in a busy process, so the rates are divided by the time that really passed.
      const now = performance.now();
      current.seconds = Math.round(now - since) / 1000;
      for (const key of Object.keys(NO_OUTCOMES) as Outcome[]) {
        current[key] = Math.round((100 * current[key]) / current.seconds) / 100;
      }
      const { endpoints, removed = [] } = runtime.status();
      for (const { inbox, outbox } of [...endpoints, ...removed]) {
        current.backlog += inbox.backlog + outbox.backlog;
      }
      if (this.samples.push(current) > MAX_SAMPLES) this.samples.shift();
      current = empty();
      since = now;
    }, 1000);
    this.#subscription = runtime.events$.subscribe(({ type, duplicate }) => {
      const key = OUTCOME_OF_EVENT[type];
      if (!key) return;
      this.totals[duplicate ? 'repeated' : key] += 1;
      if (!duplicate) current[key] += 1;
    });
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#subscription.unsubscribe();
  }
}
