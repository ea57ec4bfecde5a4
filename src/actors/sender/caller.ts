import { PlatformMessageNotDispatchedError } from '../../core/errors.ts';
import type { MessageReceipt } from '../../core/outbound.ts';
import type { Claim } from '../../core/queue.ts';
import type { Fault } from '../../core/reports.ts';
import {
  classifySendError,
  isPermanent,
  type RateLimit,
} from '../../machines/retry/failed-send.ts';
import type { Operation, Outcome } from '../../machines/send.ts';
import { lastMessageIdOf, readProgress, receiptOf, textOf } from '../../messages/intent.ts';
import type { Action, NamedMessages, ButtonRemoval } from '../../messages/intent.ts';
import type { Part, Progress } from '../../messages/intent.ts';
import { hasTextIn } from '../../messages/named.ts';
import { containListeners } from '../contain-listeners.ts';
import { checkIsPosted, readName } from './names.ts';
import type { Outbox } from './outbox.ts';
import type { EditPacer } from './pacing.ts';
import { act, attemptContext, canMake, isPost, lookUp, post, reconcile } from './platform.ts';
import type { Call, CallOptions } from './platform.ts';
import { ageOf, stampNow } from './stamp.ts';
import { isSuperseded } from './superseded.ts';
import { failureOf, type Attempt, type Tracker } from './tracker.ts';

const DEFAULT_SETTLE_MS = 2000;

const SUPERSEDED = failureOf(
  'superseded',
  'Its message has been changed since, and this older edit would undo that. Discard it.',
);

/** The edit that makes a draft into this part, if it is only text. */
function toDraftEdit(part: Part): Action | undefined {
  if (part.kind === 'text') return { kind: 'edit', text: part.text };
  if (part.kind !== 'payload') return undefined;
  const { text, formatting, channelData, mediaUrls } = part.payload;
  const isText = formatting && !channelData && !mediaUrls?.length;
  return isText ? { kind: 'edit', text: text!, formatting } : undefined;
}

/** Calls the platform about an intent's current part, and turns its answers into the chart's outcomes. */
export class PlatformCaller {
  /** What the adapter last threw, for whoever still awaits the send. */
  thrown: unknown;
  /** The platform's answer, if it was a rate limit that is worth a warning. */
  longLimit: Fault | undefined;
  /** A post is marked, but still waits for its files or for a hook, so the platform has not been called. */
  isPreparing = false;
  readonly #claim: Claim;
  readonly #tracker: Tracker;
  readonly #outbox: Outbox;
  readonly #onEnded: (outcome: Outcome) => void;
  /** What `beforeSendAttempt` gave for each part. */
  readonly #attemptTokens = new Map<number, unknown>();
  /** Aborts the call that is in flight. */
  #controller: AbortController | undefined;

  constructor(claim: Claim, tracker: Tracker, outbox: Outbox, onEnded: (outcome: Outcome) => void) {
    this.#claim = claim;
    this.#tracker = tracker;
    this.#outbox = outbox;
    this.#onEnded = onEnded;
  }

