import type { InboundMessage } from '../../../core/message.ts';
import type { Forwarded, TurnProgress } from '../progress.ts';
import type { Questions } from './questions.ts';

/** One call of `nextControl` that is waiting for its answer. */
export interface OpenWait {
  /** Epoch milliseconds. */
  deadline: number;
  /** An earlier run began it. */
  isResumed: boolean;
}

/** Hands a turn's forwarded events to its waits, so that each wait of a rerun ends as it did before. */
export class Answers {
  readonly #progress: TurnProgress;
  readonly #questions: Questions;
  readonly #onDropped: (message: InboundMessage, reason: string) => void;
  /** The events whose commit is still under way. */
  readonly #unstored = new Set<Forwarded>();
  /** The deadlines of the waits that an earlier run left open, and this one has not reached. */
  #inherited: (number | null)[];
  readonly #open = new Set<OpenWait>();
  /** How many events this run has taken, and how many timeouts it has met. */
  #taken = 0;
  #timeouts = 0;

  constructor(
    progress: TurnProgress,
    questions: Questions,
    onDropped: (message: InboundMessage, reason: string) => void,
  ) {
    this.#progress = progress;
    this.#questions = questions;
    this.#onDropped = onDropped;
    this.#inherited = [...progress.deadlines];
    if (this.#inherited.length > 0) progress.resumes += 1;
  }

  /** Returns a function to call once the event is stored. No wait takes it before that. */
  add(event: Omit<Forwarded, 'timeouts'>): () => void {
    const forwarded = { ...event, timeouts: this.#progress.timeouts };
    this.#progress.controls.push(forwarded);
    this.#unstored.add(forwarded);
    return () => void this.#unstored.delete(forwarded);
  }

  /** The next event, if it can answer now. A poll (`timeoutMs: 0`) also takes one that came before the question. */
  take(isPoll: boolean, wait?: OpenWait): Forwarded | undefined {
    const { controls } = this.#progress;
    for (let next; (next = controls[this.#taken]) && !this.#unstored.has(next);) {
      if (next.timeouts > this.#timeouts || isLate(next, wait)) return undefined;
      const reason = this.#whyNoAnswer(next, isPoll);
      if (reason === undefined) return controls[this.#taken++];
      controls.splice(this.#taken, 1);
      this.#onDropped(next.message, reason);
    }
    return undefined;
  }

  /** Repeats the next timeout of an earlier run. False if there is none left. */
  replayTimeout(): boolean {
    if (this.#timeouts >= this.#progress.timeouts) return false;
    this.#timeouts += 1;
    return true;
  }

  /** Opens a wait, which keeps the deadline that an earlier run gave it. */
  open(now: number, timeoutMs: number): OpenWait {
    const inherited = this.#inherited.shift() ?? Infinity;
    const isResumed = timeoutMs < Infinity && inherited < now + timeoutMs;
    const wait = { deadline: isResumed ? inherited : now + timeoutMs, isResumed };
    this.#open.add(wait);
    this.#noteDeadlines();
    return wait;
  }

  close(wait: OpenWait, hasTimedOut: boolean): void {
    this.#open.delete(wait);
    this.#noteDeadlines();
    if (!hasTimedOut) return;
    this.#progress.timeouts = ++this.#timeouts;
    for (const event of this.#progress.controls.slice(this.#taken)) {
      event.timeouts = this.#timeouts;
      if (isLate(event, wait)) event.sendsBefore ??= this.#questions.count;
    }
  }

  /** The question has changed, so the old one's answers, timeouts and deadlines are forgotten. */
  discard(): void {
    for (const { message } of this.#progress.controls.splice(this.#taken))
      this.#onDropped(message, 'the question has changed');
    this.#progress.timeouts = this.#timeouts;
    this.#inherited = [];
    this.#noteDeadlines();
  }

  #whyNoAnswer(event: Forwarded, isPoll: boolean): string | undefined {
    const { pressed, sendsBefore = Infinity } = event;
    if (pressed !== undefined && this.#questions.isOutdated(pressed))
      return 'its button belongs to an earlier question';
    if (isPoll) return undefined;
    if (sendsBefore < this.#questions.count) return 'it came before the question';
    const taken = pressed === undefined ? [] : this.#progress.controls.slice(0, this.#taken);
    return this.#questions.whyNoAnswer(
      event,
      taken.some((each) => each.pressed === pressed),
    );
  }

  #noteDeadlines(): void {
    const open = [...this.#open].map(({ deadline }) => (deadline === Infinity ? null : deadline));
    this.#progress.deadlines = [...open, ...this.#inherited];
  }
}

/** A live wait ends by its timer. Only a resumed one may have missed its deadline, and must compare dates. */
function isLate({ receivedAt = 0 }: Forwarded, wait: OpenWait | undefined): boolean {
  return wait?.isResumed === true && receivedAt > wait.deadline;
}
