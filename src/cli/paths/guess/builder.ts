import { isPlainObject } from '../../../core/plain-object.ts';
import { SAMPLE_ERROR } from '../../../testing/walker/drive.ts';
import type { SourceFacts } from '../source/types.ts';
import {
  fits,
  heldIn,
  likelyValues,
  optionsFor,
  untypedOptions,
  type Choice,
  type ContextPath,
} from './options.ts';
import type { Leaf, Recipe } from './recipe.ts';
import { isIndexName, isKeyName, isRepeatName, type Scalar } from './stock.ts';

/** Where a guess departs from the likeliest one, by the path within the value. */
export type Choices = ReadonlyMap<string, Choice>;

/** A point at which a guess could be otherwise. */
export interface Decision {
  readonly path: string;
  options(this: void): Choice[];
  /** Whether a value from the context could go here. */
  accepts?(value: unknown): boolean;
}

/** Makes the parts of a guess that are not plain data. Writing a test makes source text of them. */
export interface Makers {
  held(path: ContextPath, offset: number | undefined, value: unknown): unknown;
  function(result: unknown): unknown;
  actor(): unknown;
}

export interface BuilderOptions {
  readonly facts: SourceFacts;
  readonly choices: Choices;
  readonly context: unknown;
  readonly makers: Makers;
  /** An event's payload must be an object of its own, to take the `type`. */
  readonly isEvent: boolean;
  readonly goesBeyondTypes: boolean;
}

/** Where in the value a part goes. */
interface Place {
  readonly path: string;
  /** Its index in the nearest list. */
  readonly ordinal: number;
  /** The earlier fields of its object. */
  readonly siblings?: ReadonlyMap<string, unknown>;
  /** The context key that one of those names, as in `{ field: 'email', value }`. */
  readonly key?: string | undefined;
}

type Of<Kind> = Extract<Recipe, { kind: Kind }>;

const LENGTHS = [0, 2, 3];
const MAX_LENGTH = 200;
const likeliest = new WeakMap<Leaf, Map<string, unknown>>();

/** Makes one value from a recipe and choices, and notes where else it could have chosen. */
export class Builder {
  readonly decisions: Decision[] = [];
  readonly #options: BuilderOptions;

  constructor(options: BuilderOptions) {
    this.#options = options;
  }

  build(recipe: Recipe, place: Place = { path: '', ordinal: 0 }): unknown {
    const { path, ordinal } = place;
    const { makers } = this.#options;
    switch (recipe.kind) {
      case 'leaf':
        return this.#leaf(recipe, place);
      case 'actor':
        this.#decide({ path, options: () => [] });
        return makers.actor();
      case 'function':
        this.#decide({ path, options: () => [] });
        return makers.function(this.build(recipe.result, { path: `${path}()`, ordinal }));
      case 'json': {
        // Text cannot hold an expression, so what it takes from the context is written out.
        const inner = new Builder({ ...this.#options, makers: { ...makers, held: heldValue } });
        const value = inner.build(recipe.result, { path: `${path}.json`, ordinal });
        this.decisions.push(...inner.decisions);
        return JSON.stringify(value ?? null, (_, each: unknown) =>
          typeof each === 'bigint' ? Number(each) : each,
        );
      }
      case 'union': {
        const index = this.#number(`${path}|`, [...recipe.parts.keys()], 0);
        return this.build(recipe.parts[index]!, { ...place, path: `${path}|${index}` });
      }
      case 'tuple':
        return recipe.parts.map((part, ordinal) =>
          this.build(part, { path: `${path}[${ordinal}]`, ordinal }),
        );
      case 'object':
        return this.#object(recipe, place);
      case 'error': {
        const { message, stack: _, ...others } = this.#fields(recipe, place);
        return Object.assign(
          new Error(typeof message === 'string' ? message : SAMPLE_ERROR),
          others,
        );
      }
      default:
        return this.#collection(recipe, path);
    }
  }

  #decide(decision: Decision): Choice | undefined {
    this.decisions.push(decision);
    return this.#options.choices.get(decision.path);
  }

  #number(path: string, numbers: readonly number[], usual: number): number {
    const options = (): Choice[] =>
      numbers.filter((value) => value !== usual).map((value) => ({ value }));
    const choice = this.#decide({ path, options });
    return choice && 'value' in choice ? (choice.value as number) : usual;
  }

