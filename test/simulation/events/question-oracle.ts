/**
 * Which questions are open, and which message must, may or must not answer each. The two differ only
 * where a commit was slow, the clock was set, or the question may not have been seen.
 */
import type { Moment, World } from '../world.ts';
import type { Item, Ledger } from './ledger.ts';
import { isWithin, type Place } from './places.ts';
import { CHOICES, type Answers } from './schedule.ts';
import type { SendOracle } from './send-oracle.ts';

/** How much older than its question the platform may say that a typed answer is. */
const TOLERANCE_MS = 2000;

export interface Question {
  /** Also the word that asks it. */
  label: string;
  place: Place;
  name: keyof typeof CHOICES;
  from: string | undefined;
  calledAt: Moment;
  deadline: number;
  /** As for an item. Only its timeout is. */
  isQuiet: boolean | undefined;
  /** The choices that people have yet to make. */
  answers: Answers;
  committedAt?: number;
  /** The values of its buttons, once they have been sent. */
  buttons?: string[];
  hasLostButtons?: boolean;
  isForgotten?: boolean;
}

/** What somebody has typed or pressed. */
export interface Utterance {
  author: string;
  saidAt: Moment;
  /** For a press, the label on the button. */
  text: string;
  pressed?: Question | undefined;
}

interface Stored extends Utterance {
  storedAt: number;
  may: Question[];
  must: Question[];
}

function choiceOf({ text }: Utterance, { name }: Question) {
  const typed = text.trim().toLowerCase();
  return CHOICES[name].find(({ label, value }) => typed === label.toLowerCase() || typed === value);
}

export class QuestionOracle {
  /** Every one that has committed. */
  readonly all: Question[] = [];
  readonly open = new Set<Question>();
  readonly #stored = new Map<Item, Stored>();
  /** For each typed answer, the latest time at which its question's send may have begun. */
  readonly #typedAnswers: { question: Question; limit: number; wasCalm: boolean }[] = [];
  readonly #world: World;
  readonly #ledger: Ledger;
  readonly #sends: SendOracle;
  readonly #hasButtons: boolean;

  constructor(world: World, ledger: Ledger, sends: SendOracle, hasButtons: boolean) {
    this.#world = world;
    this.#ledger = ledger;
    this.#sends = sends;
    this.#hasButtons = hasButtons;
  }

  find(label: string) {
    return this.all.find((question) => question.label === label);
  }

  asked(question: Question) {
    this.close(question.place, question.name);
    question.committedAt = this.#world.now;
    this.all.push(question);
    this.open.add(question);
  }

  close(place: Place, name: string) {
    for (const question of this.open) {
      if (question.place !== place || question.name !== name) continue;
      this.#world.reached.add('question closed');
      this.open.delete(question);
    }
  }

  forget(parent: Place) {
    for (const question of this.all.filter(({ place }) => isWithin(place, parent))) {
      question.isForgotten = true;
      this.open.delete(question);
    }
  }

  admitted(item: Item, said: Utterance) {
    const world = this.#world;
    const may = [...this.open].filter(
      (question) =>
        (this.#hasButtons ? said.pressed === question : question.place === item.place) &&
        choiceOf(said, question) &&
        (question.from ?? said.author) === said.author &&
        world.wallSince(said.saidAt).least < question.deadline,
    );
    const wasSeen = ({ label }: Question) =>
      this.#sends.posts.some(({ word, at }) => word === label && at <= said.saidAt.now);
    const must = may.filter(
      (question) =>
        wasSeen(question) && world.wallSince(question.calledAt).most < question.deadline,
    );
    this.#stored.set(item, { ...said, storedAt: world.now, may, must });
  }

  isPress(item: Item) {
    return this.#stored.get(item)?.pressed !== undefined;
  }

  /** The open question that a message is certain to answer, if no other may take it too. */
  #certainOf(item: Item) {
    const { may = [], must = [], pressed } = this.#stored.get(item) ?? {};
    const [only, other] = may.filter((question) => this.open.has(question));
    if (other) this.#world.reached.add('answer fits two questions');
    // A dead letter was no answer, and stays an ordinary message when it is retried.
    if (!only || other || item.wasRetried || !must.includes(only)) return undefined;
    // Only dates can show that typed words followed a question.
    return pressed || only.calledAt.clockSteps === this.#world.clockSteps ? only : undefined;
  }

