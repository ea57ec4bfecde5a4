import { isDeepStrictEqual } from 'node:util';
import { activeStates } from '../../../charts/graph.ts';
import { fingerprint } from '../../../testing/walker/fingerprint.ts';
import type { Findings } from './findings.ts';
import type { Moves } from './moves.ts';
import type { Novelty } from './novelty.ts';
import { slotKey } from './slots.ts';
import { isVisit, type Move, type Outcome, type Stepper, type Visit } from './stepper.ts';

export interface SearchParts {
  readonly stepper: Stepper;
  readonly moves: Moves;
  readonly novelty: Novelty;
  readonly findings: Findings;
  /** The most states to visit. */
  readonly limit: number;
}

/** A path ends once its context has grown by this much text, and one step may add a fifth of it. */
const MAX_GROWTH = 10_000;
const MAX_QUEUED = 20_000;

/** Takes the steps of one search, and files each that is worth going on from. */
export class Frontier {
  /** The steps to expand, by rank. */
  readonly queues: readonly Visit[][] = [[], [], [], [], []];
  /** All but those of the last rank, expanded or not. */
  readonly notable: Visit[] = [];
  /** Steps that changed only the context, one for each state and slot. They may drive a counter. */
  readonly repeatable: Visit[] = [];
  /** Steps that got further through a guard, or whose guess stored a new kind of value. */
  readonly promising: Visit[] = [];
  /** The stepper's work when a goal last came nearer, and when a state was last new. */
  progressAt: number;
  newStateAt: number;
  readonly #parts: SearchParts;
  readonly #filed = new Set<string>();
  /** Choices that make the context far larger, such as a board of 1,000 by 1,000. Once is enough. */
  readonly #bloating = new Set<string>();
  #smallest = Infinity;

  constructor(parts: SearchParts) {
    this.#parts = parts;
    this.progressAt = this.newStateAt = parts.stepper.work;
  }

  canGoOn(outcome: Outcome | undefined): outcome is Visit {
    return (
      isVisit(outcome) && !outcome.step.to.done && outcome.text.length < this.#smallest + MAX_GROWTH
    );
  }

  take(from: Visit | undefined, move: Move): Outcome | undefined {
    const { stepper, findings, novelty, moves } = this.#parts;
    const choices = Array.from(
      move.choices ?? [],
      (each) => `${slotKey(move)} ${fingerprint(each)}`,
    );
    const outcome = choices.some((each) => this.#bloating.has(each))
      ? undefined
      : stepper.take(from, move);
    if (outcome && findings.add(outcome)) this.progressAt = stepper.work;
    if (!isVisit(outcome)) return outcome;

    this.#smallest = Math.min(this.#smallest, outcome.text.length);
    const growth = outcome.text.length - (from?.text.length ?? this.#smallest);
    const onlyChoice = choices.length === 1 ? choices[0] : undefined;
    if (onlyChoice && growth > MAX_GROWTH / 5 + this.#smallest) this.#bloating.add(onlyChoice);

    const rank = novelty.rank(outcome, (transition) => findings.openGuards.includes(transition));
    if (rank === undefined) return outcome;
    this.newStateAt = stepper.work;
    if (rank === 0 && findings.hasUntaken) this.progressAt = stepper.work;
    if (rank < 4) this.notable.push(outcome);
    moves.learnFrom(outcome, rank <= 1);
    const isNearer = rank === 0 && outcome.guards.length > 0;
    if (isNearer || (rank <= 1 && onlyChoice && this.#isFirst(onlyChoice)))
      this.promising.push(outcome);
    if (!this.canGoOn(outcome)) return outcome;
    if (this.queues[rank]!.length < MAX_QUEUED) this.queues[rank]!.push(outcome);
    if (
      from &&
      !move.choices &&
      outcome.text !== from.text &&
      isDeepStrictEqual(from.step.to.value, outcome.step.to.value)
    ) {
      const key = `${activeStates(outcome.step.to.snapshot).join()} ${slotKey(move)}`;
      if (this.#isFirst(key)) this.repeatable.push(outcome);
    }
    return outcome;
  }

  #isFirst(key: string): boolean {
    return !this.#filed.has(key) && this.#filed.add(key).size > 0;
  }
}
