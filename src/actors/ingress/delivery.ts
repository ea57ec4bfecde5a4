import { describeError, HawserError } from '../../core/errors.ts';
import { toIngressClaim, type IngressClaim } from '../../core/ingress-queue.ts';
import type { Effects } from '../../core/effects.ts';
import type { Claim, NextRow, Settlement } from '../../core/queue.ts';
import type { Fault, IngressReport } from '../../core/reports.ts';
import type { AbortReason, DeliveryEvent } from '../../machines/delivery.ts';
import type { DeliveryJob, DeliveryPolicy } from '../../machines/delivery.ts';
import { isOutOfAttempts, permanentFailureOf } from '../../machines/retry/failed-turn.ts';
import type { Classifier, PermanentFailure } from '../../machines/retry/failed-turn.ts';
import type { Crash } from '../../machines/shared/orphans.ts';
import { containListeners } from '../contain-listeners.ts';
import type { Environment } from '../queue/environment.ts';
import type { Job, Slot } from '../queue/worker-pool.ts';
import { withLazySignal } from './lazy-signal.ts';
import {
  IngressAdoptionLostError,
  type DeliveryResult,
  type IngressLifecycle,
} from './lifecycle.ts';

export type Deliver = (
  delivery: Delivery,
) => DeliveryResult | void | Promise<DeliveryResult | void>;

/** What commits with a dead letter. */
export type Aftermath = Pick<
  Settlement & { kind: 'fail' },
  'also' | 'next' | 'effects' | 'progress'
>;

/** What the deliveries of one inbox share. */
export interface InboxContext {
  environment: Environment<IngressReport>;
  deliver: Deliver;
  policy: DeliveryPolicy;
  classify: Classifier | undefined;
  /** A handler call has begun, or has returned, whatever became of its claim. */
  countCall(change: 1 | -1): void;
  /** It must not throw. */
  onDeadLetter?(delivery: Delivery, reason: string, error: Fault): Aftermath;
  onStarted?(delivery: Delivery): void;
}

const ABORTS: Record<AbortReason, [problem: string, remedy: string]> = {
  stopped: ['Hawser is stopping.', 'Return now; the event stays in the queue.'],
  stalled: [
    'The handler ran past its time limit.',
    'Make it finish sooner, show progress, or raise the limit.',
  ],
  superseded: [
    'This event was cancelled, or replaced by a newer one.',
    'Return now; it will not be retried.',
  ],
  lost: ['The claim on this event was taken over.', 'Return now; its new owner handles it.'],
};

/**
 * One claimed event on its way through a delivery actor. It turns what the handler does into the
 * chart's events, and the chart's decisions into writes. It decides only in `abandon`, when the chart is gone.
 */
export class Delivery implements DeliveryJob, Job {
  readonly claim: Claim;
  /** The row's progress, with what this delivery has saved. */
  progress: string | undefined;
  readonly #slot: Slot<DeliveryEvent>;
  readonly #inbox: InboxContext;
  #controller: AbortController | undefined;
  #abortReason: HawserError | undefined;
  #returned: Promise<void> | undefined;
  #failure: { error: unknown; permanent: PermanentFailure | undefined } | undefined;
  #effects: Effects | undefined;
  #dismissal: Effects | undefined;
  #next: NextRow | undefined;
  #wasDismissed = false;
  #wasDeferred = false;
  #adoption: Promise<boolean> | undefined;
  #settlement: Promise<boolean> | undefined;
  #isUnsettled = false;
  #isWaiting = false;
  #hasEnded = false;

  constructor(claim: Claim, slot: Slot<DeliveryEvent>, inbox: InboxContext) {
    this.claim = claim;
    this.#slot = slot;
    this.#inbox = inbox;
    this.progress = claim.progress;
  }

  /** Receives what a listener on the signal throws. The runtime replaces it, to log the error. */
  onListenerError(error: unknown): void {
    this.#inbox.environment.notifyError(error);
  }

  /** This delivery still holds its event, and has not settled it. */
  get isUnsettled(): boolean {
    return this.#isUnsettled;
  }

