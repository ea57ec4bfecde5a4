import { isPlainObject } from '../../../core/plain-object.ts';
import { isActor } from '../../../testing/walker/data.ts';
import type { DeclaredType, Primitive, SourceFacts } from '../source/types.ts';
import type { Learned } from './learn.ts';
import { ITEM } from './places.ts';
import { PLACE_SEPARATOR, Shape } from './probe.ts';
import { isIdName, isPlural, typeFromName, type Scalar } from './stock.ts';

export interface Leaf {
  readonly kind: 'leaf';
  readonly names: readonly string[];
  /** The likeliest first. */
  readonly types: readonly Scalar[];
  /** Values to try before those of its types, and after. */
  readonly first: readonly Primitive[];
  readonly last: readonly Primitive[];
  /** Whether no declaration limits it. */
  readonly isOpen: boolean;
  /** Whether it is text that the machine reads as a number. */
  readonly isNumeric: boolean;
}

/** How to make values of one shape. */
export type Recipe =
  | Leaf
  | { readonly kind: 'actor' }
  | { readonly kind: 'function' | 'json'; readonly result: Recipe }
  | { readonly kind: 'union' | 'tuple'; readonly parts: readonly Recipe[] }
  | { readonly kind: 'object' | 'error'; readonly fields: readonly (readonly [string, Recipe])[] }
  | {
      readonly kind: 'array' | 'set' | 'record' | 'map';
      readonly names: readonly string[];
      readonly item: Recipe;
    };

const SCALARS: readonly Scalar[] = ['string', 'number', 'boolean'];
const UNKNOWN: DeclaredType = { kind: 'unknown' };
const MAX_DEPTH = 8;
/** An object that is spread over more keys than this sets none of them unless that matters. */
const MAX_OVERWRITES = 4;

export function only(value: Primitive): Leaf {
  return {
    kind: 'leaf',
    names: [],
    types: [],
    first: [value],
    last: [],
    isOpen: false,
    isNumeric: false,
  };
}

/** Joins what the source declares with what the probes found. A declaration wins. */
export class Recipes {
  readonly #facts: SourceFacts;
  readonly #examples: Learned['examples'];

  constructor(facts: SourceFacts, { examples }: Learned) {
    this.#facts = facts;
    this.#examples = examples;
  }

