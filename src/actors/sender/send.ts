import { PlatformMessageNotDispatchedError } from '../../core/errors.ts';
import type { MessageReceipt } from '../../core/outbound.ts';
import type { SenderReport } from '../../core/reports.ts';
import type { Claim, Settlement } from '../../core/store.ts';
import type { Nature, NextPart, Outcome, SendJob } from '../../machines/send.ts';
import { readProgress, receiptOf, setbackOf, type Action } from '../../messages/intent.ts';
import { haveOneMaker } from '../../messages/keys.ts';
import type { Slot } from '../queue/ledger.ts';
import type { Job } from '../queue/worker-pool.ts';
import { rejectionOf } from './admission.ts';
import { runAfterHooks } from './after-commit.ts';
import type { Outlet } from './outlet.ts';
import { act, canMake, expectEcho, isPost, post, reconcile, type Call } from './platform.ts';
import { sortError, type RateLimit } from './refusal.ts';
import { Tracker, type Attempt, type OpenPart, type Trouble } from './tracker.ts';

const DEFAULT_SETTLE_MS = 2000;

function trouble(code: string, message: string): Trouble {
  return { reason: code, error: { code, message } };
}

/**
 * One claimed intent on its way through a send actor. It turns the platform's answers into the
 * chart's outcomes, and the chart's decisions into writes.
 */
export class Send implements SendJob, Job {
  readonly #claim: Claim;
  readonly #slot: Slot;
  readonly #outlet: Outlet;
  readonly #tracker: Tracker;
  readonly #attemptTokens = new Map<number, unknown>();
  /** Why the adapter will not have this intent replayed, if it will not. */
  readonly #rejection: string | undefined;
  /** The part as it was before this attempt was marked. */
  #unmarked: OpenPart = { state: 'unsent' };
  #trouble: Trouble;
  /** What the adapter last threw, for a caller who is still waiting. */
  #thrown: unknown;
  /** Of the call that is in flight. */
  #controller: AbortController | undefined;

