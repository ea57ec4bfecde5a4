import { codeOf, HawserError } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Claim, Effects, NewRow, Queue } from '../../core/queue.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { createConditions, type Conditions } from '../conditions.ts';
import { readStoredMessage } from '../runtime/stored-message.ts';
import type { TurnHost } from '../runtime/turn.ts';
import { Answers, type OpenWait } from './answers.ts';
import { listButtons, tracePress } from './buttons.ts';
import { readTurnProgress, type ControlProgress, type TurnProgress } from './progress.ts';
import { Questions, type Final, type Post, type Said } from './questions.ts';
import { untilAborted } from './until-aborted.ts';

/** A turn that keeps dying in a wait may be doing other work beside it, so crashes count again. */
const MAX_EXCUSED_RESUMES = 20;
/** How long a wait that expired during a restart lets control events from before then come through. */
const CATCH_UP_MS = 2000;

/** A control event, as it stood when its handler was called. */
export interface Arrival {
  message: InboundMessage;
  receivedAt: number;
  opening: TurnProgress['opening'];
  shows: number;
  /** The id of the event whose turn it was first forwarded to, if that turn ended before it arrived. */
  meantFor: string | undefined;
}

interface Dialogue {
  progress: TurnProgress;
  questions: Questions;
  answers: Answers;
}

/**
 * A turn's side of a dialogue: what it sends, its waits, and the control events that reach it.
 * They are kept in its event's own row until it commits.
 */
