import { activeStates } from '../../../charts/graph.ts';
import type { Mutation } from '../../../testing/mutation/mutations.ts';
import { slotKey } from './slots.ts';
import type { Stepper, Visit } from './stepper.ts';

/**
 * Something for the tests to show: a transition taken, a mutation that makes a difference, or
 * a further thing that a step was seen to do, which the chart does not declare.
 */
export type Goal = string | Mutation;

export class Goals {
  /** The transitions, by id, and the mutations. */
  readonly declared: readonly Goal[];
  readonly #stepper: Stepper;
  /** The mutations that a step may show, by what it must do for that. */
  readonly #byTrigger = new Map<string, Mutation[]>();

  constructor(stepper: Stepper) {
    const mutations = stepper.editor.mutations();
    this.#stepper = stepper;
    this.declared = [...stepper.chart.transitions.map(({ id }) => id), ...mutations];
    for (const mutation of mutations) {
      for (const trigger of triggersOf(mutation)) {
        if (!this.#byTrigger.has(trigger)) this.#byTrigger.set(trigger, []);
        this.#byTrigger.get(trigger)!.push(mutation);
      }
    }
  }

  /** Which of the wanted goals this step meets. */
  metBy(visit: Visit, isWanted: (goal: Goal) => boolean): Goal[] {
    const { step, guards, parent } = visit;
    const active = activeStates(step.to.snapshot);
    const wasActive = [...(parent ? activeStates(step.from.snapshot) : []), ...step.entered];
    const left = wasActive.filter(
      (id) => step.to.done || !active.includes(id) || step.entered.includes(id),
    );
    const triggers = [
      ...step.transitions.map((id) => `actions ${id}`),
      ...step.entered.map((id) => `entry ${id}`),
      ...left.map((id) => `exit ${id}`),
      ...guards.map(({ transition, passed }) => `${passed} ${transition}`),
    ];
    const mutations = new Set(triggers.flatMap((trigger) => this.#byTrigger.get(trigger) ?? []));
    return [
      ...new Set(
        [
          ...step.transitions,
          ...this.#seenIn(visit),
          ...outcomesOf(visit),
          ...namedValueOf(visit),
        ].filter(isWanted),
      ),
      ...[...mutations].filter((each) => isWanted(each) && this.#stepper.shows(visit, each)),
    ];
  }

  /** These reach inside a function that assigns or enqueues, where a mutation cannot. */
  #seenIn(visit: Visit): string[] {
    const { step, move, parent } = visit;
    if (!parent) return ['starts'];
    if (step.transitions.length === 0) return [];
    const keys =
      visit.text === parent.text
        ? []
        : Object.keys(Object(this.#stepper.changes(visit).context) as object);
    const effects = step.effects.map(({ name }) => name.replace(/^(start|stop|arm) .*/s, '$1'));
    const own = effects.filter((name) => name !== 'arm' && name !== 'stop');
    return [...keys.slice(0, MAX_KEYS), ...own].map(
      (name) => `${move.kind} ${move.name} gives ${name}`,
    );
  }
}

const MAX_KEYS = 30;
const MAX_READS = 10;

/** A guard that stops after another number of reads has been decided by another of its conditions. */
function outcomesOf({ guards, step }: Visit): string[] {
  return guards
    .filter(
      ({ reads, passed, transition }) =>
        reads <= MAX_READS && (!passed || step.transitions.includes(transition)),
    )
    .map(({ transition, passed, reads }) => `${transition} is ${passed} after ${reads}`);
}

/** Such a value may be a bound of a guard, or take another branch within an assign. */
function namedValueOf({ move, guards, step }: Visit): string[] {
  if (
    move.kind === 'init' ||
    move.choices?.size !== 1 ||
    guards.length + step.transitions.length === 0
  )
    return [];
  return [...move.choices].flatMap(([path, choice]) =>
    'value' in choice && choice.isNamed
      ? [`${slotKey(move)} has ${String(choice.value)} at ${path}`]
      : [],
  );
}

function triggersOf(mutation: Mutation): string[] {
  if (mutation.kind === 'remove')
    return [`${mutation.list} ${mutation.transition?.id ?? mutation.state}`];
  const { id } = mutation.transition;
  if (mutation.kind === 'drop' || mutation.kind === 'retarget') return [`actions ${id}`];
  const isWhole = mutation.kind === 'unguard' && mutation.part === undefined;
  return isWhole ? [`false ${id}`] : [`false ${id}`, `true ${id}`];
}