  operation(): Operation {
    const { intent, progress, position, content, isCleanup } = this.#tracker;
    if (isCleanup) return 'draft';
    if (!isPost(content)) return 'action';
    const mayReplaceDraft =
      intent.draftId !== undefined && position === 0 && progress.draft === undefined;
    return mayReplaceDraft &&
      toDraftEdit(content) &&
      canMake(this.#outbox.platform.adapter, { kind: 'edit' })
      ? 'draft'
      : 'message';
  }

  /** The pacer of edits, if the current part is one and the platform counts them apart. */
  editPacer(): EditPacer | undefined {
    const { editPacer } = this.#outbox.pacing;
    if (!editPacer || editPacer.draftsOnly) return undefined;
    const { content, isCleanup } = this.#tracker;
    const isEdit =
      content.kind === 'edit' ||
      content.kind === 'removeButtons' ||
      (!isCleanup && this.operation() === 'draft');
    return isEdit ? editPacer : undefined;
  }

  call(position = this.#tracker.position): Call {
    const { platform } = this.#outbox;
    const observe: Call['observe'] = (hook, run) => this.#outbox.observe(this.#claim.id, hook, run);
    return { platform, intent: this.#tracker.intent, position, observe };
  }

  /** `isUntouched`: nothing of the intent can have left yet, so its caller may still withdraw it. */
  dispatch(isUntouched: boolean): void {
    this.isPreparing = this.operation() === 'message';
    void this.#run((signal) => this.#dispatch(signal, isUntouched));
  }

  reconcile(): void {
    void this.#run((signal) => this.#reconcile(signal));
  }

  /** Records when the outcome became unknown. The platform's visibility delay is counted from then. */
  markInDoubt(): void {
    const attempt = this.#tracker.part as Attempt;
    const { doubtedAt, doubted } = attempt;
    const outbox = this.#outbox;
    // A date in the future would stretch `settleMs`.
    if (doubtedAt !== undefined && ageOf(outbox, doubtedAt, doubted) >= 0) return;
    this.#tracker.set({ ...attempt, doubtedAt: outbox.clock.now(), doubted: stampNow(outbox) });
  }

  abortCall(): void {
    this.#controller?.abort();
  }

  /** Once an intent is settled in the store, runs the adapter's `afterCommit` for each part, then `message_sent` for each payload. */
  async runAfterHooks(): Promise<void> {
    const { intent, progress } = this.#tracker;
    const { adapter, channel, accountId } = this.#outbox.platform;
    const { lifecycle } = adapter.send;
    const observers = this.#outbox.services.hooks.observers();

    for (const [position, part] of lifecycle?.afterCommit ? progress.parts.entries() : []) {
      if (part.state !== 'sent' || !isPost(intent.parts[position]!)) continue;
      const call = this.call(position);
      const context = { ...attemptContext(call), attemptToken: this.#attemptTokens.get(position) };
      await call.observe('afterCommit', () =>
        lifecycle!.afterCommit!({ ...context, result: { receipt: part.receipt } }),
      );
    }

    // Of the changes, only an edit has a payload.
    const first = intent.parts[0]!;
    if (observers.length === 0 || !(isPost(first) || first.kind === 'edit')) return;
    for (const index of new Set(progress.parts.map((part) => part.index))) {
      const parts = progress.parts.filter((part) => part.index === index);
      const failed = parts.find((part) => 'reason' in part);
      if (!failed && !parts.some(({ state }) => state === 'sent')) continue;
      const event = {
        channel,
        accountId,
        to: intent.to,
        content: textOf(intent.parts.filter((part) => part.index === index)),
        success: !failed,
        messageId: receiptOf({ parts }, 0).primaryPlatformMessageId,
        error: failed?.error.message,
      };
      for (const observer of observers)
        await this.#outbox.observe(this.#claim.id, 'message_sent', () => observer(event));
    }
  }

  async #run(call: (signal: AbortSignal) => Promise<Outcome>): Promise<void> {
    const { signal } = (this.#controller = new AbortController());
    containListeners(signal, (error) =>
      this.#outbox.hookFailed(this.#claim.id, 'abort listener', error),
    );
    // Leaves the chart's transition first, so that an adapter is free to run actors of its own.
    await Promise.resolve();
    if (signal.aborted) return;
    const outcome = await call(signal).catch((): Outcome => ({ kind: 'unknown' }));
    if (signal.aborted) return;
    this.#controller = undefined;
    this.isPreparing = false;
    this.#onEnded(outcome);
  }

  async #dispatch(signal: AbortSignal, isUntouched: boolean): Promise<Outcome> {
    const options = { plain: this.#tracker.part.plain, signal };
    const operation = this.operation();
    const {
      intent: { to },
      content,
    } = this.#tracker;
    const editPacer = this.editPacer();
    // Another call may have met a rate limit since this one was claimed.
    // And a `forget` may have erased the row that was waiting one out. A paced send has booked past it.
    const { policy, pacing } = this.#outbox;
    const heldMs = policy.isPaced ? (editPacer?.heldMs(to) ?? 0) : pacing.pacer.closedMs(to);
    const waitMs = Math.max(this.#outbox.throttledMs(), heldMs);
    if (waitMs > 0) return { kind: 'wait', waitMs };
    (editPacer ?? this.#outbox.pacing.pacer).use(to, this.#claim.low);
    try {
      if (operation === 'draft') return await this.#changeDraft(options);
      if (content.kind === 'removeButtons') return await this.#removeButtons(content, options);
      if (this.#tracker.progress.revived && (await this.#isOutdated(signal)))
        return { kind: 'refused' };
      if (!isPost(content)) return this.#accept(await this.#change(content, options), signal);
      const call = this.call();
      const repeat = this.#tracker.isRepeat && { isRepeat: true as const };
      const { receipt, attemptToken } = await post(call, { ...options, ...repeat }, () =>
        this.#beforeDispatch(isUntouched),
      );
      this.#attemptTokens.set(call.position, attemptToken);
      return this.#accept(receipt, signal);
    } catch (error) {
      if (signal.aborted) return { kind: 'unknown' };
      const failure = classifySendError(error);
      this.#recordError(error, isPermanent(failure) ? 'rejected' : 'retry-limit-exceeded');
      if (failure.kind === 'unknown') this.markInDoubt();
      if (failure.limit) this.#applyLimit(failure.limit);
      if (failure.kind === 'rate_limited') return { kind: 'wait', waitMs: failure.limit.waitMs };
      if (failure.kind === 'not_dispatched') return this.#temporaryFailure();
      return { kind: failure.kind === 'markup' && options.plain ? 'refused' : failure.kind };
    }
  }

  async #reconcile(signal: AbortSignal): Promise<Outcome> {
    const { startedAt, started, doubtedAt, doubted } = this.#tracker.part as Attempt;
    const settleMs = this.#outbox.platform.adapter.durableFinal?.settleMs ?? DEFAULT_SETTLE_MS;
    const unsettledMs = (): number => settleMs - ageOf(this.#outbox, doubtedAt!, doubted);
    const isSettled = unsettledMs() <= 0;
    const elapsedMs = Math.max(0, ageOf(this.#outbox, startedAt, started));
    try {
      const answer = await reconcile(this.call(), {
        queueId: this.#claim.id,
        // After a clock step either reading may be the true one, and a search from the earlier covers both.
        platformSendStartedAt: Math.min(startedAt, this.#outbox.clock.now() - elapsedMs),
        elapsedMs,
        signal,
      });
      if (answer.status === 'sent') return this.#accept(answer.receipt, signal);
      if (answer.status === 'not_sent')
        return isSettled ? this.#absent(signal) : { kind: 'wait', waitMs: unsettledMs() };
      if (answer.error !== undefined) this.#recordError(answer.error, 'unresolved');
      return answer.retryable ? this.#temporaryFailure() : { kind: 'unknown' };
    } catch (error) {
      const { limit } = classifySendError(error);
      this.#recordError(error, 'unresolved');
      if (!limit) return this.#temporaryFailure();
      this.#applyLimit(limit);
      return { kind: 'wait', waitMs: limit.waitMs };
    }
  }

  /** Turns the draft into the first part, or deletes it once the parts are out. */
  async #changeDraft(options: CallOptions): Promise<Outcome> {
    const { intent, progress, content, isCleanup } = this.#tracker;
    const draft = await this.#progressOf('The draft', intent.draftId!);
    const messageId = receiptOf(draft, 0).primaryPlatformMessageId;
    if (messageId === undefined) return { kind: 'refused' };

    const action = toDraftEdit(content) ?? { kind: 'delete' };
    const receipt = await this.#act({ ...action, messageId }, options);
    if (options.signal.aborted) return { kind: 'unknown' };
    if (!isCleanup) progress.draft = 'finalized';
    this.#tracker.set(isCleanup ? { state: 'cleared' } : { state: 'sent', receipt });
    return { kind: 'accepted' };
  }

  /** Whether an operator has retried an edit whose message has changed since. */
  async #isOutdated(signal: AbortSignal): Promise<boolean> {
    const { intent, progress, position } = this.#tracker;
    const first = intent.parts[0]!;
    if (first.kind !== 'edit') return false;
    const current = first.name === undefined ? undefined : await this.#aim(first, first.name);
    const isOutdated = await lookUp(
      'Its target',
      isSuperseded(this.#outbox.queue, intent, progress),
    );
    signal.throwIfAborted();
    if (isOutdated) this.#tracker.failure = SUPERSEDED;
    // Only the rest of a long edit is left to post.
    else if (position > 0) progress.left = current;
    return isOutdated;
  }

  /** Sets `progress.target`. Resolves to what the name stands for, if that is still the same send. */
  async #aim(action: Action, name: string): Promise<NamedMessages | undefined> {
    const { intent, progress, position } = this.#tracker;
    const current = await lookUp('Its target', readName(this.#outbox.queue, intent, name));
    // By the time of an operator's retry, a newer message may have the name.
    progress.target ??= checkIsPosted(name, current ?? (await this.#forgottenTarget(action)));
    if (!current || !hasTextIn(current, progress.target.main)) return undefined;
    if (position > 0) return current;
    // Or the send may have grown: by a long edit, or by the files that its own retry has posted.
    const isSameText = current.main === progress.target.main;
    progress.target = isSameText ? { ...progress.target, files: current.files } : current;
    return current;
  }

  /** A named send may have become several messages. A repeat goes on from the last one that it removed. */
  async #change(action: Action, options: CallOptions): Promise<MessageReceipt> {
    const { progress } = this.#tracker;
    const current = action.name === undefined ? undefined : await this.#aim(action, action.name);
    const { main = action.messageId, texts = [], files = [] } = progress.target ?? {};
    const receipt = await this.#act({ ...action, messageId: main }, options);
    if (progress.order !== undefined) progress.hasChanged = true;
    const isRemoving =
      action.kind !== 'react' && canMake(this.#outbox.platform.adapter, { kind: 'delete' });
    const others = isRemoving ? [...texts, ...(action.kind === 'delete' ? files : [])] : [];
    for (const messageId of others.slice(progress.removed)) {
      await this.#act({ kind: 'delete', messageId }, options);
      options.signal.throwIfAborted();
      progress.removed = (progress.removed ?? 0) + 1;
    }
    if (!current || options.signal.aborted) return receipt;
    const { changedFrom = main } = current;
    progress.left =
      action.kind === 'react'
        ? current
        : { main, texts: isRemoving ? [] : texts, files, changedFrom };
    return receipt;
  }

  /** A sent intent's parts are erased, so its other messages are left by an edit, as files are. */
  async #forgottenTarget({ ifForgotten }: Action): Promise<NamedMessages | undefined> {
    if (typeof ifForgotten !== 'string') return ifForgotten;
    const ids = receiptOf(await this.#progressOf('Its target', ifForgotten), 0).platformMessageIds;
    return { main: ids.at(-1), texts: [], files: ids.slice(0, -1) };
  }

  /** The intent that posted the buttons was ahead in this lane, so its progress is final. */
  async #removeButtons(removal: ButtonRemoval, options: CallOptions): Promise<Outcome> {
    const messageId =
      removal.messageId ?? lastMessageIdOf(await this.#progressOf('The question', removal.sendId));
    const { queue } = this.#outbox;
    const named =
      removal.name === undefined
        ? undefined
        : await lookUp('The question', readName(queue, this.#tracker.intent, removal.name));
    // An edit has replaced the buttons, and a removal may write the old text again.
    if (messageId !== undefined && named?.changedFrom !== messageId)
      await this.#act({ ...removal, messageId }, options);
    if (!options.signal.aborted) this.#tracker.set({ state: 'cleared' });
    return { kind: 'accepted' };
  }

  async #progressOf(what: string, id: string): Promise<Progress> {
    const row = await lookUp(what, this.#outbox.queue.find({ id }));
    return readProgress(row?.progress);
  }

  /** A lookup or an earlier call may have ended only after the chart moved on. */
  #act(action: Action, options: CallOptions): Promise<MessageReceipt> {
    options.signal.throwIfAborted();
    this.#checkLease();
    return act(this.#outbox.platform, this.#tracker.intent, action, options);
  }

  /** The process may have been frozen since the mark, and another host may have sent this part. */
  #checkLease(): void {
    if (this.#outbox.lease?.holds() === false)
      throw new PlatformMessageNotDispatchedError('This host no longer holds the endpoint.');
  }

  /** The last moment at which a lost lease can stop the call, or a caller's abort remove the whole intent. */
  #beforeDispatch(isUntouched: boolean): Promise<never> | undefined {
    this.isPreparing = false;
    this.#checkLease();
    const { id, token } = this.#claim;
    if (!isUntouched || !this.#outbox.waiters.isAborted(id)) return undefined;
    const refuse = (): never => {
      throw new PlatformMessageNotDispatchedError('The caller aborted the send.');
    };
    return this.#outbox.withdraw(id, token).then(refuse, refuse);
  }

  /** An answer that comes after the chart has moved on must not touch the progress. */
  #accept(receipt: MessageReceipt | undefined, signal: AbortSignal): Outcome {
    if (signal.aborted) return { kind: 'accepted' };
    if (!receipt) this.#tracker.unmark();
    this.#tracker.set(receipt ? { state: 'sent', receipt } : { state: 'not_sent' });
    return { kind: 'accepted' };
  }

  #absent(signal: AbortSignal): Outcome {
    if (!signal.aborted) this.#tracker.noteAbsent();
    return { kind: 'absent' };
  }

  #temporaryFailure(): Outcome {
    return this.#outbox.isOnline() ? { kind: 'retryable' } : { kind: 'wait', waitMs: 0 };
  }

  #applyLimit(limit: RateLimit): void {
    this.#outbox.limit(this.#tracker.intent.to, limit, this.editPacer() !== undefined);
    if (this.#outbox.isLongLimit(limit)) this.longLimit = this.#tracker.failure.error;
  }

  #recordError(error: unknown, reason: string): void {
    this.thrown = error;
    this.#tracker.failure = { reason, error: this.#outbox.environment.toFault(error) };
  }
}