export class RunningTurn {
  readonly #host: TurnHost;
  readonly #delivery: Delivery;
  readonly #key: string;
  /** The events merged into this turn, which end with it. */
  readonly #merged: string[];
  #made: Dialogue | undefined;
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
  showLife(): void {
    if (this.#waits === 0) this.#delivery.keepAlive();
  }

  /** Stores a send, and resolves to its id, or to `undefined` if the claim has ended. */
  async send(said: Said & { row: NewRow }): Promise<string | undefined> {
    // Without `onControl` nothing can answer, so there is nothing to remember.
    if (!this.#host.settings.onControl)
      return (await this.#delivery.hold({ outbound: [said.row] })) ? said.row.id : undefined;
    const { questions } = this.#dialogue;
    const post = questions.note(said)!;
    const isAwaited = this.#waits > 0 && questions.hasDiffering;
    const posts = [post, ...(isAwaited ? this.#ask(false) : [])];
    return (await this.#post(posts)) ? posts.at(-1)!.row.id : undefined;
  }

  /** Notes a send that a hook has cancelled. */
  cancelled(said: Said): void {
    if (this.#host.settings.onControl)
      this.#showsOldText ||= this.#dialogue.questions.differs(said);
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

  /** Notes the text of a stream, whose draft may be what a wait is about. */
  streamed(name: string, text: string): void {
    if (this.#host.settings.onControl)
      this.#dialogue.questions.note({ name, content: text, hasButtons: false });
  }

  arrive(claim: Claim): Arrival {
    this.#hasArrivals = true;
    return {
      // A copy of its own, since `onControl` can change the one that it is given.
      message: readStoredMessage(claim).message,
      receivedAt: claim.receivedAt,
      opening: this.#dialogue.progress.opening,
      shows: this.#dialogue.progress.shows ?? 0,
      meantFor: claim.progress && (JSON.parse(claim.progress) as ControlProgress).meantFor,
    };
  }

  /** False if the turn ended first. `effects` are the control event's own. */
  async forward(arrival: Arrival, effects: Effects): Promise<boolean> {
    // One after another, since the store may take longer to tell about one than about the next.
    const added = Promise.allSettled([this.#lastForward]).then(() => this.#add(arrival));
    this.#lastForward = added;
    const noteStored = await added;
    if (!(await this.#save(effects))) return false;
    noteStored?.();
    this.#conditions?.check();
    return true;
  }

  cancel(effects: Effects): Promise<boolean> {
    return this.#delivery.supersede({
      ...effects,
      completes: [...(effects.completes ?? []), ...this.#merged],
    });
  }

  /**
   * Takes the next control event, once `sent` has resolved to the final texts that are part of the
   * question. The time limit is suspended meanwhile.
   */
  async next(
    timeoutMs: number,
    sent: (withFinals: boolean) => Promise<Final[]>,
  ): Promise<InboundMessage | undefined> {
    const isQuestion = timeoutMs > 0 && this.#host.settings.onControl !== undefined;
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

  /** Made on first use: most turns have none. */
  get #dialogue(): Dialogue {
    if (this.#made) return this.#made;
    const progress = readTurnProgress(this.#delivery.claim.progress);
    if (this.#host.settings.merge) progress.merged = this.#merged.length;
    const questions = new Questions(progress, this.#key, this.#merged, () => this.#host.now());
    const answers = new Answers(progress, questions, (message, why) => this.#drop(message, why));
    return (this.#made = { progress, questions, answers });
  }

  /** Not the outbox's own queue, which is fenced by a lease that this host may not hold. */
  get #outboxQueue(): Queue {
    return this.#host.settings.store.queue({ ...this.#host.inbox.address, direction: 'out' });
  }

  get #lane(): string {
    return this.#delivery.claim.lane!;
  }

  async #next(timeoutMs: number, finals: Final[]): Promise<InboundMessage | undefined> {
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
      this.showLife();
    }
  }

  async #wait(timeoutMs: number): Promise<InboundMessage | undefined> {
    const { progress, answers } = this.#dialogue;
    const now = this.#host.now();
    const wait = answers.open(now, timeoutMs);
    // If this save fails, so does the one that ends the wait.
    this.#save(undefined, progress.resumes < MAX_EXCUSED_RESUMES).catch(() => {});
    const mayBeBehind = this.#hasArrivals || this.#host.held?.has(this.#lane);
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
    take: () => InboundMessage | undefined,
  ): Promise<InboundMessage | undefined> {
    const conditions = (this.#conditions ??= createConditions());
    let answer: InboundMessage | undefined;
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

  #take(isPoll: boolean, wait?: OpenWait): InboundMessage | undefined {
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
        listButtons(this.#outboxQueue, this.#lane, ids, this.#host.now());
      this.#listing = this.#listing?.then(list) ?? list();
    }
    return this.#save({ outbound: posts.map(({ row }) => row) });
  }

  /** Saves keep their order behind a listing, so that the progress never names a post that is not stored. */
  async #save(effects: Effects = {}, waiting?: boolean): Promise<boolean> {
    const progress = (this.#saved = JSON.stringify(this.#dialogue.progress));
    if (this.#listing) await this.#listing;
    return this.#delivery.hold(effects, progress, waiting);
  }

  /** Adds an event to the answers, unless it belongs to another question. */
  async #add({ message, receivedAt, ...arrival }: Arrival): Promise<(() => void) | void> {
    const { progress, questions, answers } = this.#dialogue;
    if ((arrival.meantFor ?? this.id) !== this.id)
      return this.#drop(message, 'the turn that it was meant for has ended');
    // Some platforms report an edit when nothing that the user wrote has changed.
    if (message.isEdit) return this.#drop(message, 'it is an edit of an earlier message');
    const shows = questions.showsBefore((time) => this.#isBefore(receivedAt, time), arrival.shows);
    const [press, first] = await Promise.all([
      message.control
        ? tracePress(this.#outboxQueue, this.#lane, message, this.#host.now())
        : undefined,
      // Version 0.1.0 did not note a turn's first send.
      this.#outboxQueue.find({ id: arrival.opening?.id ?? questions.idOf('send.0') }),
    ]);
    if (press?.sendId !== undefined) {
      const pressed = questions.nameOf(press.sendId);
      return pressed === undefined
        ? this.#drop(message, 'its button belongs to another question')
        : answers.add({ message, receivedAt, pressed, shows });
    }

    // Within one millisecond, what tells is whether the send had been made when the event was handled.
    const isEarly =
      first && first.receivedAt !== receivedAt
        ? this.#isBefore(receivedAt, first.receivedAt)
        : !arrival.opening;
    if (progress.opening?.isChange) {
      // A platform may have held the answer while the bot was down. Some date theirs to the second.
      const wasHeld =
        first && this.#isBefore((message.timestamp ?? Infinity) + 999, first.receivedAt);
      if (isEarly || wasHeld || progress.opening !== arrival.opening)
        return this.#drop(message, 'the question has changed');
    }
    const sendsBefore = isEarly ? 0 : undefined;
    return answers.add({ message, receivedAt, isForeign: press?.isForeign, shows, sendsBefore });
  }

  /** A time that lies ahead shows that the clock has been stepped back, and then dates prove nothing. */
  #isBefore(time: number, other: number): boolean {
    return time < other && other <= this.#host.now();
  }

  #drop({ id }: InboundMessage, reason: string): void {
    this.#host.logger.warn('A forwarded event was not taken as an answer', { id, reason });
  }
}
