import { isPlainObject } from '../../../core/plain-object.ts';
import type { Primitive, SourceFacts } from '../source/types.ts';
import type { Leaf } from './recipe.ts';
import * as stock from './stock.ts';

export type ContextPath = readonly (string | number)[];

export type Choice =
  /** `isNamed` marks one that the source declares or compares with, which earns it a step in a test. */
  | { readonly value: Primitive | Date; readonly isNamed?: boolean }
  /** Whatever the context holds there when the step is taken, plus an offset. */
  | { readonly path: ContextPath; readonly offset?: number }
  /** The same as an earlier field of the same object. */
  | { readonly sibling: string };

const MAX_DEPTH = 4;
const MAX_ITEMS = 12;
const MAX_NAMED = 3;
const MAX_HELD = 200;
/** The most values to take from the context, and from the rest of the source. */
const MAX_BORROWED = { context: 24, source: 60 };

/** What a context holds, the shallowest first. */
export function heldIn(context: unknown): [ContextPath, unknown][] {
  const held: [ContextPath, unknown][] = [[[], context]];
  for (const [path, value] of held) {
    if (path.length >= MAX_DEPTH || held.length > MAX_HELD) break;
    const entries: [string | number, unknown][] = Array.isArray(value)
      ? [...value.slice(0, MAX_ITEMS).entries(), ['length', value.length]]
      : Object.entries(isPlainObject(value) ? value : {}).slice(0, MAX_HELD);
    for (const [key, each] of entries) held.push([[...path, key], each]);
  }
  return held.slice(1);
}

export function fits({ types }: Leaf, value: unknown): boolean {
  return types.includes((value instanceof Date ? 'date' : typeof value) as stock.Scalar);
}

/** The values most likely to be valid for a leaf, the likeliest first. Never empty. */
export function likelyValues(
  facts: SourceFacts,
  leaf: Leaf,
  ordinal: number,
): (Primitive | Date)[] {
  const { names, types, first, last, isNumeric } = leaf;
  const compared = names.flatMap((name) => facts.valuesFor(name));
  const numbers = compared.filter((value) => typeof value === 'number');
  const of = (type: stock.Scalar): (Primitive | Date)[] => {
    if (type === 'boolean') return [true, false];
    if (type === 'date') return stock.DATES.map((text) => new Date(text));
    // Numbers that differ from 0, 1 and each other show a wrong operator, or one taken for another.
    const usualNumber = names.some(stock.isIndexName) ? ordinal : 2 + ordinal;
    if (type === 'number')
      return [...numbers, usualNumber, usualNumber + 1, 1, ...stock.timesFor(names)];
    // The empty string is often what the code compares with, and seldom what it wants.
    const texts = compared.filter((text) => typeof text === 'string' && text.trim() !== '');
    const usual = stock.textsFor(names, ordinal);
    const isUsualFirst =
      (ordinal > 0 && names.some(stock.isIdName)) ||
      (usual[0]!.includes('@') && !String(texts[0]).includes('@'));
    const digits = numbers.map(String);
    return [
      ...(isNumeric ? [...digits, '5', '7'] : []),
      ...(isUsualFirst ? usual : []),
      ...texts,
      ...usual,
      ...digits,
    ];
  };
  const rotated = [...first.slice(ordinal % Math.max(1, first.length)), ...first];
  return [...new Set([...rotated, ...types.flatMap(of), ...last])];
}