  /** `example` is a value that the machine itself keeps in the same place. */
  of(shape: Shape, declared: DeclaredType = UNKNOWN, example?: unknown, depth = 0): Recipe {
    if (depth > MAX_DEPTH) return only(undefined);
    if (shape.parsed) {
      const json: Recipe = {
        kind: 'json',
        result: this.of(shape.parsed, UNKNOWN, undefined, depth + 1),
      };
      return { kind: 'union', parts: [json, only('not JSON')] };
    }
    const places = [...shape.places];
    const type =
      [declared, ...places.map((place) => this.#declaredAt(place))].find(
        ({ kind }) => kind !== 'unknown',
      ) ?? UNKNOWN;
    const like =
      example ??
      places.map((place) => this.#examples.get(place)).find((each) => each !== undefined);
    return type.kind === 'unknown'
      ? this.#undeclared(shape, like, depth)
      : this.#declared(shape, type, depth);
  }

  /** The fields that were read from the shape, as those of an event or an error. */
  fields(shape: Shape, example: unknown, depth: number): [string, Recipe][] {
    const known = isPlainObject(example) ? example : {};
    const keys = new Set([
      ...shape.fields.keys(),
      ...Object.keys(known).filter((key) => /^[\w$]+$/.test(key)),
    ]);
    return [...keys].map((key) => {
      const recipe = this.of(
        shape.fields.get(key) ?? new Shape(key),
        UNKNOWN,
        known[key],
        depth + 1,
      );
      if (!shape.overwrites.has(key) || shape.overwrites.size <= MAX_OVERWRITES)
        return [key, recipe];
      return [key, optional(recipe)];
    });
  }

  #declared(shape: Shape, type: DeclaredType, depth: number): Recipe {
    const names = [...shape.names];
    const inner = (part: Shape, declared: DeclaredType): Recipe =>
      this.of(part, declared, undefined, depth + 1);
    switch (type.kind) {
      case 'unknown':
        return this.#undeclared(shape, undefined, depth);
      case 'actor':
        return type as Recipe;
      case 'function':
        return {
          kind: 'function',
          result: shape.result ? inner(shape.result, UNKNOWN) : only(undefined),
        };
      case 'error':
        return { kind: 'error', fields: this.fields(shape, undefined, depth) };
      case 'tuple':
        return { kind: 'tuple', parts: type.items.map((each) => inner(shape.item, each)) };
      case 'array':
      case 'set':
      case 'record':
      case 'map':
        if (type.kind === 'record' && shape.fields.size > 0) {
          const fields = [...shape.fields].map(
            ([key, field]) => [key, inner(field, type.item)] as const,
          );
          return { kind: 'object', fields };
        }
        return { kind: type.kind, names, item: inner(shape.item, type.item) };
      case 'object': {
        const declared = [...type.fields].map(
          ([key, each]) => [key, inner(shape.fields.get(key) ?? new Shape(key), each)] as const,
        );
        // A declaration may be incomplete, so a field that is read can be added to it.
        const extra = [...shape.fields].filter(([key]) => !type.fields.has(key));
        const fields = [
          ...declared,
          ...extra.map(([key, field]) => [key, optional(inner(field, UNKNOWN))] as const),
        ];
        return { kind: 'object', fields };
      }
      default: {
        const options = flatten(type);
        const isScalar = ({ kind }: DeclaredType): boolean =>
          [...SCALARS, 'date', 'literal'].includes(kind);
        const literals = options.flatMap((each) => (each.kind === 'literal' ? [each.value] : []));
        const leaf: Leaf = {
          kind: 'leaf',
          names,
          types: options.flatMap(({ kind }) =>
            kind !== 'literal' && isScalar({ kind } as DeclaredType) ? [kind as Scalar] : [],
          ),
          first: literals.filter((value) => value !== null && value !== undefined),
          last: literals.filter((value) => value === null || value === undefined),
          isOpen: false,
          isNumeric: shape.uses.has('number'),
        };
        const others = options.filter((each) => !isScalar(each));
        const parts = others.map((each) => this.#declared(shape, each, depth + 1));
        if (others.length < options.length) parts.push(leaf);
        return parts.length === 1 ? parts[0]! : { kind: 'union', parts };
      }
    }
  }

  #undeclared(shape: Shape, example: unknown, depth: number): Recipe {
    const { uses } = shape;
    const names = [...shape.names];
    if ((uses.has('actor') && !names.some(isIdName)) || isActor(example)) return { kind: 'actor' };
    if (uses.has('function') || typeof example === 'function') {
      return this.#declared(shape, { kind: 'function' }, depth);
    }
    const leaf = this.#openLeaf(shape, example);
    if (uses.has('string') || typeof example === 'string') return leaf;
    const isList = uses.has('array') || Array.isArray(example);
    if (isList || (uses.has('sized') && shape.fields.size === 0)) {
      const { item } = shape;
      for (const place of shape.places) item.places.add(`${place}${PLACE_SEPARATOR}${ITEM}`);
      const list: Recipe = {
        kind: 'array',
        names,
        item: this.of(item, UNKNOWN, Object(example)[0], depth + 1),
      };
      // Only its length was read, which a text has too.
      const parts = isList
        ? [list, only(null)]
        : names.some(isPlural)
          ? [list, leaf]
          : [leaf, list];
      return { kind: 'union', parts };
    }
    if (shape.fields.size === 0 && !isPlainObject(example)) return leaf;
    const object: Recipe = { kind: 'object', fields: this.fields(shape, example, depth) };
    // XState reads the fields of a child's id, to see whether it is the child itself.
    return {
      kind: 'union',
      parts: isIdName(names[0] ?? '') ? [leaf, object] : [object, only(null)],
    };
  }

  #openLeaf(shape: Shape, example: unknown): Leaf {
    const { uses } = shape;
    const names = [...shape.names];
    const isText = uses.has('string') || typeof example === 'string';
    const compared = names
      .flatMap((name) => this.#facts.valuesFor(name))
      .map((value) => typeof value);
    const sure = [
      uses.has('date') || example instanceof Date ? 'date' : undefined,
      isText || uses.has('sized') ? 'string' : undefined,
      typeof example,
      uses.has('number') ? 'number' : undefined,
    ].filter(isScalarName);
    const likely = [...compared, ...names.map(typeFromName), ...SCALARS].filter(isScalarName);
    return {
      kind: 'leaf',
      names,
      types: [...new Set(sure.length > 0 ? sure : likely)],
      first: [...shape.keys],
      last: [undefined],
      isOpen: true,
      isNumeric: uses.has('number'),
    };
  }

  #declaredAt(place: string): DeclaredType {
    let type = this.#facts.context ?? UNKNOWN;
    for (const key of place.split(PLACE_SEPARATOR)) {
      const parts = flatten(type).map((each) =>
        'item' in each ? each.item : each.kind === 'object' ? each.fields.get(key) : undefined,
      );
      type = parts.find((part) => part !== undefined) ?? UNKNOWN;
    }
    // A key that is declared only as `null` says nothing about what is put there later.
    return flatten(type).every((each) => each.kind === 'literal' && !each.value) ? UNKNOWN : type;
  }
}

/** Left out, unless a value makes a difference. */
function optional(recipe: Recipe): Recipe {
  return { kind: 'union', parts: [only(undefined), recipe] };
}

function isScalarName(name: string | undefined): name is Scalar {
  return name === 'date' || SCALARS.includes(name as Scalar);
}

function flatten(type: DeclaredType): DeclaredType[] {
  return type.kind === 'union' ? type.options.flatMap(flatten) : [type];
}
