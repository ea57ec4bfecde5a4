import { z } from 'zod';
import { systemClock } from './clock.ts';
import { withMonotonic } from './monotonic.ts';
import { describeNonObject, describeUnknown, describeUnknownKeys } from './option-errors.ts';
import { distance, OptionsError, suggest } from './option-errors.ts';
import * as rules from './rules.ts';

export { describeUnknown, OptionsError, suggest };

/** The schema of a rule that takes a value as it is. */
function toSchema<T>(rule: rules.Rule<T>): z.ZodCustom<T, T> {
  function findProblem(value: unknown): string | undefined {
    let problem: string | undefined;
    rule(value, (message) => (problem = message));
    return problem;
  }
  return z.custom<T>((value) => !findProblem(value), { error: ({ input }) => findProblem(input) });
}

/** Zero or more. Unlike `z.number()`, it takes `Infinity`, which means no limit. */
export const nonNegative = toSchema(rules.nonNegative);

/** Above zero, `Infinity` included. */
export const positive = toSchema(rules.positive);

export const nonBlank = z.string().regex(/\S/, 'must not be blank');

export function callable<T>(): z.ZodType<T, T> {
  return toSchema(rules.callable as rules.Rule<T>);
}

/** A schema for an object that has these methods, such as a store or a logger. It is not copied. */
export function port<T>(description: string, ...methods: (keyof T & string)[]): z.ZodType<T> {
  return toSchema(rules.port<T>(description, ...methods));
}

const clockSchema = toSchema(rules.clock);
/** A `clock` option that defaults to the system clock, and always has `monotonic`. */
export const monotonicClockSchema = clockSchema.default(() => systemClock).transform(withMonotonic);
export const loggerSchema = toSchema(rules.logger);

/**
 * Which unknown keys are refused. Use a narrow rule if the object may hold the caller's own keys.
 * - `all`: every one.
 * - `similar`: one of its own that is a letter or two away from a known key, such as `mediaUrl`.
 * - `scrambled`: one with the same letters as a missing key, such as `eventID` or `recieve`. This
 *   allows `context` alongside `content`.
 */
type KeyRule = 'all' | 'similar' | 'scrambled';

function sortedLetters(key: string): string {
  return key.split('').sort().join('');
}

/** The first key that `rule` refuses, with advice on what to write instead. */
export function findBadKey(
  given: object,
  known: readonly string[],
  rule: KeyRule,
): { key: string; advice: string } | undefined {
  for (const key in given) {
    if (known.includes(key) || (rule === 'similar' && !Object.hasOwn(given, key))) continue;
    const meant = known.find((each) => {
      const [a, b] = [key.toLowerCase(), each.toLowerCase()];
      return rule === 'scrambled'
        ? !(each in given) && sortedLetters(a) === sortedLetters(b) && distance(a, b) <= 2
        : a[0] === b[0] && distance(a, b) <= (b.length > 4 ? 2 : 1);
    });
    if (rule === 'all' || meant)
      return {
        key,
        advice: rule === 'scrambled' ? `Did you mean "${meant}"?` : suggest(key, known),
      };
  }
  return undefined;
}

/** Throws for a key that `rule` refuses. It costs less than a schema, so hot paths use it. */
export function checkKeys(
  where: string,
  given: object,
  known: readonly string[],
  rule: KeyRule,
): void {
  const bad = findBadKey(given, known, rule);
  if (bad) throw new OptionsError(`${where}: ${describeUnknown(bad.key, bad.advice)}`);
}

/** An object schema that refuses unknown keys and suggests the key that was meant. */
export function strictOptions<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? describeUnknownKeys(issue.keys, Object.keys(shape))
        : issue.code === 'invalid_type'
          ? describeNonObject(Object.keys(shape))
          : undefined,
  });
}

/** One line for a list of problems, such as `sse: url: must be an address`. */
export function describeIssues(
  where: string,
  issues: readonly { path: readonly PropertyKey[]; message: string }[],
): string {
  const problems = issues.map(({ path, message }) =>
    path.length > 0 ? `${z.core.toDotPath([...path])}: ${message}` : message,
  );
  return `${where}: ${problems.join('; ')}`;
}

/** Checks options and fills in their defaults. `where` names the function that took them. */
export function parseOptions<T>(where: string, schema: z.ZodType<T>, options: unknown): T {
  const parsed = schema.safeParse(options);
  if (parsed.success) return parsed.data;
  throw new OptionsError(describeIssues(where, parsed.error.issues));
}
