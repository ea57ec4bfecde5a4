import { isDeepStrictEqual } from 'node:util';
import { isPlainObject } from '../../../core/plain-object.ts';
import { isSecretName } from '../../../core/secrets.ts';
import { fingerprint } from '../../../testing/walker/fingerprint.ts';
import { Code } from './literal.ts';

/** Nothing can be expected of it, not even that it is there. */
const UNKNOWN = Symbol('unknown');
/** A list or text that is longer than this when written out is checked only for its type. */
const MAX_CHARACTERS = 4_000;
const MIN_SECRET_LENGTH = 8;

/** Whether this is text that holds a credential from the environment. */
export function holdsSecret(value: unknown): boolean {
  if (typeof value !== 'string' || value.length < MIN_SECRET_LENGTH) return false;
  return Object.entries(process.env).some(
    ([name, secret = '']) =>
      secret.length >= MIN_SECRET_LENGTH &&
      (isSecretName(name) || /_(key|pass|url|dsn)$/i.test(name)) &&
      value.includes(secret),
  );
}

/**
 * What a test can expect, given what several runs of one step gave: the value itself where they
 * agree, and a matcher where they do not. The last run is the one made elsewhere.
 */
export function toExpected(runs: readonly unknown[], testSource: string): unknown {
  const expected = withoutCredentials(merge(runs), testSource);
  return expected === UNKNOWN ? new Code('expect.any(Object)') : expected;
}

/** A long text under a credential's name, which the test did not supply, may come from a file of secrets. */
function withoutCredentials(value: unknown, testSource: string, name = ''): unknown {
  const inner = (each: unknown, key = name): unknown => withoutCredentials(each, testSource, key);
  if (value instanceof Code)
    return new Code(
      value.text,
      value.inner?.map((each) => inner(each)),
    );
  if (Array.isArray(value)) return value.map((each) => inner(each));
  if (isPlainObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, inner(each, key)]));
  const isCredential =
    typeof value === 'string' &&
    value.length >= MIN_SECRET_LENGTH &&
    isSecretName(name) &&
    !/^[a-z ]+$/i.test(value) &&
    !testSource.includes(value);
  return isCredential ? new Code('expect.any(String)') : value;
}

function merge(runs: readonly unknown[]): unknown {
  const [first] = runs;
  if (runs.every((each) => isPlainObject(each))) return mergeObjects(runs);
  const isSmall = fingerprint(first).length <= MAX_CHARACTERS;
  if (
    isSmall &&
    runs.every((each) => Array.isArray(each) && each.length === Object(first).length)
  ) {
    const items = (first as unknown[]).map((_, index) =>
      merge(runs.map((each) => Object(each)[index])),
    );
    return items.includes(UNKNOWN) ? new Code('expect.any(Array)') : items;
  }
  const texts = runs.map(fingerprint);
  if (runs.every((each) => isDeepStrictEqual(each, first)) && isSmall && !holdsSecret(texts[0]))
    return first;

  // One of a few values may come up twice running, and then it is not among the changes at all.
  const distinct = new Set(texts.slice(0, -1)).size;
  const isOneOfFew = distinct > 1 && distinct < runs.length - 1;
  const types = new Set(
    runs.map((each) =>
      each === null || each === undefined ? undefined : Object(each).constructor.name,
    ),
  );
  const [type] = types;
  return isOneOfFew || types.size > 1 || type === undefined
    ? UNKNOWN
    : new Code(`expect.any(${type})`);
}

function mergeObjects(runs: readonly Record<string, unknown>[]): unknown {
  const keys = [...new Set(runs.flatMap((each) => Object.keys(each)))];
  const known = keys
    .filter((key) => runs.every((each) => Object.hasOwn(each, key)))
    .map((key) => [key, merge(runs.map((each) => each[key]))] as const)
    .filter(([, value]) => value !== UNKNOWN);
  const fields = Object.fromEntries(known);
  if (known.length === keys.length) return fields;
  // Keys that are ids differ in every run, yet the object is always there.
  const isAlwaysNew = keys.length >= runs.length;
  if (known.length === 0) return isAlwaysNew ? new Code('expect.any(Object)') : UNKNOWN;
  return new Code('expect.objectContaining', [fields]);
}
