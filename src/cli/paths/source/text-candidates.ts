import { type Check, optionsIn, passes } from './checks.ts';
import { lookaheadsOf, naturalTexts, textsLike } from './examples.ts';

/** No text is made for a limit beyond this. */
const MAX_LENGTH = 5001;
/** From this length on, a text is costly to test, and few are made. */
const LONG = 300;
/** A pattern such as `(\w+\s?)+$` can take time that doubles with each character. */
const NESTED_REPETITION = /\((?:\\.|[^()\\])*(?:[+*]|,\})(?:\\.|[^()\\])*\)+(?:[+*]|\{\d+,\})/;
const MAX_LENGTH_IF_NESTED = 20;

/** Texts that are likely to pass the checks, or to fail just one. The most readable come first. */
export function candidatesFor(name: string, checks: readonly Check[]): string[] {
  const patterns = checks.flatMap((check) => (check.kind === 'pattern' ? [check.pattern] : []));
  const longest = patterns.some(({ source }) => NESTED_REPETITION.test(source))
    ? MAX_LENGTH_IF_NESTED
    : MAX_LENGTH;
  const isSafe = (text: string): boolean => text.length <= longest;

  const natural = naturalTexts(name).filter(isSafe);
  const generated = patterns.flatMap(textsLike).filter(isSafe);
  const expected = checks.filter((check) => check.expected);
  const repaired = [expected, checks, ...checks.map((check) => [check])].flatMap((rules) =>
    [...natural.slice(0, 2), '', ...generated.slice(0, 4)].map((text) =>
      repair(text, rules, isSafe),
    ),
  );
  const whole = [
    ...new Set([...checks.flatMap(optionsIn), ...natural, ...repaired, ...generated]),
  ].filter(isSafe);

  const rules = checks.filter(({ kind }) => kind !== 'length');
  const fittest = whole
    .filter(Boolean)
    .map((text) => ({
      text,
      score: rules.filter((check) => passes(check, text) === check.expected).length,
    }))
    .sort((a, b) => b.score - a.score)
    .slice(0, 8)
    .map(({ text }) => text);
  const lengths = checks
    .flatMap((check) =>
      check.kind === 'length' ? [check.limit, check.limit + 1, check.limit - 1] : [],
    )
    .filter((length) => Number.isInteger(length) && length >= 0 && length <= longest);
  const resized = [...new Set(lengths)].map((length) =>
    fittest.slice(0, length < LONG ? undefined : 1).flatMap((text) => resize(text, length)),
  );
  const spoiled = [...fittest.slice(0, 2), ...resized.flatMap((texts) => texts.slice(0, 3))]
    .filter((text) => text.length < LONG)
    .flatMap(spoil);
  // A short number such as a PIN suits only a name or a pattern that asks for one.
  const [first = ''] = fittest;
  const plain =
    patterns.length === 0 && first === natural[0]
      ? [first, ...resized.flatMap((texts) => texts.slice(0, 1))]
      : [];
  return [
    ...new Set([
      ...checks.flatMap(optionsIn),
      ...plain,
      ...whole,
      ...resized.flat(),
      ...spoiled,
      '',
    ]),
  ].filter(isSafe);
}

/** Adds to a text what each check finds missing. */
function repair(
  start: string,
  checks: readonly Check[],
  isSafe: (text: string) => boolean,
): string {
  let text = start;
  for (const check of checks) {
    if (check.kind === 'includes' && !passes(check, text)) {
      const isWord =
        text !== '' && /^\w/.test(check.text) && !checks.some(({ kind }) => kind === 'pattern');
      text += isWord ? ` ${check.text}` : check.text;
    }
    if (check.kind !== 'pattern' || !isSafe(text) || passes(check, text)) continue;
    const lookaheads = lookaheadsOf(check.pattern);
    for (const part of lookaheads.length > 0 ? lookaheads : [check.pattern]) {
      if (isSafe(text) && !part.test(text))
        text += textsLike(part).find((example) => isSafe(example) && part.test(example)) ?? '';
    }
  }
  for (const check of checks) {
    if (check.kind === 'startsWith' && !passes(check, text)) text = check.text + text;
    if (check.kind !== 'endsWith' || passes(check, text)) continue;
    // '@corp.com' takes the place of '@example.com'.
    const at = /^[@.]/.test(check.text) ? text.lastIndexOf(check.text.charAt(0)) : -1;
    text = (at > 0 ? text.slice(0, at) : text) + check.text;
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