  /** Undefined if there is no choice, or what it refers to is not there. */
  #resolve(choice: Choice | undefined, { siblings }: Place): { value: unknown } | undefined {
    if (!choice || 'value' in choice) return choice;
    if ('sibling' in choice)
      return siblings?.has(choice.sibling) ? { value: siblings.get(choice.sibling) } : undefined;
    const { context, makers } = this.#options;
    const value = choice.path.reduce((holder, key) => Object(holder)[key], context);
    if (value === undefined || (choice.offset && typeof value !== 'number')) return undefined;
    return { value: makers.held(choice.path, choice.offset, value) };
  }

  #leaf(recipe: Leaf, place: Place): unknown {
    const { facts, context, goesBeyondTypes } = this.#options;
    const { path, ordinal, key, siblings = new Map<string, unknown>() } = place;
    if (
      recipe.names.length + recipe.types.length + recipe.last.length === 0 &&
      recipe.first.length === 1
    )
      return recipe.first[0];
    const leaf = key === undefined ? recipe : forKey(recipe, key, context);
    const earlier = [...siblings];
    const options = (): Choice[] => [
      ...(goesBeyondTypes ? untypedOptions(facts, leaf) : []),
      ...earlier
        .filter(([, value]) => fits(leaf, value) && typeof value !== 'boolean')
        .slice(-3)
        .map(([sibling]) => ({ sibling })),
      ...optionsFor(facts, leaf, ordinal + offset, context),
    ];
    const repeated =
      isRepeatName(leaf.names[0] ?? '') && leaf.types[0] === 'string' ? earlier.at(-1) : undefined;
    const choice =
      this.#decide({
        path,
        options,
        accepts: (value) => fits(leaf, value) || leaf.first.includes(value as string),
      }) ??
      (repeated && { sibling: repeated[0] });
    const offset =
      leaf.types[0] === 'number' && !leaf.names.some(isIndexName)
        ? earlier.filter(([, each]) => typeof each === 'number').length
        : 0;
    const { value } = this.#resolve(choice, place) ?? {
      value: likeliestOf(facts, recipe, leaf, ordinal + offset),
    };
    return value instanceof Date ? new Date(value) : value;
  }

  #collection(
    { kind, names, item }: Of<'array' | 'set' | 'record' | 'map'>,
    path: string,
  ): unknown {
    const lengths = new Set([
      ...names.flatMap((name) => this.#options.facts.lengthsFor(name)),
      ...LENGTHS,
    ]);
    const length = this.#number(
      `${path}#`,
      [...lengths].filter((each) => each >= 0 && each <= MAX_LENGTH),
      1,
    );
    const items = Array.from({ length }, (_, ordinal) =>
      this.build(item, { path: `${path}[${ordinal}]`, ordinal }),
    );
    if (kind === 'array' || kind === 'set') return kind === 'set' ? new Set(items) : items;
    const entries = items.map((each, index) => [`id-${index + 1}`, each] as const);
    return kind === 'map' ? new Map(entries) : Object.fromEntries(entries);
  }

  #object(recipe: Of<'object' | 'error'>, place: Place): unknown {
    const { context, isEvent, goesBeyondTypes } = this.#options;
    if (isEvent && !/[.[]/.test(place.path)) return this.#fields(recipe, place);
    const isAlike = (value: unknown): boolean =>
      isPlainObject(value) &&
      recipe.fields.length > 0 &&
      recipe.fields.every(([name]) => name in value);
    const options = (): Choice[] => [
      ...(goesBeyondTypes ? [{ value: null }] : []),
      ...heldIn(context).flatMap(([path, value]) => (isAlike(value) ? [{ path }] : [])),
    ];
    const held = this.#resolve(this.#decide({ path: `${place.path}=`, options }), place);
    return held ? held.value : this.#fields(recipe, place);
  }

  #fields({ fields }: Of<'object' | 'error'>, { path, ordinal }: Place): Record<string, unknown> {
    const keyField = fields.find(([name, recipe]) => namesKey(name, recipe, this.#options.context));
    const siblings = new Map<string, unknown>();
    let key: string | undefined;
    for (const [name, recipe] of new Set([...(keyField ? [keyField] : []), ...fields])) {
      const value = this.build(recipe, { path: `${path}.${name}`, ordinal, siblings, key });
      if (value !== undefined) siblings.set(name, value);
      if (name === keyField?.[0] && typeof value === 'string') key = value;
    }
    return Object.fromEntries(siblings);
  }
}

export const heldValue: Makers['held'] = (_, offset, value) =>
  offset ? (value as number) + offset : value;

function likeliestOf(facts: SourceFacts, recipe: Leaf, leaf: Leaf, ordinal: number): unknown {
  if (!likeliest.has(recipe)) likeliest.set(recipe, new Map());
  const cache = likeliest.get(recipe)!;
  const key = `${ordinal} ${leaf.names[0]} ${leaf.types[0]}`;
  if (!cache.has(key)) cache.set(key, likelyValues(facts, leaf, ordinal)[0]);
  return cache.get(key);
}

function namesKey(name: string, recipe: Recipe, context: unknown): boolean {
  if (recipe.kind !== 'leaf' || recipe.first.length === 0) return false;
  return isKeyName(name) || String(recipe.first[0]) in Object(context);
}

/** The leaf, as the value for this key of the context. */
function forKey(leaf: Leaf, key: string, context: unknown): Leaf {
  const type = typeof heldIn(context).find(([path]) => path.at(-1) === key)?.[1] as Scalar;
  const isAllowed =
    leaf.types.includes(type) || (leaf.isOpen && ['string', 'number', 'boolean'].includes(type));
  const types = [...new Set([...(isAllowed ? [type] : []), ...leaf.types])];
  return { ...leaf, names: [key, ...leaf.names], types };
}
