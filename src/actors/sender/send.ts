import type { Effects } from '../../core/effects.ts';
import type { Claim, Settlement } from '../../core/queue.ts';
import type { Fault, SenderReport } from '../../core/reports.ts';
import { hasAttemptsLeft } from '../../machines/retry/failed-send.ts';
import type { NextPart, SendEvent, SendJob } from '../../machines/send.ts';
import type { Crash } from '../../machines/shared/orphans.ts';
import { receiptOf, findFailedPart } from '../../messages/intent.ts';
import { haveSamePrefix } from '../../messages/keys.ts';
import type { Job, Slot } from '../queue/worker-pool.ts';
import { rejectionOf } from './admission.ts';
import { PlatformCaller } from './caller.ts';
import { recordName } from './names.ts';
import type { Outbox } from './outbox.ts';
import type { LowPacer } from './pacer.ts';
import { canMake, expectEcho } from './platform.ts';
import { ageOf, stampNow, timeOf, type Expiry } from './stamp.ts';
import { recordChange } from './superseded.ts';
import { Tracker, failureOf, type Attempt } from './tracker.ts';
import type { SendEnd } from './waiters.ts';

/** How far ahead of ours another host's clock may be and still be trusted. */
const CLOCK_SKEW_MS = 5000;

/**
 * One claimed intent on its way through a send actor. It finds the next part for the chart, and
 * turns the chart's decisions into writes.
 */
export class Send implements SendJob, Job {
  readonly #claim: Claim;
  readonly #slot: Slot<SendEvent>;
  readonly #outbox: Outbox;
  readonly #tracker: Tracker;
  readonly #caller: PlatformCaller;
  /** Why the adapter forbids replaying this intent, if it does. */
  readonly #rejection: string | undefined;
  readonly #lowPacer: LowPacer | undefined;

