import type { Check } from './checks.ts';
import type { Comparisons } from './comparisons.ts';
import { lengthsFor, numbersFor } from './numbers.ts';
import { textsFor } from './texts.ts';
import type { Primitive, SourceFacts } from './types.ts';

const MAX_COPIES = 12;

/** Turns comparisons into values to try. Each name is worked out when it is first asked for. */
export function createValues({
  checks,
  copies,
}: Comparisons): Pick<SourceFacts, 'valuesFor' | 'lengthsFor'> {
  const solved = new Map<string, Primitive[]>();

  function ownValues(name: string): Primitive[] {
    if (!solved.has(name)) solved.set(name, solve(name, distinct(checks.get(name) ?? [])));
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
    return [...names]
      .filter((other) => checks.has(other) && (other !== '' || name === ''))
      .slice(0, MAX_COPIES);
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
  const isParsed = checks.some(({ parsed }) => parsed);
  const texts = textsFor(name, checks);
  const others = checks.flatMap((check): Primitive[] => {
    if (check.kind === 'typeof')
      return check.type === 'boolean'
        ? [true, false, 'hello']
        : check.type === 'string'
          ? [1]
          : ['hello'];
    if (check.kind !== 'oneOf') return [];
    return check.values.flatMap((value): Primitive[] => {
      if (typeof value === 'boolean') return [value === check.expected, value !== check.expected];
      return typeof value === 'string' || typeof value === 'number' ? [] : [value];
    });
  });
  const written = isParsed ? [...numbers.map(String), ...texts, 'hello', ...numbers] : [];
  const isNumeric = checks.some((check) => check.kind === 'bound' && !check.loose);
  return [
    ...new Set([
      ...written,
      ...merge<Primitive>(isNumeric ? [numbers, texts] : [texts, numbers]),
      ...others,
    ]),
  ];
}
