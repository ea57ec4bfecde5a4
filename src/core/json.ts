import { HawserError, messageOf } from './errors.ts';

/** The most that one event, one outbound batch or one conversation's state may take. */
const MAX_STORED_BYTES = 32 * 1024 * 1024;

/** The text to store for a value. It fails here, so that a bad value never fails a shared commit. */
export function toStoredJson(what: string, value: unknown): string {
  let json: string;
  try {
    json = JSON.stringify(value) ?? 'null';
  } catch (error) {
    throw new HawserError(
      'not_json',
      `${what} cannot be stored as JSON (${messageOf(error).split('\n')[0]}).`,
      'Use plain objects, arrays, strings, numbers and booleans.',
    );
  }
  if (json.length * 3 > MAX_STORED_BYTES && Buffer.byteLength(json) > MAX_STORED_BYTES) {
    throw new HawserError(
      'too_large',
      `${what} is over the limit of 32 MiB.`,
      'Keep large content elsewhere and store a reference to it.',
    );
  }
  return json;
}

/** As `toStoredJson`, for a value that must come back: it refuses what JSON would empty in silence. */
export function toStateJson(what: string, value: unknown): string {
  const json = toStoredJson(what, value);
  // Each of them is written as `{}`, so most values need no second look.
  if (!json.includes('{}')) return json;
  JSON.stringify(value, (_, part: unknown) => {
    if (!(part instanceof Map || part instanceof Set || part instanceof Promise)) return part;
    throw new HawserError(
      'not_json',
      `${what} holds a ${part[Symbol.toStringTag]}, which JSON would store as {}.`,
      part instanceof Promise ? 'Await it first.' : 'Use a plain object or an array.',
    );
  });
  return json;
}

/** `undefined` for anything that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Printable ASCII but for the quote and the backslash. */
const PLAIN = /^[ !#-[\]-~]*$/;

/** Databases mangle NUL and lone surrogates. JSON's escapes carry any string through unharmed. */
export function escapeText(text: string): string {
  return PLAIN.test(text) ? text : JSON.stringify(text).slice(1, -1);
}

export function unescapeText(escaped: string): string {
  return escaped.includes('\\') ? (JSON.parse(`"${escaped}"`) as string) : escaped;
}
