import { best, type Check, optionsIn, passes } from './checks.ts';
import { settleLength } from './numbers.ts';
import { candidatesFor } from './text-candidates.ts';

/** At most this many checks on one name are solved together. */
const MAX_CHECKS = 24;

interface Candidate {
  readonly text: string;
  /** What each check says of it. */
  readonly answers: readonly boolean[];
}

/**
 * Texts for a name: one that is valid by all of its checks together, if one is found, and then for
 * each check one that changes its answer and as few others as it can.
 */
export function textsFor(name: string, all: readonly Check[]): string[] {
  const relevant = all.filter(isAboutText).map(settle);
  const checks = relevant.slice(0, MAX_CHECKS);
  if (checks.length === 0) return [];
  const candidates: Candidate[] = candidatesFor(name, checks).map((text) => ({
    text,
    answers: checks.map((check) => passes(check, text)),
  }));
  const closest = (
    wanted: readonly (boolean | undefined)[],
    among = candidates,
  ): Candidate | undefined =>
    best(
      among,
      ({ answers }) => answers.filter((answer, index) => answer === wanted[index]).length,
    );
  const satisfying = (matters: (check: Check) => boolean): (boolean | undefined)[] =>
    checks.map((check) => (matters(check) ? check.expected : undefined));

  const isAllLoose = checks.every(({ loose }) => loose);
  const valid = closest(satisfying(({ loose }) => isAllLoose || !loose))!;
  // One name may serve several fields, each with rules of its own.
  const groups = [...new Set(checks.map(({ group }) => group))].map((group) =>
    closest(
      satisfying((check) => check.group === group),
      [valid, ...candidates],
    ),
  );
  const ofLength = (length: number): Candidate[] =>
    candidates.filter(({ text }) => text.length === length);
  const breaking = checks.map((check, index) => {
    const breaks = ({ answers }: Candidate): boolean => answers[index] !== valid.answers[index];
    const nearest =
      check.kind === 'length' ? [0, -1, 1].flatMap((step) => ofLength(check.limit + step)) : [];
    return closest(valid.answers, [...nearest, ...candidates].filter(breaks));
  });
  // The guess at what is valid may be wrong, for one check or for all.
  const opposite = closest(checks.map(({ expected }) => !expected));
  const matching = closest(
    checks.map((check) =>
      check.kind === 'length' || check.kind === 'oneOf' ? check.expected : true,
    ),
  );
  const atLimits = checks.map((check) =>
    check.kind === 'length' ? closest(valid.answers, ofLength(check.limit)) : undefined,
  );

  const textsOf = (found: readonly (Candidate | undefined)[]): string[] =>
    found.flatMap((candidate) => candidate?.text ?? []);
  const options = (expected: boolean): string[] =>
    relevant.filter((check) => check.expected === expected).flatMap(optionsIn);
  // If the name is a list's, it is the part by itself that `includes` looks for.
  const parts = checks.flatMap((check) => (check.kind === 'includes' ? [check.text] : []));
  return [
    ...new Set([
      valid.text,
      ...options(true),
      ...textsOf([...groups, ...breaking, matching, ...atLimits, opposite]),
      ...options(false),
      ...parts,
    ]),
  ];
}

function isAboutText(check: Check): boolean {
  if (check.kind === 'typeof') return check.type === 'string';
  if (check.kind === 'oneOf') return optionsIn(check).length > 0;
  return check.kind !== 'bound' && check.kind !== 'remainder';
}

/** Whichever way it is compared with, the empty text is not the valid one. */
function settle(check: Check): Check {
  const isEmpty = check.kind === 'oneOf' && check.values.every((value) => !value);
  return isEmpty ? { ...check, expected: false } : settleLength(check);
}
