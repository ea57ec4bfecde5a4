import type { MessageReceipt } from '../../core/outbound.ts';
import type { Fault, SenderReport } from '../../core/reports.ts';
import type { Claim, Settlement } from '../../core/store.ts';
import type { NextPart, Outcome, SendJob } from '../../machines/send.ts';
import { readProgress, receiptOf } from '../../messages/intent.ts';
import type { Intent, PartProgress, Progress } from '../../messages/intent.ts';
import type { Environment } from '../queue/environment.ts';
import type { Slot } from '../queue/ledger.ts';
import type { Job } from '../queue/worker-pool.ts';
import type { Pacer } from './pacer.ts';
import { reconcilePart, sendPart, sortError, type Platform } from './platform.ts';

export interface SendHost {
  environment: Environment<SenderReport>;
  platform: Platform;
  pacer: Pacer;
  isOnline(): boolean;
  /** Holds the whole account back for a rate limit. */
  throttle(waitMs: number): void;
}

type Attempt = Extract<PartProgress, { state: 'attempt_started' }>;
type Open = Attempt | Extract<PartProgress, { state: 'unsent' }>;
type Trouble = { reason: string; error: Fault };

const DEFAULT_SETTLE_MS = 2000;

function trouble(code: string, message: string): Trouble {
  return { reason: code, error: { code, message } };
}

/** Stands in for an intent that cannot be read, so that it is set aside with its content kept. */
const UNREADABLE: Intent = { key: '', to: '', parts: [{ kind: 'text', text: '', index: 0 }] };

/**
 * One claimed intent on its way through a send actor. It keeps the parts' progress, turns the
 * platform's answers into the chart's outcomes, and the chart's decisions into writes.
 */
export class Send implements SendJob, Job {
  readonly attempts: number;
  readonly #id: string;
  readonly #intent: Intent;
  readonly #progress: Progress;
  readonly #slot: Slot;
  readonly #host: SendHost;
  #position = 0;
  /** The part as it was before this attempt was marked. */
  #unmarked: Open = { state: 'unsent' };
  #trouble: Trouble;

