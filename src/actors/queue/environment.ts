import { createClockSteps, type ClockSteps } from '../../core/clock-steps.ts';
import { systemClock } from '../../core/clock.ts';
import { toFault } from '../../core/errors.ts';
import { withMonotonic, type MonotonicClock } from '../../core/monotonic.ts';
import type { Fault, QueueReport } from '../../core/reports.ts';
import { redact as redactShapes } from '../../core/secrets.ts';
import { contain } from '../contain.ts';

/** What the parts of one inbox or outbox share. */
export interface Environment<Report> {
  /** The wall clock, for dates. */
  now(): number;
  /** For spans. It means nothing in another process. */
  monotonic(): number;
  /** A queue's admission and its pump share these, so that whichever writes first tells the store. */
  readonly clockSteps: ClockSteps;
  toFault(error: unknown): Fault;
  /** Never throws. */
  report(report: Report | QueueReport): void;
  /** Adds an observer, and returns a function that unsubscribes. */
  observe: (observer: (report: Report | QueueReport) => void) => () => void;
  /**
   * Notes how a write to the store went. Only a change is reported. A failed exchange is still owed,
   * so only its own success clears it.
   */
  noteWrite(failure?: { error: unknown }, kind?: 'exchange' | 'other'): void;
  /** Tells the application of an error that changed nothing. */
  reportError(error: unknown): void;
  /** Why the store is failing, while it is. */
  readonly storeFault: Fault | undefined;
}

/** The share of it that knows nothing of direction. */
export type QueueEnvironment = Omit<Environment<never>, 'observe'>;

export interface EnvironmentOptions {
  clock?: MonotonicClock;
  /** Given where the queue has other users in this process. */
  clockSteps?: ClockSteps;
  redact?: (text: string) => string;
  /** Hears of each failed call to the store, and of each complaint. */
  onError?: (error: unknown) => void;
}

export function createEnvironment<Report>(options: EnvironmentOptions): Environment<Report> {
  const { clock = withMonotonic(systemClock), redact = redactShapes, onError } = options;
  const observers = new Set<(report: Report | QueueReport) => void>();
  const faults: Partial<Record<'exchange' | 'other', Fault>> = {};
  let storeFault: Fault | undefined;

  function report(made: Report | QueueReport): void {
    for (const observer of observers) contain(() => observer(made));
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
    reportError: (error) => contain(() => onError?.(error)),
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

/** Observes queues that share a store: it has failed when the first says so, until the last recovers. */
export function observeTogether<Report extends { type: string }>(
  environments: readonly Pick<Environment<Report>, 'observe' | 'storeFault'>[],
  observer: (report: Report | QueueReport) => void,
): void {
  let toldCode: string | undefined;
  function hear(made: Report | QueueReport): void {
    if (made.type !== 'store.failed' && made.type !== 'store.restored') return observer(made);
    const error = environments.find(({ storeFault }) => storeFault)?.storeFault;
    if (error?.code === toldCode) return;
    toldCode = error?.code;
    observer(error ? { type: 'store.failed', error } : { type: 'store.restored' });
  }
  for (const environment of environments) environment.observe(hear);
}
