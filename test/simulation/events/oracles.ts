/** The oracles of the `events` family, and the one check that concerns them all: forgetting. */
import type { World } from '../world.ts';
import { DataOracle } from './data-oracle.ts';
import { Ledger, type Run } from './ledger.ts';
import { isWithin, type Place } from './places.ts';
import { QuestionOracle } from './question-oracle.ts';
import { SendOracle } from './send-oracle.ts';
import { StepOracle } from './step-oracle.ts';
import { TimerOracle } from './timer-oracle.ts';

export class Oracles {
  readonly ledger: Ledger;
  readonly timers: TimerOracle;
  readonly steps: StepOracle;
  readonly sends: SendOracle;
  readonly questions: QuestionOracle;
  readonly data: DataOracle;
  /** Text that the last commit should have erased. */
  readonly #erased: string[] = [];
  readonly #erasedOnceSent: string[] = [];
  readonly #hasButtons: boolean;
  readonly #world: World;

  constructor(world: World, hasButtons: boolean) {
    this.#world = world;
    this.#hasButtons = hasButtons;
    this.ledger = new Ledger(world);
    this.timers = new TimerOracle(world, this.ledger);
    this.steps = new StepOracle(world);
    this.sends = new SendOracle(world, this.ledger);
    this.questions = new QuestionOracle(world, this.ledger, this.sends, hasButtons);
    this.data = new DataOracle(world);
  }

  /** A conversation has been erased, from outside or `by` one of its turns. */
  forget(place: Place, withShared: boolean, by?: Run) {
    const { ledger, timers, questions } = this;
    this.#world.log(`${place} is forgotten`);
    this.#world.reached.add(by ? 'forgotten by a turn' : 'forgotten from outside');
    ledger.forget(place);
    timers.forget(place);
    questions.forget(place);
    if (withShared) this.data.forget(place);
    // Each message, each `data` and each step's result holds a label.
    const labelled = [...ledger.items, ...timers.all, ...questions.all];
    this.#erased.push(
      ...labelled
        .filter((each) => isWithin(each.place, place))
        .map(({ label }) => `"label":"${label}"`),
    );
    // The removal of a question's buttons holds its text, and is kept like the turn's other messages.
    const removed = by && this.#hasButtons ? [by.item.label, ...by.closed!] : [];
    for (const word of this.sends.forget(place, by)) {
      const list = removed.includes(word) ? this.#erasedOnceSent : this.#erased;
      // Choices that are shown as text follow on the next lines.
      list.push(`"text":"${word}"`, `"text":"${word}\\n`);
    }
  }

  /** After a commit, the store's reads must agree with the oracles. */
  audit() {
    this.ledger.audit();
    this.data.audit();
    if (this.#erased.length > 0) this.#searchFor(this.#erased.splice(0));
  }

  /** Once everything has settled. */
  judge() {
    if (!this.sends.hasFailedRemoval) this.#erased.push(...this.#erasedOnceSent);
    this.audit();
    this.sends.judge();
    this.questions.judge();
  }

  /** Looks in every column of every table, so that it needs to know none of them. */
  #searchFor(erased: string[]) {
    const world = this.#world;
    for (const { name } of world.query("SELECT name FROM sqlite_schema WHERE type = 'table'")) {
      const table = String(name);
      const content = world.query(`SELECT * FROM ${table}`).flatMap(Object.values).join();
      const left = erased.find((text) => content.includes(text));
      world.expect(!left, 'Forget', () => `${left} is still in ${table}`);
    }
  }
}