  constructor(claim: Claim, slot: Slot<SendEvent>, outbox: Outbox) {
    this.#claim = claim;
    this.#slot = slot;
    this.#outbox = outbox;
    this.#tracker = new Tracker(claim, (error) => outbox.environment.toFault(error));
    this.#caller = new PlatformCaller(claim, this.#tracker, outbox, (outcome) =>
      slot.send({ type: 'ended', ...outcome }),
    );
    const { key, to } = this.#tracker.intent;
    const isLive =
      claim.attempts === 1 && claim.progress === undefined && haveSamePrefix(key, outbox.firstKey);
    this.#rejection = isLive ? undefined : rejectionOf(outbox.platform, to, 'recovery');
    this.#lowPacer = claim.low ? outbox.pacing.pacer.addLow(to, () => this.book()) : undefined;
  }

  findNextPart(): void {
    const tracker = this.#tracker;
    if (tracker.advance() && this.#isNeedlessRemoval()) tracker.set({ state: 'cleared' });
    const hasNext = tracker.advance();
    const part = hasNext ? this.#statusOfPart() : 'none';
    const operation = hasNext ? this.#caller.operation() : 'message';
    this.#slot.send({ type: 'next', part, operation });
  }

  book(): void {
    const editPacer = this.#caller.editPacer();
    const pacer = editPacer ?? this.#lowPacer ?? this.#outbox.pacing.pacer;
    const booking = pacer.book(this.#tracker.intent.to);
    // A low send that must wait in line is called again by its pacer.
    if (!booking) return;
    if (editPacer && !booking.isReserved)
      this.#slot.send({ type: 'ended', kind: 'wait', waitMs: booking.waitMs });
    else this.#slot.send({ type: 'booked', ...booking });
  }

  mark(): void {
    const before = this.#tracker.part;
    const { startedAt, started } =
      before.state === 'attempt_started'
        ? before
        : { startedAt: this.#now(), started: stampNow(this.#outbox) };
    this.#tracker.mark({ state: 'attempt_started', startedAt, started, plain: before.plain });
    // Other hosts must know the part's key before its echo can reach them.
    if (this.#outbox.lease) expectEcho(this.#caller.call());
    void this.#write({ kind: 'hold' }).then((written) => {
      const hasKeyExpired = before.state === 'attempt_started' && !this.#isKeyValid(before);
      this.#slot.send({ type: 'marked', isValid: written && !hasKeyExpired });
    });
  }

  unmark(): void {
    this.#tracker.unmark();
  }

  dispatch(): void {
    this.#caller.dispatch(this.#tracker.isUntouched);
  }

  reconcile(): void {
    this.#caller.reconcile();
  }

  abortCall(): void {
    this.#caller.abortCall();
  }

  timeOut(): void {
    // The chart may go on to another part, which a later `giveBack` must not unmark.
    this.#caller.isPreparing = false;
    this.#tracker.failure = failureOf('send_timeout', 'The platform did not answer in time.');
    this.#caller.markInDoubt();
  }

  forgetAttempt(): void {
    this.#tracker.set({ state: 'unsent', plain: this.#tracker.part.plain });
  }

  usePlainText(): void {
    const { error } = this.#tracker.failure;
    this.#tracker.set({ ...this.#tracker.part, plain: true });
    this.#outbox.environment.report({ type: 'sender.plain', ...this.#about(), error });
  }

  leaveDraft(): void {
    if (this.#tracker.isCleanup) this.#tracker.set({ state: 'cleared' });
    else this.#tracker.progress.draft = 'left';
  }

  retainDraft(): void {
    const tracker = this.#tracker;
    if (tracker.isCleanup) return this.leaveDraft();
    tracker.progress.draft = 'retained';
    tracker.set({ state: 'not_sent' });
  }

  failPart(): void {
    // A refusal of a repeat says nothing of the first call, which may have arrived.
    const isDoubtful =
      this.#tracker.part.state === 'attempt_started' && this.#rejection === undefined;
    if (isDoubtful) this.#tracker.fail('parked', { ...this.#tracker.failure, reason: 'parked' });
    else this.#tracker.fail('failed', this.#tracker.failure);
  }

  park(): void {
    this.failPart();
    this.finish();
  }

  finish(): void {
    const { intent, progress } = this.#tracker;
    const about = this.#about();
    const failed = findFailedPart(progress);
    const naming = this.#results();
    if (!failed) {
      const receipt = receiptOf(progress, this.#now());
      const restMs = this.#outbox.pacing.pacer.closedMs(intent.to);
      const pauseUntil = restMs > 0 ? this.#now() + restMs : undefined;
      void this.#settle(
        { kind: 'complete', pauseUntil, effects: naming },
        { type: 'sender.sent', ...about, receipt },
      );
      return;
    }
    const { state, reason, error } = failed;
    progress.setAside = true;
    // Nothing is missing from the conversation, so it is told nothing.
    const told = reason === 'superseded' ? undefined : this.#effectsOfSettingAside(error);
    const effects = { ...told, ...naming };
    void this.#settle(
      { kind: 'fail', reason, message: error.message, effects },
      state === 'parked'
        ? { type: 'sender.parked', ...about, error }
        : { type: 'sender.failed', ...about, reason, error },
    );
  }

  retry(delayMs: number): void {
    const { error } = this.#tracker.failure;
    const dueAt = this.#now() + delayMs;
    void this.#release(
      { kind: 'release', dueAt, error: error.message },
      { type: 'sender.retrying', ...this.#about(), attempts: this.#claim.attempts, dueAt, error },
    );
  }

  giveBack(delayMs: number): void {
    if (this.#caller.isPreparing) this.unmark();
    const dueAt = this.#now() + delayMs;
    const { longLimit } = this.#caller;
    // The error that left the outcome unknown must be kept, since the part may yet be parked.
    const isDoubted = (this.#tracker.part as Attempt).doubtedAt !== undefined;
    const error = isDoubted ? this.#tracker.failure.error : longLimit;
    void this.#release(
      { kind: 'release', dueAt, refund: true, error: error?.message },
      { type: 'sender.waiting', ...this.#about(), dueAt, ...(longLimit && { error: longLimit }) },
    );
  }

  /** An intent that crashes its own actor spends attempts, or it would stop the endpoint for ever. */
  abandon(crash?: Crash): void {
    this.abortCall();
    if (!crash?.isOwn || !this.#tracker.advance()) return this.giveBack(0);
    const { policy, environment } = this.#outbox;
    const { message } = environment.toFault(crash.error);
    this.#tracker.failure = failureOf(
      'crashed',
      `The endpoint crashed while sending it (${message}).`,
    );
    if (hasAttemptsLeft(policy, this.#claim.attempts)) this.retry(0);
    else this.park();
  }

  end(): void {
    this.#lowPacer?.end();
  }

  protected answerCallers(end: SendEnd): void {
    this.#outbox.waiters.settle(this.#claim.id, end);
  }

  #statusOfPart(): NextPart {
    const tracker = this.#tracker;
    const { expiresAt, expires }: Expiry = tracker.intent;
    const hasExpired =
      !tracker.progress.revived &&
      typeof expiresAt === 'number' &&
      ageOf(this.#outbox, expiresAt, expires) >= 0;
    if (this.#rejection !== undefined) return this.#bar('not_allowed', this.#rejection);
    if (tracker.part.state === 'attempt_started' && this.#caller.operation() !== 'message')
      this.forgetAttempt();
    const { part, content } = tracker;
    if (part.state === 'attempt_started') {
      if (part.doubtedAt === undefined)
        tracker.failure = failureOf('retry-limit-exceeded', whyInterrupted(this.#outbox, part));
      this.#caller.markInDoubt();
      return !hasExpired && this.#isKeyValid(part) ? 'keyed' : 'unknown';
    }
    if (hasExpired && !tracker.isCleanup)
      return this.#bar('expired', 'It expired before it could be sent.');
    if (!canMake(this.#outbox.platform.adapter, content))
      return this.#bar('unsupported_payload', `The adapter can no longer do "${content.kind}".`);
    return 'unsent';
  }

  #bar(code: string, message: string): 'barred' {
    this.#tracker.failure = failureOf(code, this.#outbox.environment.toFault(message).message);
    this.#caller.thrown = undefined;
    return 'barred';
  }

  #results(): Effects | undefined {
    const { intent, progress } = this.#tracker;
    if (intent.name === undefined && !progress.hasChanged) return undefined;
    const { clock, nameTtlMs } = this.#outbox;
    const keepUntil = Math.min(clock.now() + nameTtlMs, Number.MAX_SAFE_INTEGER);
    const results = [
      ...recordName(intent, progress, keepUntil),
      ...recordChange(intent, progress, keepUntil),
    ];
    return results.length > 0 ? { results } : undefined;
  }

  /** The intent must be set aside even if this fails, or it would hold up its destination for ever. */
  #effectsOfSettingAside(error: Fault): Effects | undefined {
    const { intent } = this.#tracker;
    try {
      return intent.isQuiet ? undefined : this.#outbox.onSetAside?.(intent, error);
    } catch (thrown) {
      this.#outbox.hookFailed(this.#claim.id, 'onSetAside', thrown);
      return undefined;
    }
  }

  #isNeedlessRemoval(): boolean {
    const { content, isCleanup } = this.#tracker;
    if (isCleanup) return !this.#mustDeleteDraft();
    return content.kind === 'removeButtons' && !canMake(this.#outbox.platform.adapter, content);
  }

  #mustDeleteDraft(): boolean {
    const { draft, parts } = this.#tracker.progress;
    const isReplaced = parts.some(({ state }) => state === 'sent');
    const canDelete = canMake(this.#outbox.platform.adapter, { kind: 'delete' });
    return isReplaced && draft !== 'finalized' && draft !== 'retained' && canDelete;
  }

  /** A clock step forward looks the same as a machine that slept, so both clocks must allow the repeat. */
  #isKeyValid({ startedAt, started }: Attempt): boolean {
    const windowMs = this.#outbox.platform.adapter.durableFinal?.idempotencyWindowMs ?? -Infinity;
    const ageMs = ageOf(this.#outbox, startedAt, started);
    // A start in the future leaves the age unknown.
    if (ageMs < -CLOCK_SKEW_MS) return windowMs === Infinity;
    return Math.max(ageMs, this.#now() - startedAt) < windowMs;
  }

  #write(settlement: Settlement): Promise<boolean> {
    return this.#slot.write({ ...settlement, progress: JSON.stringify(this.#tracker.progress) });
  }

  async #release(settlement: Settlement, report: SenderReport): Promise<void> {
    if (!(await this.#write(settlement))) return;
    this.#outbox.environment.report(report);
    this.#outbox.waiters.mustWait(this.#tracker.intent.to);
  }

  async #settle(settlement: Settlement, report: SenderReport): Promise<void> {
    if (!(await this.#write(settlement))) return;
    this.#outbox.environment.report(report);
    await this.#caller.runAfterHooks();
    this.answerCallers({ progress: this.#tracker.progress, thrown: this.#caller.thrown });
  }

  #about(): { id: string; to: string } {
    return { id: this.#claim.id, to: this.#tracker.intent.to };
  }

  #now(): number {
    return this.#outbox.environment.now();
  }
}

/** Why an attempt was stored as started, and its outcome never was. */
function whyInterrupted(outbox: Outbox, { started }: Attempt): string {
  const { lease } = outbox;
  const { lastStoreFailure } = outbox.services;
  const startedAt = timeOf(outbox, started);
  if (startedAt === undefined) {
    return lease
      ? 'The host that was sending it stopped, stalled or lost the database, so the outcome was not stored.'
      : 'The process ended during the send.';
  }
  if (lastStoreFailure.at >= startedAt)
    return `The store failed during the send, so the outcome was not stored: ${lastStoreFailure.message}`;
  return lease
    ? 'This host gave up the endpoint during the send: it was reloaded, or went longer than leaseMs without reaching the database.'
    : 'The endpoint was stopped or restarted during the send.';
}