  constructor(claim: Claim, slot: Slot, host: SendHost) {
    this.attempts = claim.attempts;
    this.#id = claim.id;
    this.#slot = slot;
    this.#host = host;
    this.#trouble = trouble(
      'retry-limit-exceeded',
      claim.lastError ?? 'The process ended during the send.',
    );
    try {
      this.#intent = JSON.parse(claim.payload) as Intent;
      this.#progress = revive(readProgress(claim.progress));
      if (!Array.isArray(this.#intent.parts)) throw new TypeError('It has no parts.');
    } catch (error) {
      this.#intent = UNREADABLE;
      const failure = { reason: 'unreadable', error: host.environment.toFault(error) };
      this.#progress = { parts: [{ state: 'failed', index: 0, ...failure }] };
    }
  }

  look(): void {
    const { parts } = this.#intent;
    while (this.#position < parts.length && !isOpen(this.#progress.parts[this.#position]))
      this.#position++;
    this.#slot.tell({ type: 'next', part: this.#position < parts.length ? this.#judge() : 'none' });
  }

  book(): void {
    this.#slot.tell({ type: 'booked', waitMs: this.#host.pacer.book(this.#intent.to) });
  }

  async mark(): Promise<'marked' | 'lapsed' | 'lost'> {
    const before = (this.#unmarked = this.#part);
    const startedAt = before.state === 'attempt_started' ? before.startedAt : this.#now();
    this.#set({ state: 'attempt_started', startedAt, plain: before.plain });
    if (!(await this.#write({ kind: 'hold' }))) return 'lost';
    return before.state === 'attempt_started' && !this.#keyHolds(before) ? 'lapsed' : 'marked';
  }

  unmark(): void {
    this.#set(this.#unmarked);
  }

  async dispatch(signal: AbortSignal): Promise<Outcome> {
    const { platform, pacer } = this.#host;
    const { plain } = this.#part;
    pacer.use(this.#intent.to);
    try {
      return this.#accept(
        await sendPart(platform, this.#intent, this.#position, { plain, signal }),
        signal,
      );
    } catch (error) {
      const refusal = sortError(error);
      if (signal.aborted) return { kind: 'unknown' };
      const isFinal = refusal.kind === 'refused' || refusal.kind === 'markup';
      this.#note(error, isFinal ? 'rejected' : 'retry-limit-exceeded');
      if (refusal.kind === 'unknown') this.#doubt();
      if (refusal.kind === 'rate_limited') return this.#waitOut(refusal);
      if (refusal.kind === 'not_dispatched') return this.#passing();
      return { kind: refusal.kind === 'markup' && plain ? 'refused' : refusal.kind };
    }
  }

  async reconcile(signal: AbortSignal): Promise<Outcome> {
    const { platform } = this.#host;
    const { startedAt, doubtedAt } = this.#part as Attempt;
    const settledAt = doubtedAt! + (platform.adapter.durableFinal?.settleMs ?? DEFAULT_SETTLE_MS);
    const askedAt = this.#now();
    try {
      const asked = { queueId: this.#id, platformSendStartedAt: startedAt, signal };
      const answer = await reconcilePart(platform, this.#intent, this.#position, asked);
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
    this.#set({ state: 'unsent', plain: this.#part.plain });
  }

  usePlainText(): void {
    this.#set({ ...this.#part, plain: true });
  }

  failPart(): void {
    // A refusal of a repeat says nothing of the first call, which may have arrived.
    const isDoubtful = this.#part.state === 'attempt_started';
    const { parts, bestEffort } = this.#intent;
    const { index } = parts[this.#position]!;
    const { reason, error } = this.#trouble;
    this.#set(
      isDoubtful
        ? { state: 'parked', reason: 'parked', error }
        : { state: 'failed', reason, error },
    );
    for (const [position, later] of parts.entries()) {
      const dependsOnIt = isDoubtful || !bestEffort || later.index === index;
      if (position > this.#position && dependsOnIt) this.#set({ state: 'skipped' }, position);
    }
  }

  park(): void {
    this.failPart();
    this.finish();
  }

  finish(): void {
    const about = { id: this.#id, to: this.#intent.to };
    const { parts } = this.#progress;
    const ended =
      parts.find(({ state }) => state === 'parked') ??
      parts.find(({ state }) => state === 'failed');
    if (!ended || !('reason' in ended)) {
      const receipt = receiptOf(this.#progress, this.#now());
      const restUntil = this.#host.pacer.freeAt(about.to);
      this.#settle({ kind: 'complete', restUntil }, { type: 'sender.sent', ...about, receipt });
      return;
    }
    const { state, reason, error } = ended;
    this.#progress.setAside = true;
    this.#settle(
      { kind: 'fail', reason, message: error.message },
      state === 'parked'
        ? { type: 'sender.parked', ...about, error }
        : { type: 'sender.failed', ...about, reason, error },
    );
  }

  retry(delayMs: number): void {
    const { error } = this.#trouble;
    const dueAt = this.#now() + delayMs;
    this.#settle(
      { kind: 'release', dueAt, error: error.message },
      {
        type: 'sender.retrying',
        id: this.#id,
        to: this.#intent.to,
        attempts: this.attempts,
        dueAt,
        error,
      },
    );
  }

  postpone(delayMs: number): void {
    const dueAt = this.#now() + delayMs;
    this.#settle(
      { kind: 'release', dueAt, refund: true },
      { type: 'sender.waiting', id: this.#id, to: this.#intent.to, dueAt },
    );
  }

  abandon(): void {
    this.postpone(0);
  }

  end(): void {}

  get #part(): Open {
    return (this.#progress.parts[this.#position] as Open | undefined) ?? { state: 'unsent' };
  }

  #set(part: PartProgress, position = this.#position): void {
    this.#progress.parts[position] = { ...part, index: this.#intent.parts[position]!.index };
  }

  #judge(): NextPart {
    const part = this.#part;
    const { kind } = this.#intent.parts[this.#position]!;
    const hasExpired =
      !this.#progress.revived && this.#now() >= (this.#intent.expiresAt ?? Infinity);
    if (part.state === 'attempt_started') {
      this.#doubt();
      return !hasExpired && this.#keyHolds(part) ? 'keyed' : 'unknown';
    }
    if (hasExpired) this.#trouble = trouble('expired', 'It expired before it could be sent.');
    else if (!this.#host.platform.adapter.send[kind]) {
      this.#trouble = trouble('unsupported_payload', `The adapter can no longer send ${kind}.`);
    } else return 'unsent';
    return 'barred';
  }

  #keyHolds({ startedAt }: Attempt): boolean {
    return (
      this.#now() - startedAt <
      (this.#host.platform.adapter.durableFinal?.idempotencyWindowMs ?? -Infinity)
    );
  }

  /** From now on the request is no longer ours to hurry or to stop, so the settling time runs. */
  #doubt(): void {
    const attempt = this.#part as Attempt;
    this.#set({ ...attempt, doubtedAt: attempt.doubtedAt ?? this.#now() });
  }

  /** An answer that comes after the chart has moved on must not touch the progress. */
  #accept(receipt: MessageReceipt | undefined, signal: AbortSignal): Outcome {
    if (!signal.aborted) this.#set(receipt ? { state: 'sent', receipt } : { state: 'not_sent' });
    return { kind: 'accepted' };
  }

  #passing(): Outcome {
    return this.#host.isOnline() ? { kind: 'retryable' } : { kind: 'wait', waitMs: 0 };
  }

  #waitOut({ waitMs, scope }: { waitMs: number; scope: string }): Outcome {
    if (scope === 'account') this.#host.throttle(waitMs);
    return { kind: 'wait', waitMs };
  }

  #note(error: unknown, reason: string): void {
    this.#trouble = { reason, error: this.#host.environment.toFault(error) };
  }

  #write(settlement: Settlement): Promise<boolean> {
    return this.#slot.write({ ...settlement, progress: JSON.stringify(this.#progress) });
  }

  #settle(settlement: Settlement, report: SenderReport): void {
    void this.#write(settlement).then(
      (written) => written && this.#host.environment.report(report),
    );
  }

  #now(): number {
    return this.#host.environment.now();
  }
}

function isOpen(part: PartProgress | undefined): boolean {
  return !part || part.state === 'unsent' || part.state === 'attempt_started';
}

/** An operator's retry is the word to send whatever has not been accepted. */
function revive(progress: Progress): Progress {
  if (!progress.setAside) return progress;
  const parts = progress.parts.map((part) =>
    part.state === 'sent' || part.state === 'not_sent'
      ? part
      : { state: 'unsent' as const, index: part.index },
  );
  return { parts, revived: true };
}
