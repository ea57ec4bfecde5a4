import { best, type Check, passes } from './checks.ts';
import { lookaheadsOf, naturalTexts, textsLike } from './examples.ts';
import { settleLength } from './numbers.ts';

const MAX_LENGTH = 10_001;
const MAX_CHECKS = 24;

/**
 * Texts for a name: one that is valid by all of its checks together, if one is found, and then for
 * each check one that changes its answer and as few others as it can.
 */
export function textsFor(name: string, all: readonly Check[]): string[] {
  const checks = all.filter(isAboutText).map(settleLength).slice(0, MAX_CHECKS);
  if (checks.length === 0) return [];
  const candidates = candidatesFor(name, checks).map((text) => ({
    text,
    answers: checks.map((check) => passes(check, text)),
  }));
  type Wanted = readonly (boolean | undefined)[];
  const closest = (wanted: Wanted, among = candidates): (typeof candidates)[number] | undefined =>
    best(
      among,
      ({ answers }) => answers.filter((answer, index) => answer === wanted[index]).length,
    );

  const valid = closest(
    checks.map((check) => (check.loose && check.kind !== 'oneOf' ? undefined : check.expected)),
  )!;
  // The guess at what is valid may be wrong, and one name may serve fields that have different rules.
  const matching = closest(
    checks.map((check) =>
      check.kind === 'length' || check.kind === 'oneOf' ? check.expected : true,
    ),
  );
  const groups = [...new Set(checks.map(({ group }) => group))].map((group) => {
    const wanted = checks.map((check) => (check.group === group ? check.expected : undefined));
    return wanted.every((answer, index) => answer === undefined || answer === valid.answers[index])
      ? valid
      : closest(wanted);
  });
  const breaking = checks.map((_, index) =>
    closest(
      valid.answers,
      candidates.filter(({ answers }) => answers[index] !== valid.answers[index]),
    ),
  );
  const found = [valid, ...groups, matching, ...breaking].flatMap(
    (candidate) => candidate?.text ?? [],
  );
  const refusesEmpty = checks.some((check) => check.kind === 'length' && check.limit <= 1);
  return [...new Set([...found, ...checks.flatMap(optionsOf), ...(refusesEmpty ? [''] : [])])];
}

function isAboutText(check: Check): boolean {
  if (check.kind === 'typeof') return check.type === 'string';
  if (check.kind === 'oneOf') return optionsOf(check).length > 0;
  return check.kind !== 'bound' && check.kind !== 'remainder';
}

function optionsOf(check: Check): string[] {
  return check.kind === 'oneOf' ? check.values.filter((value) => typeof value === 'string') : [];
}

/** Texts to choose among, the most readable first. */
function candidatesFor(name: string, checks: readonly Check[]): string[] {
  const natural = naturalTexts(name);
  const patterns = checks.flatMap((check) => (check.kind === 'pattern' ? [check.pattern] : []));
  const parts = checks.flatMap((check) => ('text' in check ? [check.text] : []));
  const generated = patterns.flatMap(textsLike);
  const repaired = [...natural.slice(0, 2), '', ...generated.slice(0, 4)].flatMap((text) => [
    repair(
      text,
      checks.filter(({ expected }) => expected),
    ),
    repair(text, checks),
    ...checks.map((check) => repair(text, [check])),
  ]);
  const whole = [
    ...new Set([...checks.flatMap(optionsOf), ...natural, ...repaired, ...parts, ...generated]),
  ];

  const lengths = checks
    .flatMap((check) =>
      check.kind === 'length' ? [check.limit, check.limit + 1, check.limit - 1] : [],
    )
    .filter((length) => Number.isInteger(length) && length >= 0 && length <= MAX_LENGTH);
  const rules = checks.filter(({ kind }) => kind !== 'length');
  const fitness = (text: string): number =>
    rules.filter((check) => passes(check, text) === check.expected).length;
  const fittest = whole
    .filter(Boolean)
    .map((text) => ({ text, score: fitness(text) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, 6)
    .map(({ text }) => text);
  const resized = [...new Set(lengths)].flatMap((length) =>
    fittest.flatMap((text) => resize(text, length)),
  );
  const spoiled = [
    ...fittest.slice(0, 2),
    ...resized.filter((text) => text.length <= 24).slice(0, 12),
  ].flatMap(spoil);
  return [...new Set([...whole, ...resized, ...spoiled, ''])];
}

/** Adds to a text what each check finds missing. */
function repair(start: string, checks: readonly Check[]): string {
  let text = start;
  for (const check of checks) {
    if (check.kind === 'includes' && !passes(check, text)) text += check.text;
    if (check.kind !== 'pattern' || passes(check, text)) continue;
    const lookaheads = lookaheadsOf(check.pattern);
    for (const part of lookaheads.length > 0 ? lookaheads : [check.pattern]) {
      if (!part.test(text)) text += textsLike(part).find((example) => part.test(example)) ?? '';
    }
  }
  for (const check of checks) {
    if (check.kind === 'startsWith' && !passes(check, text)) text = check.text + text;
    if (check.kind === 'endsWith' && !passes(check, text)) text += check.text;
  }
  return text;
}

/** A text cut or filled to a length: at its end, at its start and in its middle. */
function resize(text: string, length: number): string[] {
  const filler = /^\d+$/.test(text) ? '1234567890' : text === text.toUpperCase() ? 'A' : 'a';
  const fill = ''.padEnd(length - text.length, filler);
  const cut = Math.max(0, text.length - length);
  const middle = Math.floor((text.length - cut) / 2);
  return [
    text.slice(0, length) + fill,
    fill + text.slice(cut),
    text.slice(0, middle) + fill + text.slice(middle + cut),
  ];
}

/** Small changes to a valid text, each likely to break one rule. */
function spoil(text: string): string[] {
  return [
    text.toLowerCase(),
    text.toUpperCase(),
    text.replaceAll(/\d/g, 'x'),
    text.replaceAll(/[^a-z\d]/gi, 'x'),
    `x${text.slice(1)}`,
    `${text.slice(0, -1)}x`,
    `${text.slice(0, -1)}!`,
    `${text.slice(0, 1)} ${text.slice(2)}`,
  ];
}
