import { HawserError, messageOf } from './errors.ts';

/** The size limit of one event, one outbound batch or one conversation's state. */
const MAX_STORED_BYTES = 32 * 1024 * 1024;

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

/** A value that would not survive a round trip through JSON. */
export interface Loss {
  path: string;
  /** Such as `NaN` or `RegExp`. */
  kind: string;
}

const MAX_LOSSES = 10;
const REFUSED = new Set(['Map', 'Set', 'Promise']);

/** The kind of `value`, if JSON would write it as `null` or `{}`, or leave it out. */
function lostKind(value: unknown): string | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === 'function' || typeof value === 'symbol') return typeof value;
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return undefined;
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? 'Invalid Date' : undefined;
  if ('toJSON' in value || Object.getPrototypeOf(value) === Object.prototype) return undefined;
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return tag === 'Object' ? undefined : tag;
}

function visitLosses(
  value: unknown,
  keys: (string | number)[],
  onLoss: (kind: string) => void,
): void {
  const kind = lostKind(value);
  if (kind !== undefined) return onLoss(kind);
  if (typeof value !== 'object' || value === null) return;
  const { toJSON } = value as { toJSON?: unknown };
  const holder: unknown = typeof toJSON === 'function' ? toJSON.call(value) : value;
  if (typeof holder !== 'object' || holder === null) return;
  if (holder !== value && lostKind(holder)) return onLoss(lostKind(holder)!);
  const isArray = Array.isArray(holder);
  for (const key of isArray ? holder.keys() : Object.keys(holder)) {
    const child = (holder as Record<string, unknown>)[key];
    keys.push(key);
    if (isArray && child === undefined) onLoss('undefined');
    else visitLosses(child, keys, onLoss);
    keys.pop();
  }
}

/**
 * Like `toStoredJson`, for state that must read back unchanged. It throws for a Map, Set or
 * Promise, which JSON stores as `{}`, and calls `onLosses` with the first few other values that
 * JSON changes.
 */
export function toStateJson(
  what: string,
  value: unknown,
  onLosses: (losses: Loss[]) => void,
): string {
  const json = toStoredJson(what, value);
  const keys: (string | number)[] = [];
  const losses: Loss[] = [];
  visitLosses(value, keys, (kind) => {
    if (losses.length === MAX_LOSSES && !REFUSED.has(kind)) return;
    const path =
      what + keys.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('');
    losses.push({ path, kind });
    if (!REFUSED.has(kind)) return;
    throw new HawserError(
      'not_json',
      `${path} holds a ${kind}, which JSON would store as {}.`,
      kind === 'Promise' ? 'Await it first.' : 'Use a plain object or an array.',
    );
  });
  if (losses.length > 0) onLosses(losses);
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