  /** A message has been dropped, or given to `onMessage` or `onControl`. */
  passedOver(item: Item, isHandled: boolean) {
    const world = this.#world;
    const question = this.#certainOf(item);
    world.expect(!question, 'Answer', () => `${item.label} did not answer ${question!.label}`);
    if (this.isPress(item)) world.reached.add('press dropped');
    world.expect(
      isHandled !== this.isPress(item),
      'Answer',
      () => `${item.label} ${isHandled ? 'is a press, and reached a handler' : 'was dropped'}`,
    );
  }

  /** A message has been taken as the answer to this question. */
  answered(item: Item, label: string) {
    const world = this.#world;
    const said = this.#stored.get(item)!;
    const question = said.may.find((each) => each.label === label && this.open.has(each));
    const rival = said.must.find(
      (each) =>
        each !== question && this.open.has(each) && each.calledAt.clockSteps === world.clockSteps,
    );
    world.expect(
      question && !rival,
      'Answer',
      () => `${item.label} should not have answered ${label}`,
    );
    if (!question) return;
    world.reached.add(said.pressed ? 'answer pressed' : 'answer typed');
    if (world.clock.now() > question.deadline)
      world.reached.add('answer handled after the deadline');
    if (!said.pressed && world.clockSteps === 0) {
      const limit = Math.min(said.storedAt, said.saidAt.now + TOLERANCE_MS);
      this.#typedAnswers.push({ question, limit, wasCalm: world.upsets + world.pauses === 0 });
    }
    this.#owe(question, choiceOf(said, question)!.value, said.author);
  }

  timedOut(label: string) {
    const world = this.#world;
    const question = this.find(label);
    if (!question || !this.open.has(question)) return undefined;
    const earlyMs = question.deadline - world.wallSince(question.calledAt).most;
    world.expect(earlyMs <= 0, 'Answer', () => `${label} timed out ${earlyMs} ms early`);
    const inTime = this.#ledger
      .owedIn(question.place)
      .find((item) => this.#certainOf(item) === question);
    world.expect(
      !inTime,
      'Answer',
      () => `${label} timed out, though ${inTime!.label} came in time`,
    );
    world.reached.add('question timed out');
    return this.#owe(question);
  }

  #owe(question: Question, value?: string, author?: string) {
    const { label, place, name } = question;
    this.open.delete(question);
    const isQuiet = question.isQuiet && value === undefined;
    const shown = { kind: 'answer', name, label, value, author, timedOut: value === undefined };
    return this.#ledger.owe({ label, place, shown, position: 'first', isQuiet });
  }

  /** The platform has been asked to remove a question's buttons. */
  removingButtons(question: Question) {
    this.#world.reached.add('buttons removed');
    this.#world.expect(
      !this.open.has(question),
      'Buttons',
      () => `${question.label} lost them while open`,
    );
    question.hasLostButtons = true;
  }

  /** Once everything has settled. */
  judge() {
    const world = this.#world;
    const { requests } = this.#sends;
    for (const { question, limit, wasCalm } of this.#typedAnswers) {
      const { label, committedAt } = question;
      // A send that was interrupted may have begun without a request.
      const beganAt = wasCalm ? requests.find(({ word }) => word === label)?.at : committedAt;
      world.expect(
        (beganAt ?? Infinity) <= limit,
        'Answer',
        () => `${label} was answered by words from before it was sent`,
      );
    }
    const left = this.all.find(
      (each) =>
        each.buttons &&
        !this.open.has(each) &&
        !each.hasLostButtons &&
        !each.isForgotten &&
        this.#sends.wentWell(each.label),
    );
    world.expect(
      !left || this.#sends.hasFailedRemoval,
      'Buttons',
      () => `${left!.label} kept them once closed`,
    );
  }
}