  /** Made on first use: most handlers never ask. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      containListeners(this.#controller.signal, (error) => this.onListenerError(error));
    }
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  /** What commits with the event, if the handler's return completes it. `next` then heads its lane. */
  commitWith(effects: Effects, next?: NextRow): void {
    this.#effects = effects;
    this.#next = next;
  }

  /** Writes without settling, and resolves to false if the claim has ended. A `waiting` row is not charged for a crash. */
  async hold(effects: Effects, progress?: string, waiting?: boolean): Promise<boolean> {
    if (this.#hasEnded) return false;
    this.progress = progress ?? this.progress;
    this.#isWaiting = waiting ?? this.#isWaiting;
    return this.#slot.write({ kind: 'hold', effects, progress, waiting });
  }

  /** Call it before running the application's code. It throws if a sweep has found that the event keeps crashing the process. */
  refuseIfGivenUp(): void {
    const { reason, lastError: message = '' } = this.claim;
    if (reason === undefined) return;
    const error = HawserError.from({ code: 'crashed', message });
    this.#failure = { error, permanent: { reason, message } };
    throw error;
  }

  keepAlive(): void {
    this.#slot.send({ type: 'keepAlive' });
  }

  /** Suspends the stall limit until the next `keepAlive`. */
  wait(): void {
    this.#slot.send({ type: 'wait' });
  }

  postpone(waitMs: number): void {
    this.#slot.send({ type: 'postpone', waitMs });
  }

  /** Ends the event with no retry, and commits `effects` with that. False if it had already ended. */
  async supersede(effects?: Effects): Promise<boolean> {
    if (this.#dismissal) return false;
    this.#dismissal = effects ?? {};
    this.#slot.send({ type: 'supersede' });
    await Promise.resolve();
    return this.#wasDismissed && (await this.#settlement!);
  }

  /** The claim, as application code is given it. */
  event(): IngressClaim {
    return toIngressClaim(this.claim, this.#inbox.environment.now());
  }

  lifecycle(): IngressLifecycle {
    return withLazySignal('abortSignal', this, {
      admission: 'exclusive' as const,
      onDeferred: () => this.#defer('defer'),
      onAdoptionFinalizing: () => this.#defer('finalize'),
      onAdopted: async () => {
        this.#slot.send({ type: 'adopt' });
        // From an abort listener, the chart handles the event only once its transition is over.
        await Promise.resolve();
        if (!(await this.#adoption)) throw new IngressAdoptionLostError();
      },
      onAbandoned: async () => {
        this.#fail(
          new HawserError('abandoned', 'The consumer gave the event back.', 'It will be retried.'),
        );
        await Promise.resolve();
        await this.#settlement;
      },
    });
  }

  run(): void {
    this.#inbox.countCall(1);
    this.#isUnsettled = true;
    this.#returned = this.#handle();
    this.#inbox.onStarted?.(this);
  }

  abort(reason: AbortReason): void {
    this.#abortReason ??= new HawserError(`delivery_${reason}`, ...ABORTS[reason]);
    this.#controller?.abort(this.#abortReason);
    if (reason === 'stalled') this.#fail(this.#abortReason);
  }

  async whenReturned(): Promise<void> {
    await this.#returned;
  }

  complete(): void {
    this.#adoption = this.#complete(this.#effects, this.#next);
  }

  tryToComplete(): void {
    this.#complete(this.#effects).then(
      () => this.#slot.send({ type: 'committed' }),
      (error: unknown) => this.#fail(error),
    );
  }

  dismiss(): void {
    this.#wasDismissed = true;
    void this.#complete(this.#dismissal);
  }

  retry(delayMs: number): void {
    const { id, lane, attempts } = this.claim;
    const dueAt = this.#inbox.environment.now() + delayMs;
    const error = this.#inbox.environment.toFault(this.#failure!.error);
    void this.#settle(
      { kind: 'release', dueAt, error: error.message },
      { type: 'ingress.retrying', id, lane, attempts, dueAt, error },
    );
  }

  deadLetter(): void {
    const { id, lane } = this.claim;
    const { error: thrown, permanent } = this.#failure!;
    const reason = permanent?.reason ?? 'retry-limit-exceeded';
    const { message } = this.#inbox.environment.toFault(permanent?.message ?? thrown);
    const error = { ...this.#inbox.environment.toFault(thrown), message };
    const aftermath = this.#inbox.onDeadLetter?.(this, reason, error);
    const reports = [id, ...(aftermath?.also ?? [])].map((each): IngressReport => ({
      type: 'ingress.dead',
      id: each,
      lane,
      reason,
      error,
    }));
    void this.#settle({ kind: 'fail', reason, message, ...aftermath }, ...reports);
  }

  giveBack(delayMs?: number): void {
    const dueAt = delayMs && this.#inbox.environment.now() + delayMs;
    void this.#settle({ kind: 'release', refund: true, dueAt });
  }

  /** The chart is gone, so this settles the event in its place. */
  abandon(crash: Crash | undefined, ranAlone: boolean): void {
    if (this.#settlement) return;
    this.abort('stopped');
    if (!crash || (this.#isWaiting && !crash.isOwn)) return this.giveBack();
    const { countedAttempts: attempts, queuedAt } = this.claim;
    const { policy, environment } = this.#inbox;
    const isCause = crash.isOwn || ranAlone;
    // The claim is left to expire, as if the process had crashed, and the store then works out which
    // event is the cause. That takes as long as a lease, so a first attempt is simply retried.
    if (!isCause && attempts > 1) return;
    const error = new HawserError(
      'crashed',
      `The endpoint crashed while handling it (${describeError(crash.error)}).`,
      'Report this as a bug in Hawser.',
    );
    this.#failure = { error, permanent: undefined };
    if (isCause && isOutOfAttempts(policy, attempts, environment.now() - queuedAt))
      this.deadLetter();
    else this.retry(0);
  }

  end(): void {
    this.#hasEnded = true;
    this.#isUnsettled = false;
  }

  async #handle(): Promise<void> {
    // Leaves the chart's transition first, so that a handler is free to run actors of its own.
    await Promise.resolve();
    try {
      const result = await this.#inbox.deliver(this);
      if (result?.kind === 'failed-retryable') this.#fail(result.error);
      else if (result?.kind === 'deferred') this.#slot.send({ type: 'defer' });
      else if (result?.kind === 'completed' && !this.#wasDeferred)
        this.#slot.send({ type: 'adopt' });
      else this.#slot.send({ type: this.#effects?.sql ? 'returnedWithSql' : 'returned' });
    } catch (error) {
      this.#fail(error);
    }
    this.#inbox.countCall(-1);
  }

  #defer(type: 'defer' | 'finalize'): void {
    this.#wasDeferred = true;
    this.#slot.send({ type });
  }

  #fail(error: unknown): void {
    if (this.#hasEnded) return;
    const { countedAttempts: attempts, queuedAt } = this.claim;
    this.#failure ??= { error, permanent: permanentFailureOf(error, this.#inbox.classify) };
    const ageMs = this.#inbox.environment.now() - queuedAt;
    const permanent = this.#failure.permanent !== undefined;
    this.#slot.send({ type: 'failed', permanent, attempts, ageMs });
  }

  #complete(effects: Effects | undefined, next?: NextRow): Promise<boolean> {
    const { id, lane, attempts } = this.claim;
    // The store keeps progress after completion, and an event's progress holds message content.
    const progress = this.progress === undefined ? undefined : 'null';
    return this.#settle(
      { kind: 'complete', effects, progress, next },
      { type: 'ingress.completed', id, lane, attempts },
    );
  }

  #settle(settlement: Settlement, ...reports: IngressReport[]): Promise<boolean> {
    this.#isUnsettled = false;
    return (this.#settlement = this.#slot.write(settlement).then((written) => {
      if (written) for (const report of reports) this.#inbox.environment.report(report);
      return written;
    }));
  }
}
