import { createEmptyActor } from 'xstate';
import { slotKey, type Slot } from '../search/slots.ts';
import type { SourceFacts } from '../source/types.ts';
import { Builder, heldValue, type Choices, type Decision, type Makers } from './builder.ts';
import type { Learned } from './learn.ts';
import { Shape } from './probe.ts';
import { only, Recipes, type Recipe } from './recipe.ts';

export interface Guess {
  readonly value: unknown;
  readonly decisions: readonly Decision[];
}

const REAL: Makers = {
  held: heldValue,
  function: (result) => () => result,
  actor: createEmptyActor,
};

/** Makes inputs, payloads, outputs and errors for which the user gave no samples. */
export class Guesser {
  /** Whether to offer values that the declared types rule out, for the guards that defend against them. */
  goesBeyondTypes = false;
  readonly #facts: SourceFacts;
  readonly #learned: Learned;
  readonly #recipes = new Map<string, Recipe>();

  constructor(facts: SourceFacts, learned: Learned) {
    this.#facts = facts;
    this.#learned = learned;
  }

  /** Whether the machine takes any value from this slot. */
  hasValue(slot: Slot): boolean {
    return this.guess(slot, new Map(), {}).decisions.length > 0;
  }

  guess(slot: Slot, choices: Choices, context: unknown, makers: Makers = REAL): Guess {
    const { goesBeyondTypes } = this;
    const isEvent = slot.kind === 'event';
    const builder = new Builder({
      facts: this.#facts,
      choices,
      context,
      makers,
      isEvent,
      goesBeyondTypes,
    });
    return { value: builder.build(this.#recipeOf(slot)), decisions: builder.decisions };
  }

  #recipeOf(slot: Slot): Recipe {
    const key = slotKey(slot);
    if (!this.#recipes.has(key)) this.#recipes.set(key, this.#makeRecipe(slot));
    return this.#recipes.get(key)!;
  }

  #makeRecipe(slot: Slot): Recipe {
    const { events, input, outputs } = this.#facts;
    const recipes = new Recipes(this.#facts, this.#learned);
    const shape = this.#learned.shapes.get(slotKey(slot)) ?? new Shape(undefined);
    if (slot.kind === 'after') return only(undefined);
    if (slot.kind === 'error') {
      const error: Recipe = { kind: 'error', fields: recipes.fields(shape, undefined, 0) };
      // A promise can be rejected with anything.
      const isCompared = this.#facts
        .valuesFor('error')
        .some((value) => typeof value === 'string' && value !== '');
      return isCompared ? { kind: 'union', parts: [error, recipes.of(new Shape('error'))] } : error;
    }
    if (slot.kind === 'event') {
      const declared = events.get(slot.name);
      const payload = new Shape(undefined);
      for (const [name, field] of shape.fields) payload.fields.set(name, field);
      const isDeclared =
        declared?.kind === 'union' || (declared?.kind === 'object' && declared.fields.size > 0);
      return isDeclared
        ? recipes.of(payload, declared)
        : { kind: 'object', fields: recipes.fields(shape, undefined, 0) };
    }
    const isUsed = shape.isRead || shape.fields.size > 0 || shape.uses.size > 0;
    if (!isUsed) return only(undefined);
    shape.names.add(slot.kind === 'init' ? 'input' : 'output');
    return recipes.of(shape, slot.kind === 'init' ? input : outputs.get(slot.name));
  }
}