  constructor(claim: Claim, slot: Slot, outlet: Outlet) {
    this.#claim = claim;
    this.#slot = slot;
    this.#outlet = outlet;
    this.#tracker = new Tracker(claim, (error) => outlet.environment.toFault(error));
    this.#trouble = trouble(
      'retry-limit-exceeded',
      claim.lastError ?? 'The process ended during the send.',
    );
    const { key, to } = this.#tracker.intent;
    const isLive =
      claim.attempts === 1 && claim.progress === undefined && haveOneMaker(key, outlet.firstKey);
    this.#rejection = isLive ? undefined : rejectionOf(outlet.platform, to, 'recovery');
  }

  look(): void {
    const tracker = this.#tracker;
    if (tracker.advance() && tracker.isCleanup && !this.#mustDeleteDraft())
      tracker.set({ state: 'cleared' });
    if (!tracker.advance()) this.#slot.tell({ type: 'next', part: 'none', nature: 'message' });
    else this.#slot.tell({ type: 'next', part: this.#judge(), nature: this.#nature() });
  }

  book(): void {
    this.#slot.tell({ type: 'booked', ...this.#outlet.pacer.book(this.#tracker.intent.to) });
  }

  mark(): void {
    const before = (this.#unmarked = this.#tracker.part);
    const startedAt = before.state === 'attempt_started' ? before.startedAt : this.#now();
    this.#tracker.set({ state: 'attempt_started', startedAt, plain: before.plain });
    // Other hosts must know the marker before its echo can reach them.
    if (this.#outlet.tenancy) expectEcho(this.#call());
    void this.#write({ kind: 'hold' }).then((written) => {
      const hasLapsed = before.state === 'attempt_started' && !this.#keyHolds(before);
      this.#slot.tell({ type: 'marked', isValid: written && !hasLapsed });
    });
  }

  unmark(): void {
    this.#tracker.set(this.#unmarked);
  }

  dispatch(): void {
    void this.#ask((signal) => this.#dispatch(signal));
  }

  reconcile(): void {
    void this.#ask((signal) => this.#reconcile(signal));
  }

  hangUp(): void {
    this.#controller?.abort();
  }

  async #ask(call: (signal: AbortSignal) => Promise<Outcome>): Promise<void> {
    const { signal } = (this.#controller = new AbortController());
    const outcome = await call(signal).catch((): Outcome => ({ kind: 'unknown' }));
    if (signal.aborted) return;
    this.#controller = undefined;
    this.#slot.tell({ type: 'ended', ...outcome });
  }

  async #dispatch(signal: AbortSignal): Promise<Outcome> {
    const { plain } = this.#tracker.part;
    const nature = this.#nature();
    this.#outlet.pacer.use(this.#tracker.intent.to);
    try {
      if (nature === 'draft') return await this.#changeDraft({ plain, signal });
      if (nature === 'action')
        return this.#accept(
          await this.#act(this.#tracker.content as Action, { plain, signal }),
          signal,
        );
      const call = this.#call();
      const { receipt, attemptToken } = await post(call, { plain, signal }, () => this.#lastWord());
      this.#attemptTokens.set(call.position, attemptToken);
      return this.#accept(receipt, signal);
    } catch (error) {
      if (signal.aborted) return { kind: 'unknown' };
      const refusal = sortError(error);
      this.#note(
        error,
        refusal.kind === 'refused' || refusal.kind === 'markup'
          ? 'rejected'
          : 'retry-limit-exceeded',
      );
      if (refusal.kind === 'unknown') this.#doubt();
      if (refusal.kind === 'rate_limited') return this.#waitOut(refusal);
      if (refusal.kind === 'not_dispatched') return this.#passing();
      return { kind: refusal.kind === 'markup' && plain ? 'refused' : refusal.kind };
    }
  }

  async #reconcile(signal: AbortSignal): Promise<Outcome> {
    const { startedAt, doubtedAt } = this.#tracker.part as Attempt;
    const settleMs = this.#outlet.platform.adapter.durableFinal?.settleMs ?? DEFAULT_SETTLE_MS;
    const settledAt = doubtedAt! + settleMs;
    const askedAt = this.#now();
    try {
      const answer = await reconcile(this.#call(), {
        queueId: this.#claim.id,
        platformSendStartedAt: startedAt,
        signal,
      });
      if (answer.status === 'sent') return this.#accept(answer.receipt, signal);
      if (answer.status === 'not_sent') {
        return askedAt >= settledAt
          ? { kind: 'absent' }
          : { kind: 'wait', waitMs: settledAt - this.#now() };
      }
      if (answer.error !== undefined) this.#note(answer.error, 'unresolved');
      return answer.retryable ? this.#passing() : { kind: 'unknown' };
    } catch (error) {
      const refusal = sortError(error);
      this.#note(error, 'unresolved');
      return refusal.kind === 'rate_limited' ? this.#waitOut(refusal) : this.#passing();
    }
  }

  timeOut(): void {
    this.#trouble = trouble('send_timeout', 'The platform did not answer in time.');
    this.#doubt();
  }

  forgetAttempt(): void {
    this.#tracker.set({ state: 'unsent', plain: this.#tracker.part.plain });
  }

  usePlainText(): void {
    this.#tracker.set({ ...this.#tracker.part, plain: true });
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
    if (isDoubtful) this.#tracker.fail('parked', { ...this.#trouble, reason: 'parked' });
    else this.#tracker.fail('failed', this.#trouble);
  }

  park(): void {
    this.failPart();
    this.finish();
  }

  finish(): void {
    const { intent, progress } = this.#tracker;
    const about = { id: this.#claim.id, to: intent.to };
    const setback = setbackOf(progress);
    if (!setback) {
      const receipt = receiptOf(progress, this.#now());
      const restUntil = this.#outlet.pacer.freeAt(intent.to);
      void this.#end({ kind: 'complete', restUntil }, { type: 'sender.sent', ...about, receipt });
      return;
    }
    const { state, reason, error } = setback;
    progress.setAside = true;
    void this.#end(
      { kind: 'fail', reason, message: error.message },
      state === 'parked'
        ? { type: 'sender.parked', ...about, error }
        : { type: 'sender.failed', ...about, reason, error },
    );
  }

  retry(delayMs: number): void {
    const { error } = this.#trouble;
    const dueAt = this.#now() + delayMs;
    const about = {
      id: this.#claim.id,
      to: this.#tracker.intent.to,
      attempts: this.#claim.attempts,
    };
    void this.#putBack(
      { kind: 'release', dueAt, error: error.message },
      { type: 'sender.retrying', ...about, dueAt, error },
    );
  }

  postpone(delayMs: number): void {
    const dueAt = this.#now() + delayMs;
    const about = { id: this.#claim.id, to: this.#tracker.intent.to };
    void this.#putBack(
      { kind: 'release', dueAt, refund: true },
      { type: 'sender.waiting', ...about, dueAt },
    );
  }

  abandon(): void {
    this.hangUp();
    this.postpone(0);
  }

  end(): void {}

  #nature(): Nature {
    const { intent, progress, position, content, isCleanup } = this.#tracker;
    if (isCleanup) return 'draft';
    if (!isPost(content)) return 'action';
    const mayReplaceDraft =
      intent.draftId !== undefined && position === 0 && progress.draft === undefined;
    return mayReplaceDraft && content.kind === 'text' && this.#can('edit') ? 'draft' : 'message';
  }

  #judge(): NextPart {
    const tracker = this.#tracker;
    const hasExpired =
      !tracker.progress.revived && this.#now() >= (tracker.intent.expiresAt ?? Infinity);
    if (this.#rejection !== undefined) return this.#bar('not_allowed', this.#rejection);
    if (tracker.part.state === 'attempt_started' && this.#nature() !== 'message')
      this.forgetAttempt();
    const { part, content } = tracker;
    if (part.state === 'attempt_started') {
      this.#doubt();
      return !hasExpired && this.#keyHolds(part) ? 'keyed' : 'unknown';
    }
    if (hasExpired && !tracker.isCleanup)
      return this.#bar('expired', 'It expired before it could be sent.');
    if (!this.#can(content.kind))
      return this.#bar('unsupported_payload', `The adapter can no longer do "${content.kind}".`);
    return 'unsent';
  }

  #bar(code: string, message: string): 'barred' {
    this.#trouble = trouble(code, this.#outlet.environment.toFault(message).message);
    this.#thrown = undefined;
    return 'barred';
  }

  #can(kind: Tracker['content']['kind']): boolean {
    return canMake(this.#outlet.platform.adapter, { kind });
  }

  #mustDeleteDraft(): boolean {
    const { draft, parts } = this.#tracker.progress;
    const isReplaced = parts.some(({ state }) => state === 'sent');
    return isReplaced && draft !== 'finalized' && draft !== 'retained' && this.#can('delete');
  }

  /** Turns the draft into the first part, or deletes it once the parts are out. */
  async #changeDraft(options: { plain?: boolean; signal: AbortSignal }): Promise<Outcome> {
    const { intent, progress, content, isCleanup } = this.#tracker;
    const draft = await this.#outlet.queue.find({ id: intent.draftId! }).catch((cause: unknown) => {
      throw new PlatformMessageNotDispatchedError('The draft could not be looked up.', { cause });
    });
    const messageId = receiptOf(readProgress(draft?.progress), 0).primaryPlatformMessageId;
    if (messageId === undefined) return { kind: 'refused' };

    const action: Action =
      content.kind === 'text' ? { kind: 'edit', text: content.text } : { kind: 'delete' };
    const receipt = await this.#act({ ...action, messageId }, options);
    if (options.signal.aborted) return { kind: 'unknown' };
    if (!isCleanup) progress.draft = 'finalized';
    this.#tracker.set(isCleanup ? { state: 'cleared' } : { state: 'sent', receipt });
    return { kind: 'accepted' };
  }

  #act(action: Action, options: { plain?: boolean; signal: AbortSignal }): Promise<MessageReceipt> {
    this.#checkLease();
    return act(
      this.#outlet.platform,
      this.#tracker.intent,
      { ...action, messageId: action.messageId! },
      options,
    );
  }

  /** The process may have been frozen since the mark, and another host may have sent this part. */
  #checkLease(): void {
    if (this.#outlet.tenancy?.holds() === false)
      throw new PlatformMessageNotDispatchedError('This host no longer holds the endpoint.');
  }

  /** The last moment at which a lost lease can stop the call, or a caller's abort remove the whole intent. */
  #lastWord(): Promise<never> | undefined {
    this.#checkLease();
    const { id, token } = this.#claim;
    const isUntouched = this.#tracker.position === 0 && this.#unmarked.state === 'unsent';
    if (!isUntouched || !this.#outlet.waiters.isAborted(id)) return undefined;
    const refuse = (): never => {
      throw new PlatformMessageNotDispatchedError('The caller aborted the send.');
    };
    return this.#outlet.withdraw(id, token).then(refuse, refuse);
  }

  #call(position = this.#tracker.position): Call {
    const { platform } = this.#outlet;
    const observe: Call['observe'] = (hook, run) => this.#outlet.observe(this.#claim.id, hook, run);
    return { platform, intent: this.#tracker.intent, position, observe };
  }

  #keyHolds({ startedAt }: Attempt): boolean {
    return (
      this.#now() - startedAt <
      (this.#outlet.platform.adapter.durableFinal?.idempotencyWindowMs ?? -Infinity)
    );
  }

  /** From now on the request is no longer ours to hurry or to stop, so the settling time runs. */
  #doubt(): void {
    const attempt = this.#tracker.part as Attempt;
    this.#tracker.set({ ...attempt, doubtedAt: attempt.doubtedAt ?? this.#now() });
  }

  /** An answer that comes after the chart has moved on must not touch the progress. */
  #accept(receipt: MessageReceipt | undefined, signal: AbortSignal): Outcome {
    if (!signal.aborted)
      this.#tracker.set(receipt ? { state: 'sent', receipt } : { state: 'not_sent' });
    return { kind: 'accepted' };
  }

  #passing(): Outcome {
    return this.#outlet.isOnline() ? { kind: 'retryable' } : { kind: 'wait', waitMs: 0 };
  }

  #waitOut(limit: RateLimit): Outcome {
    this.#outlet.limit(this.#tracker.intent.to, limit);
    return { kind: 'wait', waitMs: limit.waitMs };
  }

  #note(error: unknown, reason: string): void {
    this.#thrown = error;
    this.#trouble = { reason, error: this.#outlet.environment.toFault(error) };
  }

  #write(settlement: Settlement): Promise<boolean> {
    return this.#slot.write({ ...settlement, progress: JSON.stringify(this.#tracker.progress) });
  }

  async #putBack(settlement: Settlement, report: SenderReport): Promise<void> {
    if (!(await this.#write(settlement))) return;
    this.#outlet.environment.report(report);
    this.#outlet.waiters.mustWait(this.#tracker.intent.to);
  }

  async #end(settlement: Settlement, report: SenderReport): Promise<void> {
    if (!(await this.#write(settlement))) return;
    const { progress } = this.#tracker;
    this.#outlet.environment.report(report);
    await runAfterHooks(this.#outlet.hooks, this.#call(0), progress, this.#attemptTokens);
    this.#outlet.waiters.settle(this.#claim.id, { progress, thrown: this.#thrown });
  }

  #now(): number {
    return this.#outlet.environment.now();
  }
}
