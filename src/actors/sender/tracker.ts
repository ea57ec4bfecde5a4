import type { Claim } from '../../core/queue.ts';
import type { Fault } from '../../core/reports.ts';
import { readProgress } from '../../messages/intent.ts';
import type { Intent, Part, PartProgress, Progress } from '../../messages/intent.ts';
import type { Stamp } from './stamp.ts';
import { orderOf } from './superseded.ts';

/** The stamps go with `startedAt` and `doubtedAt`. Progress that release 0.1.0 stored has none. */
export type Attempt = Extract<PartProgress, { state: 'attempt_started' }> & {
  started?: Stamp;
  doubted?: Stamp;
};
export type OpenPart = Attempt | Extract<PartProgress, { state: 'unsent' }>;

/** Why a part did not go out. */
export interface PartFailure {
  reason: string;
  error: Fault;
}

export function failureOf(code: string, message: string): PartFailure {
  return { reason: code, error: { code, message } };
}

/** Stands in for an intent that cannot be read, so that it is set aside with its content kept. */
const UNREADABLE: Intent = {
  key: '',
  to: '',
  isQuiet: true,
  parts: [{ kind: 'text', text: '', index: 0 }],
};

function isOpen(part: PartProgress | undefined): boolean {
  return !part || part.state === 'unsent' || part.state === 'attempt_started';
}

/** After an operator's retry, every part that was not accepted is sent again. */
function reopen(progress: Progress): Progress {
  if (!progress.setAside) return progress;
  const parts = progress.parts.map(({ index, ...part }) =>
    ['failed', 'parked', 'skipped'].includes(part.state)
      ? { state: 'unsent' as const, index }
      : { ...part, index },
  );
  const { startedAt, draft, target, order } = progress;
  return { parts, startedAt, draft, target, order, revived: true };
}

/** Where a claimed intent stands: which part is next, and what became of those before it. */
export class Tracker {
  readonly intent: Intent;
  readonly progress: Progress;
  position = 0;
  /** The latest reason for a part not going out. */
  failure: PartFailure;
  /** The part, and a question's date, as they were before the latest mark. */
  #unmarked: { part: OpenPart; startedAt?: number } = { part: { state: 'unsent' } };

  constructor(claim: Claim, toFault: (error: unknown) => Fault) {
    this.failure = failureOf(
      'retry-limit-exceeded',
      claim.lastError ?? 'The outcome of the send is not known.',
    );
    try {
      this.intent = JSON.parse(claim.payload) as Intent;
      this.progress = reopen(readProgress(claim.progress));
      const { parts } = this.intent;
      if (!Array.isArray(parts) || !parts.every((part) => part instanceof Object))
        throw new TypeError('It has no parts.');
      this.progress.order = orderOf(this.intent, this.progress, claim);
    } catch (error) {
      this.intent = UNREADABLE;
      this.progress = {
        parts: [{ state: 'failed', index: 0, reason: 'unreadable', error: toFault(error) }],
      };
    }
  }

  /** Moves to the first part that is still open. False if there is none. */
  advance(): boolean {
    const { length } = this.intent.parts;
    while (this.position < length && !isOpen(this.progress.parts[this.position])) this.position++;
    return this.position < length;
  }

  get content(): Part {
    return this.intent.parts[this.position]!;
  }

  get part(): OpenPart {
    return (this.progress.parts[this.position] as OpenPart | undefined) ?? { state: 'unsent' };
  }

  /** The current part is the removal of the intent's draft. */
  get isCleanup(): boolean {
    return this.intent.draftId !== undefined && this.position === this.intent.parts.length - 1;
  }

  set(part: PartProgress | Attempt, position = this.position): void {
    this.progress.parts[position] = { ...part, index: this.intent.parts[position]!.index };
  }

  /** The current part is about to leave. A question keeps the date of any call that may have arrived. */
  mark(attempt: Attempt): void {
    this.#unmarked = { part: this.part, startedAt: this.progress.startedAt };
    this.set(attempt);
    if (this.intent.isQuestion) this.progress.startedAt ??= attempt.startedAt;
  }

  /** The marked call has certainly posted nothing. */
  unmark(): void {
    this.set(this.#unmarked.part);
    this.progress.startedAt = this.#unmarked.startedAt;
  }

  /** Nothing of the intent can have left before the marked call. */
  get isUntouched(): boolean {
    return this.position === 0 && this.#unmarked.part.state === 'unsent';
  }

  /** The part may have arrived before the marked call. */
  get isRepeat(): boolean {
    return this.#unmarked.part.state === 'attempt_started';
  }

  /** The platform has been found not to have the current part. */
  noteAbsent(): void {
    if (!this.progress.parts.some(({ state }) => state === 'sent'))
      this.progress.startedAt = undefined;
  }

  /** Ends the current part, and skips what depends on it. */
  fail(state: 'failed' | 'parked', why: PartFailure): void {
    const { parts, bestEffort, draftId } = this.intent;
    const { index } = parts[this.position]!;
    this.set({ state, ...why });
    for (let later = this.position + 1; later < parts.length; later++) {
      const isCleanup = draftId !== undefined && later === parts.length - 1;
      const isStillSent =
        bestEffort && state === 'failed' && parts[later]!.index !== index && !isCleanup;
      if (!isStillSent) this.set({ state: 'skipped' }, later);
    }
  }
}
