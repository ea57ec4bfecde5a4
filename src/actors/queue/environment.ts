import { systemClock } from '../../core/clock.ts';
import { createClockSteps, type ClockSteps } from '../../core/clock-steps.ts';
import { toFault } from '../../core/errors.ts';
import { withMonotonic, type MonotonicClock } from '../../core/monotonic.ts';
import type { Fault, QueueReport } from '../../core/reports.ts';
import { redact as redactShapes } from '../../core/secrets.ts';
import { contain } from '../contain.ts';

/** What the actors of one inbox or outbox share. */
export interface Environment<Report> {
  /** The wall clock, for dates. */
  now(): number;
  /** For spans. It means nothing in another process. */
  monotonic(): number;
  /** A queue's admission and its pump share these, so that whichever writes first passes them to the store. */
  readonly clockSteps: ClockSteps;
  toFault(error: unknown): Fault;
  /** Never throws. */
  report(report: Report | QueueReport): void;
  /** Adds an observer, and returns a function that unsubscribes. */
  observe: (observer: (report: Report | QueueReport) => void) => () => void;
  /**
   * Notes how a write to the store went. Only a change is reported. A failed exchange still has writes
   * pending, so only a successful exchange clears its fault.
   */
  noteWrite(failure?: { error: unknown }, kind?: 'exchange' | 'other'): void;
  /** Passes the application an error that changed nothing. */
  notifyError(error: unknown): void;
  /** Why the store is failing, while it is. */
  readonly storeFault: Fault | undefined;
}

/** What code that serves both inboxes and outboxes needs of an `Environment`. */
export type QueueEnvironment = Omit<Environment<never>, 'observe'>;

export interface EnvironmentOptions {
  clock?: MonotonicClock;
  /** Given where the queue has other users in this process. */
  clockSteps?: ClockSteps;
  redact?: (text: string) => string;
  /** Called for each failed call to the store, and by `notifyError`. */
  onError?: (error: unknown) => void;
}

export function createEnvironment<Report>(options: EnvironmentOptions): Environment<Report> {
  const { clock = withMonotonic(systemClock), redact = redactShapes, onError } = options;
  const observers = new Set<(report: Report | QueueReport) => void>();
  const faults: Partial<Record<'exchange' | 'other', Fault>> = {};
  let storeFault: Fault | undefined;

  function report(event: Report | QueueReport): void {
    for (const observer of observers) contain(() => observer(event));
  }

  return {
    now: () => clock.now(),
    monotonic: () => clock.monotonic(),
    clockSteps: options.clockSteps ?? createClockSteps(clock),
    toFault: (error) => toFault(error, redact),
    report,
    observe(observer) {
      observers.add(observer);
      return () => observers.delete(observer);
    },
    notifyError: (error) => contain(() => onError?.(error)),
    noteWrite(failure, kind = 'other') {
      const before = storeFault;
      faults[kind] = failure && toFault(failure.error, redact);
      storeFault = faults.exchange ?? faults.other;
      if (failure) contain(() => onError?.(failure.error));
      if (storeFault?.code === before?.code) return;
      report(storeFault ? { type: 'store.failed', error: storeFault } : { type: 'store.restored' });
    },
    get storeFault() {
      return storeFault;
    },
  };
}

/** Observes queues that share a store: it counts as failed from the first failure until the last queue recovers. */
export function observeTogether<Report extends { type: string }>(
  environments: readonly Pick<Environment<Report>, 'observe' | 'storeFault'>[],
  observer: (report: Report | QueueReport) => void,
): void {
  let reportedCode: string | undefined;
  function forward(report: Report | QueueReport): void {
    if (report.type !== 'store.failed' && report.type !== 'store.restored') return observer(report);
    const error = environments.find(({ storeFault }) => storeFault)?.storeFault;
    if (error?.code === reportedCode) return;
    reportedCode = error?.code;
    observer(error ? { type: 'store.failed', error } : { type: 'store.restored' });
  }
  for (const environment of environments) environment.observe(forward);
}
