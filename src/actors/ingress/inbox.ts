import { HawserError } from '../../core/errors.ts';
import type { BacklogLimits, Queue } from '../../core/queue.ts';
import type { IngressReport } from '../../core/reports.ts';
import type { DeliveryPolicy } from '../../machines/delivery.ts';
import type { IngressPorts } from '../../machines/ingress.ts';
import type { StopLimits } from '../../machines/pump.ts';
import { createConditions } from '../conditions.ts';
import type { Environment } from '../queue/environment.ts';
import { createOffers, type Offers } from '../queue/offers.ts';
import { createPump, type Pump } from '../queue/pump.ts';
import type { RetentionSettings } from '../queue/settings.ts';
import { Delivery, type Deliver, type InboxContext } from './delivery.ts';
import type { DrainSettings } from './settings.ts';
import { createSupersedeScan } from './supersede.ts';

/** Everything an ingress actor works with. The runtime, `hawser/channels` and `ingressMachine` each build one. */
export interface Inbox extends IngressPorts {
  readonly admission: Offers;
  readonly pump: Pump;
  /** The deliveries whose events are not yet settled. */
  unsettled(): Delivery[];
  /** Asks `shouldSupersedePending` about the waiting events that it has not yet seen. */
  supersede(): Promise<void>;
  /** Resolves when no admission, exchange or handler call is outstanding. */
  whenIdle(): Promise<void>;
}

export interface InboxOptions {
  queue: Queue;
  environment: Environment<IngressReport>;
  deliver: Deliver;
  /** With it, even an event that keeps crashing the process is set aside by a delivery: see `refuseIfGivenUp`. */
  onDeadLetter?: InboxContext['onDeadLetter'];
  /** A row that keeps crashing is left to a worker, so that `onDeadLetter` is called for it too. */
  setsAsideByWorker?: true | undefined;
  drain: DrainSettings;
  backlog: BacklogLimits;
  stopLimits: StopLimits;
  autoStart: boolean;
  retention?: RetentionSettings;
  pollIntervalMs?: number;
  /** Claims only when asked to. */
  onDemand?: boolean;
  /** Control events handled at once, beside the `startLimit`. Default: none. */
  controlLimit?: number;
  appendRetryDelaysMs?: readonly number[];
  stoppedError?: () => Error;
}

export function ingressStoppedError(): Error {
  return new HawserError(
    'ingress_stopped',
    'The inbox is not accepting events, so this one was not stored.',
    'Do not acknowledge it; offer it again after a start.',
  );
}

export function createInbox(options: InboxOptions): Inbox {
  const { queue, environment, drain } = options;
  const conditions = createConditions();
  let calls = 0;
  const unsettled = (): Delivery[] => (pump.jobs() as Delivery[]).filter((job) => job.isUnsettled);

  const policy: DeliveryPolicy = {
    ...drain.retryPolicy,
    stallLimitMs: drain.adoptionStallTimeoutMs,
  };
  const context: InboxContext = {
    environment,
    policy,
    deliver: options.deliver,
    onDeadLetter: options.onDeadLetter,
    classify: drain.resolveNonRetryableFailure,
    countCall(change) {
      calls += change;
      conditions.check();
    },
  };

  const { shouldSupersedePending } = drain;
  const supersede =
    shouldSupersedePending && createSupersedeScan(queue, context, shouldSupersedePending);
  // A new worker starts after `onClaimed`, so that scan misses its delivery.
  if (supersede && !options.onDemand) context.onStarted = (delivery) => void supersede([delivery]);

  const admission = createOffers({
    queue,
    environment,
    limits: options.backlog,
    delaysMs: options.appendRetryDelaysMs,
    stoppedError: options.stoppedError ?? ingressStoppedError,
  });

  const pump: Pump = createPump({
    queue,
    environment,
    worker: { name: 'delivery', policy },
    claim: {
      limit: drain.startLimit,
      controlLimit: options.controlLimit,
      leaseMs: drain.claimLeaseMs,
      orderBy: drain.orderBy,
    },
    crashLimits: {
      maxAttempts: policy.maxAttempts,
      minAgeMs: policy.deadLetterMinAgeMs,
      byWorker: options.setsAsideByWorker,
    },
    retention: options.retention,
    pollIntervalMs: options.pollIntervalMs,
    onDemand: options.onDemand,
    onClaimed: supersede && !options.onDemand ? () => void supersede(unsettled()) : undefined,
    createJob: (claim, slot) => new Delivery(claim, slot, context),
    onCrashLimit({ id, lane, reason, lastError }) {
      const error = { code: 'crashed', message: lastError! };
      environment.report({ type: 'ingress.dead', id, lane, reason: reason!, error });
    },
  });

  return {
    admission,
    pump,
    unsettled,
    supersede: async () => supersede?.(unsettled()),
    autoStart: options.autoStart,
    stopLimits: options.stopLimits,
    whenAdmitted: () => admission.whenIdle(),
    async whenIdle() {
      // Each of the three can give another something to do.
      do {
        await admission.whenIdle();
        await conditions.until(() => calls === 0);
        await pump.whenIdle();
      } while (!(admission.isIdle() && calls === 0 && pump.isIdle()));
    },
  };
}
