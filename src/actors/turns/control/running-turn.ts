import { codeOf, HawserError } from '../../../core/errors.ts';
import type { InboundMessage } from '../../../core/message.ts';
import type { Effects } from '../../../core/effects.ts';
import type { Claim, NewRow } from '../../../core/queue.ts';
import { createConditions, type Conditions } from '../../conditions.ts';
import type { Delivery } from '../../ingress/delivery.ts';
import { combine } from '../commit.ts';
import { dismissRow } from '../dismissal.ts';
import type { TurnHost } from '../host.ts';
import { readTurnProgress } from '../progress.ts';
import type { ControlProgress, Forwarded, TurnProgress } from '../progress.ts';
import { readEvent, type StoredEvents } from '../stored-event.ts';
import { untilAborted } from '../until-aborted.ts';
import { Answers, type OpenWait } from './answers.ts';
import { isAwaitingRerun } from './await-rerun.ts';
import { listButtons, tracePress } from './buttons.ts';
import { Questions, type Final, type Post, type Outgoing } from './questions.ts';

/** A crash during a wait costs no attempt, but only this many times: other work in the turn may be the cause. */
const MAX_FREE_RESUMES = 20;
/** A wait that expired during a restart stays open this long, for answers that were stored in time. */
const CATCH_UP_MS = 2000;

/** A control event, with what the turn had shown when `onControl` was called for it. */
export interface Arrival {
  message: InboundMessage;
  key: string;
  receivedAt: number;
  opening: TurnProgress['opening'];
  shows: number;
  /** The id of the event whose turn it was first forwarded to, if that turn ended before it arrived. */
  meantFor: string | undefined;
}

/**
 * A runtime's running turns, by `turnKey`. Accounts share it, since after a reload the new account
 * may claim a control event for the old one's turn. A `Map` would keep finished turns alive in its
 * discarded tables until the next full garbage collection.
 */
export type RunningTurns = Record<string, RunningTurn>;

export function turnKey({ endpoint }: TurnHost, lane: string): string {
  return `${endpoint.id}\0${lane}`;
}

interface Dialogue {
  progress: TurnProgress;
  questions: Questions;
  answers: Answers;
}

/**
 * A turn as control events see it: its sends, its `nextControl` waits, and the events forwarded to it.
 * All three are saved as the progress of its event's row, so that a rerun can resume.
 */
export class RunningTurn {
  readonly #host: TurnHost;
  readonly #delivery: Delivery;
  readonly #key: string;
  /** The events merged into this turn, which end with it. */
  readonly #merged: string[];
  #lazyDialogue: Dialogue | undefined;
  #conditions: Conditions | undefined;
  #lastForward: Promise<unknown> | undefined;
  #listing: Promise<void> | undefined;
  #saved: string | undefined;
  /** A hook has cancelled a send, and the chat still shows what an earlier run sent in its place. */
  #showsOldText = false;
  #waits = 0;
  #hasArrivals = false;
  #isOver = false;

  constructor(host: TurnHost, delivery: Delivery, key: string, merged: string[]) {
    this.#host = host;
    this.#delivery = delivery;
    this.#key = key;
    this.#merged = merged;
    this.#saved = delivery.claim.progress;
  }

  /** The id of its event. */
  get id(): string {
    return this.#delivery.claim.id;
  }

  get isOver(): boolean {
    return this.#isOver;
  }

  get isUnsettled(): boolean {
    return this.#delivery.isUnsettled;
  }

  /** A control event is only ever meant for a turn whose message came before it. */
  mayBeControlledBy({ claim }: Delivery): boolean {
    return this.isUnsettled && this.#delivery.claim.order < claim.order;
  }

