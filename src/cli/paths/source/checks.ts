import type { Primitive } from './types.ts';

export type Order = '<' | '<=' | '>' | '>=';

/** A question that the code asks about a value. */
export type Test =
  | { readonly kind: 'oneOf'; readonly values: readonly Primitive[] }
  | { readonly kind: 'bound' | 'length'; readonly operator: Order | '==='; readonly limit: number }
  | { readonly kind: 'remainder'; readonly divisor: number; readonly remainder: number }
  | { readonly kind: 'pattern'; readonly pattern: RegExp }
  | { readonly kind: 'includes' | 'startsWith' | 'endsWith'; readonly text: string }
  | { readonly kind: 'typeof'; readonly type: string };

/** A test, with how the code uses it. */
export type Check = Test & {
  /** The answer that a valid value probably gives. */
  readonly expected: boolean;
  /** The value is only part of what is tested, or the limit is one that may change. */
  readonly loose: boolean;
  /** The test is of the number in a text. */
  readonly parsed: boolean;
  /** The test is of an item of the list. */
  readonly item: boolean;
  /** Checks that stand in one function have the same group. */
  readonly group: unknown;
};

export function passes(test: Test, value: Primitive): boolean {
  switch (test.kind) {
    case 'oneOf':
      return test.values.includes(value);
    case 'bound':
      return compare(Number(value), test.operator, test.limit);
    case 'length':
      return compare(String(value).length, test.operator, test.limit);
    case 'remainder':
      return Number(value) % test.divisor === test.remainder;
    case 'pattern':
      return test.pattern.test(String(value));
    case 'typeof':
      return test.type === 'integer' ? Number.isInteger(value) : typeof value === test.type;
    default:
      return String(value)[test.kind](test.text);
  }
}

function compare(value: number, operator: Order | '===', limit: number): boolean {
  if (operator === '===') return value === limit;
  return value === limit
    ? operator.endsWith('=')
    : value < limit === operator.startsWith('<') && !Number.isNaN(value);
}

/** The first of the candidates with the highest score. */
export function best<T>(candidates: readonly T[], score: (candidate: T) => number): T | undefined {
  let winner: T | undefined;
  let highest = -Infinity;
  for (const candidate of candidates) {
    const points = score(candidate);
    if (points > highest) [winner, highest] = [candidate, points];
  }
  return winner;
}

/** The texts that a test names. */
export function optionsIn(test: Test): string[] {
  return test.kind === 'oneOf' ? test.values.filter((value) => typeof value === 'string') : [];
}
