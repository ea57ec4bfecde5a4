import { activeStates } from '../../../charts/graph.ts';
import { messageOf } from '../../../core/errors.ts';
import type { Goal, Goals } from './goals.ts';
import { slotKey, type Slot } from './slots.ts';
import {
  isVisit,
  pathTo,
  type Failure,
  type Outcome,
  type Stepper,
  type Visit,
} from './stepper.ts';

const MAX_FAILURES = 200;
const NEAR_MISSES_PER_GUARD = 8;

/** What a search has found so far. */
export class Findings {
  /** The first step to meet each goal. */
  readonly witnesses = new Map<Goal, Visit>();
  /** For each way in which the machine throws, the path with the fewest guesses. */
  readonly failures = new Map<string, Failure>();
  /** Each slot that was tried, by its key. */
  readonly slots = new Map<string, Slot>();
  /** The states that were entered, and for those rested in, the events that arrived there. */
  readonly entered = new Set<string>();
  readonly arrivals = new Map<string, Set<string>>();
  /** For each guard, the steps in which it read the most, one for each outcome and count. */
  readonly #calls = new Map<string, Map<string, Visit>>();
  readonly #open: Set<Goal>;
  #openGuards: readonly string[] | undefined;
  readonly #goals: Goals;
  readonly #stepper: Stepper;

  constructor(stepper: Stepper, goals: Goals) {
    this.#stepper = stepper;
    this.#goals = goals;
    this.#open = new Set(goals.declared);
  }

  get isComplete(): boolean {
    return this.#open.size === 0 && this.witnesses.size > 0;
  }

  /** Transitions come first among the goals. */
  get hasUntaken(): boolean {
    return typeof this.#open.values().next().value === 'string';
  }

  /** Returns whether the step met a declared goal. */
  add(outcome: Outcome): boolean {
    this.slots.set(slotKey(outcome.move), outcome.move);
    if (!isVisit(outcome)) return (this.#addFailure(outcome), false);
    const { step, parent, guards } = outcome;
    for (const id of step.entered) this.entered.add(id);
    for (const id of parent ? activeStates(step.from.snapshot) : []) {
      if (!this.arrivals.has(id)) this.arrivals.set(id, new Set());
      this.arrivals.get(id)!.add(step.event.type);
    }
    for (const { transition, passed, reads } of guards) {
      if (!this.#calls.has(transition)) {
        this.#calls.set(transition, new Map());
        this.#openGuards = undefined;
      }
      const calls = this.#calls.get(transition)!;
      if (!calls.has(`${passed} ${reads}`)) calls.set(`${passed} ${reads}`, outcome);
      if (calls.size > NEAR_MISSES_PER_GUARD) {
        const fewest = [...calls.keys()].sort(
          (a, b) => Number(a.split(' ')[1]) - Number(b.split(' ')[1]),
        );
        calls.delete(fewest[0]!);
      }
    }
    const before = this.#open.size;
    for (const goal of this.#goals.metBy(outcome, (each) => !this.witnesses.has(each))) {
      this.witnesses.set(goal, outcome);
      if (this.#open.delete(goal)) this.#openGuards = undefined;
    }
    return this.#open.size < before;
  }

  /** The context keys that stand between the search and its open goals. */
  openKeys(): string[] {
    const { keys } = this.#stepper.guards;
    return [...new Set(this.openGuards.flatMap((id) => [...(keys.get(id) ?? [])]))];
  }

  /** Steps that evaluated a guard which has yet to go the other way, the latest first. */
  nearMisses(): Visit[] {
    return this.openGuards.flatMap((id) => [...this.#calls.get(id)!.values()].reverse());
  }

  /** The guards that were evaluated, and have yet to pass or to refuse. */
  get openGuards(): readonly string[] {
    const idOf = (goal: Goal): string =>
      typeof goal === 'string' ? goal : goal.kind === 'unguard' ? goal.transition.id : '';
    this.#openGuards ??= [...new Set([...this.#open].map(idOf))].filter((id) =>
      this.#calls.has(id),
    );
    return this.#openGuards;
  }

  #addFailure(failure: Failure): void {
    // Numbers and quoted values differ with the payload, though the fault is the same.
    const key = `${slotKey(failure.move)} ${messageOf(failure.error).replace(/\d+|".*"/g, '')}`;
    const known = this.failures.get(key);
    if (
      known
        ? failure.depth < 200 && costOf(failure) < costOf(known)
        : this.failures.size < MAX_FAILURES
    ) {
      this.failures.set(key, failure);
    }
  }
}

function costOf(failure: Failure): number {
  return pathTo(failure).reduce(
    (cost, { move }) => cost + 1 + 1_000 * (move.choices?.size ?? 0),
    0,
  );
}