/** All that is worth trying for a leaf in this context, apart from its likeliest value. */
export function optionsFor(
  facts: SourceFacts,
  leaf: Leaf,
  ordinal: number,
  context: unknown,
): Choice[] {
  const { names, types, isOpen } = leaf;
  const everything = heldIn(context);
  const keys = everything
    .map(([path]) => path.at(-1))
    .filter((key) => typeof key === 'string' && key !== 'length');
  const isId = names.some(stock.isIdName);
  const isNamesake = ([path]: [ContextPath, unknown]): boolean => {
    const key = String(path.at(-1));
    return names.includes(key) || (isId && stock.isIdName(key));
  };
  const held = everything.filter(([, value]) => fits(leaf, value) && typeof value !== 'boolean');
  const namesakes = held.filter(isNamesake);
  const borrowed = [
    ...namesakes,
    ...held.filter((each) => !isNamesake(each)).slice(0, MAX_BORROWED.context),
  ];
  const likely = likelyValues(facts, leaf, ordinal);

  const compared = names
    .slice(0, 1)
    .flatMap((name) => facts.valuesFor(name))
    .filter((value) => fits(leaf, value));
  // Several texts for one name are made up to fit a pattern, and not in the source.
  const written = compared.filter(
    (value) => typeof value !== 'string' || compared.length <= MAX_NAMED,
  );
  const named = (leaf.types.length === 0 ? leaf.first : written).slice(0, 2 * MAX_NAMED);
  const seen = new Set<unknown>([likely[0]]);
  const isNew = (value: unknown): boolean => !seen.has(value) && seen.add(value).size > 0;
  const values = (list: readonly (Primitive | Date)[]): Choice[] =>
    list.filter(isNew).map((value) => ({ value, isNamed: named.includes(value as Primitive) }));
  const paths = (list: [ContextPath, unknown][], offset = 0): Choice[] =>
    list
      .filter(([, value]) =>
        offset === 0 ? isNew(value) : typeof value === 'number' && isNew(value + offset),
      )
      .map(([path]) => ({ path, offset }));
  const ofType = (type: stock.Scalar): Choice[] => {
    const typed = { ...leaf, types: [type] };
    const own = <T>(list: readonly T[]): T[] => list.filter((value) => fits(typed, value));
    const near = borrowed.filter(([, value]) => fits(typed, value));
    return [
      ...values(own([...likely, '', ...stock.SMALL_NUMBERS])),
      ...[0, 1, -1].flatMap((offset) => paths(near, offset)),
      ...values(own(likely.slice(0, 3)).flatMap(withOtherDigits)),
      ...values(own(names.some(stock.isKeystrokeName) ? keystrokes(facts) : [])),
      ...values(own([...facts.values, ...facts.literals]).slice(0, MAX_BORROWED.source)),
      ...values(
        own([
          ...stock.ODD_TEXTS,
          ...stock.ODD_NUMBERS,
          ...(names.some(stock.isSizeName) ? [] : stock.LARGE_NUMBERS),
        ]),
      ),
      ...values(own(keys).slice(0, MAX_BORROWED.context)),
    ];
  };
  return [
    ...paths(isId ? namesakes : []),
    ...values(leaf.first),
    ...types.slice(0, 1).flatMap(ofType),
    ...values(likely),
    ...types.slice(1).flatMap(ofType),
    ...values(isOpen ? [null] : []),
  ];
}

/** More texts of the same form, for a machine that wants each to be new. */
function withOtherDigits(value: unknown): string[] {
  if (typeof value !== 'string' || !/\d/.test(value)) return [];
  const shifted = (by: number): string =>
    value.replace(/\d/g, (digit) => String((Number(digit) + by) % 10));
  return Array.from({ length: 9 }, (_, index) => shifted(index + 1));
}

/** The keys that the source names, and those that would type the short texts that it names. */
function keystrokes(facts: SourceFacts): string[] {
  const texts = [...facts.literals, ...facts.values].filter((each) => typeof each === 'string');
  const named = texts.filter((text) => /^(.|[A-Z]\w+)$/.test(text));
  const typed = texts
    .filter(({ length }) => length <= stock.MAX_TYPED)
    .flatMap((text) => text.split(''));
  return [...new Set([...named, ...typed])].slice(0, MAX_BORROWED.source);
}

/** What the leaf's declared type rules out, and a guard may still look for. */
export function untypedOptions(facts: SourceFacts, leaf: Leaf): Choice[] {
  if (leaf.isOpen) return [];
  const values = [
    ...leaf.names.flatMap((name) => facts.valuesFor(name)),
    'other',
    0,
    undefined,
    null,
  ];
  const ruledOut = values.filter((value) => !leaf.first.includes(value) && !fits(leaf, value));
  return [...new Set(ruledOut)].map((value) => ({ value }));
}
