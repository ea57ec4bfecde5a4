/** Serializes the application's values, without letting JSON change them unnoticed. */
import { HawserError } from '../../core/errors.ts';
import { toStoredJson } from '../../core/json.ts';
import type { Logger } from '../../core/logger.ts';
import { MAX_DATA_BYTES } from './limits.ts';

/** Paths may contain ids, so their number needs a limit. */
const MAX_WARNED_PATHS = 1000;

/** By an account's logger. A state keeps its shape from turn to turn, so each path is named once. */
const warnedPaths = new WeakMap<Logger, Set<string>>();

function warnOfLosses(logger: Logger, what: string, losses: LostValue[]): void {
  const warned = warnedPaths.get(logger) ?? new Set();
  const unwarned = losses.filter(({ path }) => !warned.has(path));
  if (unwarned.length === 0 || warned.size >= MAX_WARNED_PATHS) return;
  for (const { path } of unwarned) warned.add(path);
  warnedPaths.set(logger, warned);
  logger.warn(
    `${what === 'turn.state' ? 'The state' : what} holds values that JSON does not keep; use plain objects, arrays, strings, finite numbers and booleans`,
    { paths: unwarned.map(({ path, kind }) => `${path} (${kind})`).join(', ') },
  );
}

/** A value that would not survive a round trip through JSON. */
interface LostValue {
  path: string;
  /** Such as `NaN` or `RegExp`. */
  kind: string;
}

const MAX_LOSSES = 10;

const REMEDIES: Record<string, string> = {
  Promise: 'Await it first.',
  Response: 'Check its status, and read its body first.',
};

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
 * Serializes the value called `what`. It throws for the `refused` kinds, which JSON stores as `{}`,
 * and warns of the first few other values that JSON changes.
 */
export function toCheckedJson(
  what: string,
  value: unknown,
  logger: Logger,
  refused: readonly string[] = ['Map', 'Set', 'Promise'],
): string {
  const json = toStoredJson(what, value);
  const keys: (string | number)[] = [];
  const losses: LostValue[] = [];
  visitLosses(value, keys, (kind) => {
    if (losses.length === MAX_LOSSES && !refused.includes(kind)) return;
    const path =
      what + keys.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('');
    losses.push({ path, kind });
    if (!refused.includes(kind)) return;
    throw new HawserError(
      'not_json',
      `${path} holds a ${kind}, which JSON would store as {}.`,
      REMEDIES[kind] ?? 'Use a plain object or an array.',
    );
  });
  if (losses.length > 0) warnOfLosses(logger, what, losses);
  return json;
}

/** Like `toCheckedJson`, within the limit on `data`. */
export function toDataJson(what: string, value: unknown, logger: Logger): string {
  const json = toCheckedJson(what, value, logger);
  if (Buffer.byteLength(json) <= MAX_DATA_BYTES) return json;
  throw new HawserError(
    'too_large',
    `${what} is over the limit of 1 MiB.`,
    'Split it up, or keep large content elsewhere and store a reference to it.',
  );
}

/** The `data` of a call, as it stands at the call and as its event will have it. */
export function copyData(where: string, data: unknown, logger: Logger): unknown {
  return data === undefined ? undefined : JSON.parse(toDataJson(`${where}: data`, data, logger));
}
