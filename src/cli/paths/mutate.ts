import { isDeepStrictEqual } from 'node:util';
import { isPlainObject } from '../../core/plain-object.ts';
import { Editor } from '../../testing/mutation/editor.ts';
import { instrument } from '../../testing/walker/instrument.ts';
import { withDeadline } from './deadline.ts';
import { toSources } from './write/bodies.ts';
import { compileTest, type Subject } from './write/replay.ts';
import type { VerifiedTest } from './write/verify.ts';

export interface MutationReport {
  readonly mutants: number;
  /** The ids of those that pass every test. */
  readonly missed: readonly string[];
}

/** A mutant that hangs the tests has been caught. */
const MUTANT_MS = 30_000;

type Matcher = (actual: unknown) => boolean;

/** The data that tests compare holds no functions, so a function among the expected is a matcher. */
function matches(expected: unknown, actual: unknown): boolean {
  if (typeof expected === 'function') return (expected as Matcher)(actual);
  const isAlike = Array.isArray(expected)
    ? Array.isArray(actual)
    : isPlainObject(expected) && isPlainObject(actual);
  if (!isAlike) return isDeepStrictEqual(expected, actual);
  return (
    Object.keys(expected as object).length === Object.keys(actual as object).length &&
    contains(expected as object, actual)
  );
}

function contains(fields: object, actual: unknown): boolean {
  return Object.entries(fields).every(
    ([key, each]) => Object.hasOwn(Object(actual), key) && matches(each, Object(actual)[key]),
  );
}

/** As much of vitest's `expect` as the generated tests use. */
const expect = Object.assign(
  (actual: unknown) => ({
    toStrictEqual(expected: unknown): void {
      if (!matches(expected, actual))
        throw new Error('A step changed something else than expected.');
    },
  }),
  {
    any:
      (type: unknown): Matcher =>
      (actual) =>
        actual !== null && actual !== undefined && Object(actual).constructor === type,
    objectContaining:
      (fields: object): Matcher =>
      (actual) =>
        contains(fields, actual),
  },
);

/** Breaks the machine in one small way at a time, and runs the source of the tests on it. */
export function mutate(tests: readonly VerifiedTest[], subject: Subject): MutationReport {
  const editor = new Editor(instrument(subject.machine));
  const runs = toSources(tests, false).map(({ body }) => compileTest(body, subject, { expect }));
  // Tests that failed on the machine as it is would seem to catch everything.
  for (const run of runs) run();
  const likeliest = new Map(
    tests.flatMap(({ steps }, index) =>
      steps.flatMap(({ goals }) => goals.map((goal) => [Object(goal).id, runs[index]!] as const)),
    ),
  );

  const mutations = editor.mutations();
  const missed = mutations.filter((mutation) => {
    const ordered = new Set([likeliest.get(mutation.id) ?? runs[0]!, ...runs]);
    try {
      editor.mutate(mutation, () => withDeadline(MUTANT_MS, () => ordered.forEach((run) => run())));
      return true;
    } catch {
      return false;
    }
  });
  return { mutants: mutations.length, missed: missed.map(({ id }) => id) };
}
