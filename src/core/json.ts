import { HawserError, messageOf } from './errors.ts';

/** The size limit of one event, one outbound batch or one conversation's state. */
export const MAX_STORED_BYTES = 32 * 1024 * 1024;

/** Serializes a value for storage. A bad value throws here, so that it never fails a shared commit. */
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

/** `undefined` for anything that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Printable ASCII, except the quote and the backslash. */
const PLAIN = /^[ !#-[\]-~]*$/;

/** Databases mangle NUL and lone surrogates. JSON's escapes carry any string through unharmed. */
export function escapeText(text: string): string {
  return PLAIN.test(text) ? text : JSON.stringify(text).slice(1, -1);
}

export function unescapeText(escaped: string): string {
  return escaped.includes('\\') ? (JSON.parse(`"${escaped}"`) as string) : escaped;
}
