// Ordinary values for a field, going by its name alone.

export type Scalar = 'string' | 'number' | 'boolean' | 'date';

/** `dueDate`, `due_date` and `DUE-DATE` all give `due date`. */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .replace(/[\W_]+/g, ' ')
    .trim()
    .toLowerCase();
}

const BOOLEAN =
  /^(is|has|can|should|was) |\b(ok|(alt|ctrl|meta|shift) key|success|valid|active|done|on|admin|[a-z]{3,}[^e]ed)$/;
const NUMBER =
  /^(max|min|num)\b|\b(amount|count|index|age|price|cost|qty|quantity|total|score|points|balance|size|limit|step|level|volume|duration|delay|ms|seconds|minutes|time|position|progress|percent|rate|speed|temperature|weight|width|height|number|retries|attempts|page|row|col|column|by|delta|[dxyzn]|d[xy])$/;

export function typeFromName(name: string): Scalar | undefined {
  const words = wordsOf(name);
  return BOOLEAN.test(words) ? 'boolean' : NUMBER.test(words) ? 'number' : undefined;
}

/** Whether a field with this name picks out something that the machine already holds. */
export function isIdName(name: string): boolean {
  return /\b(id|uuid|sku|slug)$|^key$/.test(wordsOf(name));
}

/** Whether a number with this name may say how much to allocate. */
export function isSizeName(name: string): boolean {
  return /\b(size|length|count|rows?|col(umn)?s?|width|height|index|n)$/.test(wordsOf(name));
}

export function isIndexName(name: string): boolean {
  return /\b(index|idx|i|row|col|column|position|cell)$/.test(wordsOf(name));
}

/** Whether a field with this name may be one key of a keyboard or keypad. */
export function isKeystrokeName(name: string): boolean {
  return /\b(key|char|character|letter|digit|button)$/.test(wordsOf(name));
}

/** Whether a field with this name repeats the one before it, as a password's confirmation does. */
export function isRepeatName(name: string): boolean {
  return /\b(confirm|confirmation|repeat|again)\b/.test(wordsOf(name));
}

export function isPlural(name: string): boolean {
  return /[^su]s$|list|data|result|output/i.test(name);
}

/** Whether a field with this name says which key of the context the others are for. */
export function isKeyName(name: string): boolean {
  return /^(field|key|name|prop|property|setting)( name)?$/.test(wordsOf(name));
}

/** Dates are far from today, so that a comparison with it always comes out the same. */
const FUTURE = ['2100-01-10', '2100-01-20', '2100-01-01'];
const PAST = '2000-01-01';

const TEXTS: readonly (readonly [RegExp, readonly string[]])[] = [
  [/\be ?mail( address)?$/, ['user@example.com', 'other@example.com']],
  [/\b(url|uri|href|link|src)$/, ['https://example.com/a', 'https://example.com/b']],
  [/\bpass(word)?\b/, ['Example-pass1', 'Example-pass2']],
  [/\b(phone|mobile|tel)\b/, ['2025550100', '+12025550101']],
  [/\bcard( number)?$/, ['4242424242424242', '4000056655665556']],
  [/\b(code|otp)$/, ['123456', '654321', '1234']],
  [/\b(pin)$/, ['1234', '4321']],
  [/\b(zip|postal)\b/, ['12345', '54321']],
  [/\b(birth|birthday|dob)\b/, [PAST, ...FUTURE]],
  [/\b(date|day|deadline|due|at|when|expiry)$/, [...FUTURE, PAST]],
];

/** `ordinal` tells the items of one list apart. */
export function textsFor(names: readonly string[], ordinal: number): string[] {
  const words = names.map(wordsOf);
  const texts = TEXTS.find(([pattern]) => words.some((each) => pattern.test(each)))?.[1];
  if (texts) return [...texts.slice(ordinal), ...texts];
  const name = words.find((each) => each !== 'value') || 'text';
  const separator = isIdName(name) ? '-' : ' ';
  return [1, 2].map((count) => `${name.replaceAll(' ', separator)}${separator}${count + ordinal}`);
}

/** Times in milliseconds and in seconds, for a number whose name suggests one. */
export function timesFor(names: readonly string[]): number[] {
  const isTime = names.some((name) =>
    /\b(at|date|deadline|due|exp\w*|now|since|time|timestamp|until)\b/.test(wordsOf(name)),
  );
  const times = isTime ? [FUTURE[0]!, PAST].map((date) => Date.parse(date)) : [];
  return [...times, ...times.map((ms) => ms / 1_000)];
}

/** What the items of a list with this name are called. */
export function singular(name: string): string {
  return name.replace(/ies$/, 'y').replace(/s$/, '');
}

const SENTENCE = 'One two three four five six seven eight nine ten.';

export const DATES: readonly string[] = [...FUTURE, PAST];
export const SMALL_NUMBERS: readonly number[] = [0, -1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
export const LARGE_NUMBERS: readonly number[] = [1_000, 1_000_000];
export const ODD_TEXTS: readonly string[] = [
  'a',
  '5',
  SENTENCE,
  ' ',
  '0',
  '-1',
  `${SENTENCE} `.repeat(12),
];
export const ODD_NUMBERS: readonly number[] = [50, 100, 0.5, -100];
/** The longest text that the search tries to type, one key at a time. */
export const MAX_TYPED = 8;
