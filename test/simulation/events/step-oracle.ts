/** A stored step is never paid for again, and every run sees the same result under the same key. */
import { isDeepStrictEqual } from 'node:util';
import type { World } from '../world.ts';
import type { Item, Run } from './ledger.ts';

const MAX_KEY_LENGTH = 64;

interface Step {
  item: Item;
  name: string;
  key?: string;
  /** As JSON returns them, the results that its work has given, and who asked. */
  results: { value: unknown; run: Run }[];
  stored?: { value: unknown };
}

export class StepOracle {
  readonly #steps: Step[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  #find(item: Item, name: string) {
    const found = this.#steps.find((step) => step.item === item && step.name === name);
    if (!found) this.#steps.push({ item, name, results: [] });
    return found ?? this.#steps.at(-1)!;
  }

  /** The work is being called. True if it never was before. */
  called({ item, items }: Run, name: string, key: string) {
    const world = this.#world;
    const step = this.#find(item, name);
    const what = `${name} of ${item.label}`;
    const isFirst = step.key === undefined;
    step.key ??= key;
    if (!isFirst) world.reached.add('step called again');
    world.expect(
      key.length <= MAX_KEY_LENGTH &&
        this.#steps.every((each) => (each === step) === (each.key === key)),
      'Step',
      () => `${what} has no key of its own that stays the same`,
    );
    // A run that was forgotten has lost its results, and may not know yet.
    const isLive = items.every(({ state }) => state === 'owed' || state === 'dead');
    world.expect(!step.stored || !isLive, 'Step', () => `${what} was called again once stored`);
    return isFirst;
  }

  returned(run: Run, name: string, result: unknown) {
    this.#find(run.item, name).results.push({ value: JSON.parse(JSON.stringify(result)), run });
  }

  /** The commit holds the result of the latest run, since no other can have the claim. */
  stored(item: Item, name: string) {
    const step = this.#find(item, name);
    const run = item.runs.at(-1)!;
    step.stored ??= step.results.find((result) => result.run === run);
    item.burst ??= run.items;
  }

  /** `turn.step` has resolved. */
  resolved(run: Run, name: string, value: unknown) {
    const { stored, results } = this.#find(run.item, name);
    if (results.every((result) => result.run !== run)) {
      this.#world.reached.add(
        run.item.wasRetried ? 'step kept for a retry' : 'step kept for a rerun',
      );
    }
    this.#world.expect(
      stored && isDeepStrictEqual(value, stored.value),
      'Step',
      () => `run ${run.number} was given ${JSON.stringify(value)}, which is not the stored result`,
    );
  }

  /** Only a turn of its own can give a message its stored steps. */
  began({ item, items }: Run) {
    const merged = items.slice(1).find(({ burst }) => burst);
    this.#world.expect(
      !merged,
      'Step',
      () => `${merged!.label} lost its steps, since it was merged into ${item.label}`,
    );
  }
}