  /** Restarts the time limit, unless that is suspended. */
  keepAlive(): void {
    if (this.#waits === 0) this.#delivery.keepAlive();
  }

  /** Stores a send, and resolves to its id, or to `undefined` if the claim has ended. */
  async send(outgoing: Outgoing & { row: NewRow }): Promise<string | undefined> {
    // Without `onControl` nothing can answer, so there is nothing to remember.
    if (!this.#host.handlers.onControl)
      return (await this.#delivery.hold({ outbound: [outgoing.row] }))
        ? outgoing.row.id
        : undefined;
    const { questions } = this.#dialogue;
    const post = questions.note(outgoing)!;
    const isAwaited = this.#waits > 0 && questions.hasDiffering;
    const posts = [post, ...(isAwaited ? this.#ask(false) : [])];
    return (await this.#post(posts)) ? posts.at(-1)!.row.id : undefined;
  }

  /** Stores a step's result, and resolves to false if the claim has ended. The first one fixes the burst. */
  storeStep(name: string, value: string): Promise<boolean> {
    const { progress } = this.#dialogue;
    progress.burst = this.#merged;
    progress.steps = (progress.steps ?? 0) + 1;
    return this.#save({ steps: [{ name, value }] });
  }

  /** Notes a send that a hook has cancelled. */
  cancelled(outgoing: Outgoing): void {
    if (this.#host.handlers.onControl)
      this.#showsOldText ||= this.#dialogue.questions.differs(outgoing);
  }

  /** Whether an earlier run has stored a final text for this stream, as part of a question. */
  hasFinal(name: string): boolean {
    return this.#saved !== undefined && this.#dialogue.progress.shown[name]?.isFinal === true;
  }

  /** The id of a stream's final text at the commit. It repeats an earlier run's if the text does. */
  finalIdOf(name: string, content: string): string {
    if (!this.hasFinal(name)) return `${this.#key}.${name}`;
    const { questions } = this.#dialogue;
    return questions.idOf(name) + (questions.differs({ name, content }) ? '.changed' : '');
  }

  /** Notes the text of a stream, which may be the question of a later wait. */
  streamed(name: string, text: string): void {
    if (this.#host.handlers.onControl)
      this.#dialogue.questions.note({ name, content: text, hasButtons: false });
  }

  arrive(claim: Claim): Arrival {
    this.#hasArrivals = true;
    // A copy of its own, since `onControl` can change the one that it is given.
    const { message, key } = readEvent(claim.payload) as StoredEvents['message'];
    return {
      message,
      key,
      receivedAt: claim.receivedAt,
      opening: this.#dialogue.progress.opening,
      shows: this.#dialogue.progress.shows ?? 0,
      meantFor: claim.progress && (JSON.parse(claim.progress) as ControlProgress).meantFor,
    };
  }

  /** False if the turn ended first. `effects` are the control event's own. */
  async forward(arrival: Arrival, effects: Effects): Promise<boolean> {
    // One after another, since `#add` reads the store and could otherwise finish out of order.
    const added = Promise.allSettled([this.#lastForward]).then(() => this.#add(arrival));
    this.#lastForward = added;
    const noteStored = await added;
    if (!(await this.#save(effects))) return false;
    noteStored?.();
    this.#conditions?.check();
    return true;
  }

  cancel(effects: Effects): Promise<boolean> {
    const outbound = dismissRow(this.#host, this.#delivery.claim);
    return this.#delivery.supersede(combine(effects, { completes: this.#merged, outbound }));
  }

  /**
   * Takes the next control event, once `sent` has resolved to the final texts that are part of the
   * question. The time limit is suspended meanwhile.
   */
  async next(
    timeoutMs: number,
    sent: (withFinals: boolean) => Promise<Final[]>,
  ): Promise<Forwarded | undefined> {
    const isQuestion = timeoutMs > 0 && this.#host.handlers.onControl !== undefined;
    try {
      const finals = await untilAborted(this.#delivery.signal, () => sent(isQuestion));
      if (this.#showsOldText) {
        throw new HawserError(
          'question_not_sent',
          'A message_sending hook cancelled a changed question, so the chat still shows the old one.',
          'Let the question through, or end the turn without waiting.',
        );
      }
      return structuredClone(await this.#next(timeoutMs, finals));
    } catch (error) {
      if (!this.#isOver) throw error;
      // The handler left this wait behind, so a rejection would be unhandled and end the process.
      return new Promise(() => {});
    }
  }

  /** The handler has ended. A wait that it left behind takes nothing more. */
  end(): void {
    this.#isOver = true;
    this.#conditions?.check();
  }

  /** Made on first use, since most turns never wait or receive a control event. */
  get #dialogue(): Dialogue {
    if (this.#lazyDialogue) return this.#lazyDialogue;
    const progress = readTurnProgress(this.#delivery.claim.progress);
    if (this.#host.merge) progress.merged = this.#merged.length;
    const questions = new Questions(progress, this.#key, this.#merged, () => this.#host.now());
    const answers = new Answers(progress, questions, (message, why) => this.#drop(message, why));
    return (this.#lazyDialogue = { progress, questions, answers });
  }

  get #lane(): string {
    return this.#delivery.claim.lane!;
  }

  async #next(timeoutMs: number, finals: Final[]): Promise<Forwarded | undefined> {
    const { answers, questions } = this.#dialogue;
    const { signal } = this.#delivery;
    const isPoll = timeoutMs === 0;
    const posts = questions.withFinals(this.#ask(isPoll), finals);
    this.#waits += 1;
    this.#delivery.wait();
    try {
      if (posts.length > 0) await untilAborted(signal, () => this.#post(posts));
      let answer = this.#take(isPoll);
      while (!answer && !isPoll && answers.replayTimeout()) {
        if (timeoutMs < Infinity) return undefined;
        answer = this.#take(isPoll);
      }
      if (!answer && !isPoll) return await this.#wait(timeoutMs);
      answer ??= await this.#takeWithin(0, () => this.#take(isPoll));
      // The question must be on record before the handler acts on its answer.
      if (answer && JSON.stringify(this.#dialogue.progress) !== this.#saved)
        await untilAborted(signal, () => this.#save());
      return answer;
    } finally {
      this.#waits -= 1;
      this.keepAlive();
    }
  }

  async #wait(timeoutMs: number): Promise<Forwarded | undefined> {
    const { progress, answers } = this.#dialogue;
    const now = this.#host.now();
    const wait = answers.open(now, timeoutMs);
    // If this save fails, so does the one that ends the wait.
    this.#save(undefined, progress.resumes < MAX_FREE_RESUMES).catch(() => {});
    const mayBeBehind = this.#hasArrivals || isAwaitingRerun(this.#host, this.#lane);
    const leastMs = wait.isResumed && mayBeBehind ? Math.min(CATCH_UP_MS, timeoutMs) : 0;
    const leftMs = Math.max(wait.deadline - now, leastMs);
    const answer = await this.#takeWithin(leftMs, () => this.#take(false, wait));
    answers.close(wait, answer === undefined);
    // The handler is about to run again, so a crash must count from here on.
    await untilAborted(this.#delivery.signal, () => this.#save(undefined, false));
    return answer;
  }

  async #takeWithin(
    timeoutMs: number,
    take: () => Forwarded | undefined,
  ): Promise<Forwarded | undefined> {
    const conditions = (this.#conditions ??= createConditions());
    let answer: Forwarded | undefined;
    const isEndless = (): boolean => this.#isOver && timeoutMs === Infinity;
    try {
      await this.#host.within(timeoutMs, (deadline) => {
        const signal = AbortSignal.any([deadline, this.#delivery.signal]);
        const isDone = (): boolean => signal.aborted || isEndless() || !!(answer = take());
        return untilAborted(signal, () => conditions.until(isDone));
      });
    } catch (error) {
      if (codeOf(error) !== 'timeout') throw error;
    } finally {
      conditions.check();
    }
    if (!answer && isEndless()) throw new Error('The turn is over.');
    return answer;
  }

  #take(isPoll: boolean, wait?: OpenWait): Forwarded | undefined {
    return this.#isOver ? undefined : this.#dialogue.answers.take(isPoll, wait);
  }

  /** What must be posted, so that the chat shows this run's question. */
  #ask(isPoll: boolean): Post[] {
    const { questions, answers } = this.#dialogue;
    const posts = questions.ask(isPoll);
    if (posts) answers.discard();
    return posts ?? [];
  }

  #post(posts: Post[]): Promise<boolean> {
    const ids = posts.filter(({ hasButtons }) => hasButtons).map(({ row }) => row.id);
    if (ids.length > 0) {
      const list = (): Promise<void> =>
        listButtons(this.#host.outboxRows, this.#lane, ids, this.#host.now());
      this.#listing = this.#listing?.then(list) ?? list();
    }
    return this.#save({ outbound: posts.map(({ row }) => row) });
  }

  /** Every save waits for `listButtons`, so saves stay in order and the progress never names an unstored send. */
  async #save(effects: Effects = {}, waiting?: boolean): Promise<boolean> {
    const progress = (this.#saved = JSON.stringify(this.#dialogue.progress));
    if (this.#listing) await this.#listing;
    return this.#delivery.hold(effects, progress, waiting);
  }

  /** Adds an event to the answers, unless it belongs to another question. */
  async #add({ message, key, receivedAt, ...arrival }: Arrival): Promise<(() => void) | void> {
    const { progress, questions, answers } = this.#dialogue;
    if ((arrival.meantFor ?? this.id) !== this.id)
      return this.#drop(message, 'the turn that it was meant for has ended');
    // Some platforms report an edit when nothing that the user wrote has changed.
    if (message.isEdit) return this.#drop(message, 'it is an edit of an earlier message');
    const shows = questions.showsBefore((time) => this.#isBefore(receivedAt, time), arrival.shows);
    const [press, first] = await Promise.all([
      message.control
        ? tracePress(this.#host.outboxRows, this.#lane, message, this.#host.now())
        : undefined,
      // Version 0.1.0 did not note a turn's first send.
      this.#host.outboxRows.find({ id: arrival.opening?.id ?? questions.idOf('send.0') }),
    ]);
    if (press?.sendId !== undefined) {
      const pressed = questions.nameOf(press.sendId);
      return pressed === undefined
        ? this.#drop(message, 'its button belongs to another question')
        : answers.add({ message, key, receivedAt, pressed, shows });
    }

    // If both have the same millisecond, the event is early when it was handled before the send was made.
    const isEarly =
      first && first.receivedAt !== receivedAt
        ? this.#isBefore(receivedAt, first.receivedAt)
        : !arrival.opening;
    if (progress.opening?.isChange) {
      // A platform may have held the answer while the bot was down. Some timestamps are whole seconds.
      const wasHeld =
        first && this.#isBefore((message.timestamp ?? Infinity) + 999, first.receivedAt);
      if (isEarly || wasHeld || progress.opening !== arrival.opening)
        return this.#drop(message, 'the question has changed');
    }
    const sendsBefore = isEarly ? 0 : undefined;
    const isForeign = press?.isForeign;
    return answers.add({ message, key, receivedAt, isForeign, shows, sendsBefore });
  }

  /** A time in the future means that the clock was set back, and then the comparison proves nothing. */
  #isBefore(time: number, other: number): boolean {
    return time < other && other <= this.#host.now();
  }

  #drop({ id }: InboundMessage, reason: string): void {
    this.#host.logger.warn('A forwarded event was not taken as an answer', { id, reason });
  }
}
