import { type Check, optionsIn } from './checks.ts';
import type { Comparisons } from './comparisons.ts';
import { lengthsFor, numbersFor } from './numbers.ts';
import { textsFor } from './texts.ts';
import type { Primitive, SourceFacts } from './types.ts';

/** The most names whose values one name borrows. */
const MAX_COPIES = 12;
const NOT_A_NUMBER = 'hello';

/** Turns comparisons into values to try. Each name is worked out when it is first asked for. */
export function createValues({
  checks,
  copies,
}: Comparisons): Pick<SourceFacts, 'valuesFor' | 'lengthsFor'> {
  const solved = new Map<string, Primitive[]>();

  function ownValues(name: string): Primitive[] {
    if (!solved.has(name)) {
      const all = distinct(checks.get(name) ?? []);
      const ofItems = all.filter(({ item }) => item);
      const own = all.filter(({ item }) => !item);
      // A name with items is a list's, and its length says nothing about them.
      solved.set(name, [
        ...solve(name, ofItems),
        ...solve(
          name,
          own.filter(({ kind }) => kind !== 'length' || ofItems.length === 0),
        ),
      ]);
    }
    return solved.get(name)!;
  }

  /** A name, and those that its value is stored under and then compared. */
  function namesOf(name: string): string[] {
    const direct = [...(copies.get(name) ?? [])];
    const names = new Set([
      name,
      ...direct,
      ...direct.flatMap((copy) => [...(copies.get(copy) ?? [])]),
    ]);
    return [...names].filter((other) => checks.has(other)).slice(0, MAX_COPIES);
  }

  return {
    valuesFor: (name) => merge(namesOf(name).map(ownValues)),
    lengthsFor: (name) =>
      merge(
        namesOf(name).map((other) =>
          lengthsFor((checks.get(other) ?? []).filter(({ item }) => !item)),
        ),
      ),
  };
}

/** The first of each list, and then the rest. */
function merge<T>(lists: readonly (readonly T[])[]): T[] {
  return [...new Set([...lists.flatMap((list) => list.slice(0, 1)), ...lists.flat()])];
}

function distinct(checks: readonly Check[]): Check[] {
  const keyOf = (check: Check): string =>
    JSON.stringify({ ...check, group: undefined }, (_, value: unknown) =>
      value instanceof RegExp || typeof value === 'bigint' ? String(value) : value,
    );
  const seen = new Set<string>();
  return checks.filter((check) => !seen.has(keyOf(check)) && seen.add(keyOf(check)));
}

function solve(name: string, checks: readonly Check[]): Primitive[] {
  const numbers = numbersFor(checks);
  const texts = textsFor(name, checks);
  const others = checks.flatMap(otherValues);
  if (checks.some(({ parsed }) => parsed)) {
    return [...numbers.map(String), ...texts, NOT_A_NUMBER, ...numbers, ...others];
  }
  // A length may be a list's, and so says less about the type than a comparison with a number does.
  const isText = checks.some(
    (check) =>
      !check.loose && (optionsIn(check).length > 0 || 'pattern' in check || 'text' in check),
  );
  return [...merge<Primitive>(isText ? [texts, numbers] : [numbers, texts]), ...others];
}

/** What is neither a number nor a text, and what is of the wrong type. */
function otherValues(check: Check): Primitive[] {
  if (check.kind === 'oneOf') {
    return check.values.flatMap((value): Primitive[] => {
      if (typeof value === 'boolean') return [value === check.expected, value !== check.expected];
      return typeof value === 'string' || typeof value === 'number' ? [] : [value];
    });
  }
  if (check.kind !== 'typeof') return [];
  if (check.type === 'boolean') return [true, false, NOT_A_NUMBER];
  return check.type === 'string'
    ? [1]
    : check.type === 'number'
      ? [NOT_A_NUMBER]
      : check.type === 'undefined'
        ? [undefined]
        : [];
}
