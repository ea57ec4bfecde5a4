import { best, type Check, passes } from './checks.ts';

/** Numbers on both sides of each check, the most likely valid one first. */
export function numbersFor(checks: readonly Check[]): number[] {
  const candidates = [...new Set(checks.flatMap(around))];
  const numeric = checks
    .filter((check) => around(check).length > 0 || isNumberType(check))
    .map(settleSign);
  const strict = numeric.every(({ loose }) => loose)
    ? numeric
    : numeric.filter(({ loose }) => !loose);
  const limits = strict.flatMap((check) => (check.kind === 'bound' ? [check.limit] : []));
  const [low, high] = [Math.min(...limits), Math.max(...limits)];
  const middle = (low + high) / 2;
  const isWhole = Number.isInteger(low) && Number.isInteger(high) && high - low > 1;
  const inside = low < high ? [isWhole ? Math.floor(middle) : tidy(middle)] : [];
  // Zero and negative numbers are what code most often refuses.
  const score = (value: number): number =>
    strict.filter((check) => passes(check, value) === check.expected).length +
    (value > low && value < high ? strict.length : 0) +
    (value > 0 ? 0.5 : 0) -
    (value < 0 ? 1 : 0);
  const divisors = strict.flatMap((check) => (check.kind === 'remainder' ? [check] : []));
  const multiples = divisors.flatMap(({ divisor, remainder }) =>
    [...inside, ...limits].flatMap((near) =>
      [0, 1].map((step) => (Math.floor(near / divisor) + step) * divisor + remainder),
    ),
  );
  if (numeric.length === 0) return [];
  const first = best([...inside, ...candidates, ...multiples, 1].filter(Number.isFinite), score)!;
  const wantsInteger = checks.some((check) => check.kind === 'typeof' && check.type === 'integer');
  return [...new Set([first, ...candidates, ...(wantsInteger ? [first + 0.5] : [])])];
}

/** The lengths on both sides of each check, the most likely valid one first. */
export function lengthsFor(checks: readonly Check[]): number[] {
  const lengths = checks.filter((check) => check.kind === 'length').map(settleLength);
  const candidates = lengths
    .flatMap((check) => ('limit' in check ? [check.limit, check.limit + 1, check.limit - 1] : []))
    .filter((length) => Number.isInteger(length) && length >= 0);
  const first = best(
    candidates.toSorted((a, b) => a - b),
    (length) =>
      lengths.filter(
        (check) => passes({ ...check, kind: 'bound' } as Check, length) === check.expected,
      ).length,
  );
  return first === undefined ? [] : [...new Set([first, ...candidates])];
}

/** However a test for emptiness is written, it is the empty value that is refused. */
export function settleLength(check: Check): Check {
  if (check.kind !== 'length' || check.limit > 1) return check;
  const ifEmpty = passes(check, '');
  return ifEmpty === passes(check, 'a') ? check : { ...check, expected: !ifEmpty };
}

/** However a comparison with zero is written, it is the positive numbers that are valid. */
function settleSign(check: Check): Check {
  return check.kind === 'bound' && check.limit === 0
    ? { ...check, expected: passes(check, 1) }
    : check;
}

function isNumberType(check: Check): boolean {
  return check.kind === 'typeof' && (check.type === 'number' || check.type === 'integer');
}

function around(check: Check): number[] {
  switch (check.kind) {
    case 'bound': {
      const step = Number.isInteger(check.limit)
        ? 1
        : 10 ** Math.floor(Math.log10(Math.min(Math.abs(check.limit), 0.1)));
      return [check.limit, tidy(check.limit + step), tidy(check.limit - step)];
    }
    case 'oneOf': {
      const numbers = check.values.filter((value) => typeof value === 'number');
      return numbers.length > 0
        ? [...numbers, Math.max(...numbers) + 1, Math.min(...numbers) - 1]
        : [];
    }
    case 'remainder':
      return [check.divisor + check.remainder, check.divisor + check.remainder + 1];
    default:
      return [];
  }
}

/** Drops the noise that binary fractions leave, as in 0.30000000000000004. */
export function tidy(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(12));
}
