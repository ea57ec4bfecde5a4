import { isDeepStrictEqual } from 'node:util';
import type { AnyActorRef } from 'xstate';
import { memberOf } from '../../core/errors.ts';
import { isPlainObject } from '../../core/plain-object.ts';

/** How deep a copy goes. What lies deeper is not compared. */
const MAX_DEPTH = 32;

export function isActor(value: unknown): value is AnyActorRef {
  return typeof value === 'object' && value !== null && 'sessionId' in value && 'send' in value;
}

/**
 * A copy that can be written as a literal. What has none becomes a label, such as `[function]`,
 * `[actor timer]` or `[Error: refused]`. An instance keeps its public fields.
 */
export function toData(value: unknown): unknown {
  return copy(value, [], false);
}

function copy(value: unknown, ancestors: object[], inInstance: boolean): unknown {
  if (typeof value === 'function') return '[function]';
  if (typeof value === 'symbol') return `[${value.toString()}]`;
  if (typeof value !== 'object' || value === null) return value;
  if (ancestors.includes(value)) return '[circular]';
  if (ancestors.length >= MAX_DEPTH) return '[too deep]';
  if (isActor(value)) return value.id === value.sessionId ? '[actor]' : `[actor ${value.id}]`;

  ancestors.push(value);
  const result = copyObject(value, inInstance, (each, isField = inInstance) =>
    copy(each, ancestors, isField),
  );
  ancestors.pop();
  return result;
}

function copyObject(
  value: object,
  inInstance: boolean,
  inner: (value: unknown, inInstance?: boolean) => unknown,
): unknown {
  const fields = (isInstance: boolean): object =>
    Object.fromEntries(
      Object.keys(value)
        .filter((key) => !(isInstance && key.startsWith('_') && !isPlainObject(value)))
        .map((key) => [key, inner(memberOf(value, key), isInstance)]),
    );
  if (Array.isArray(value)) return Array.from(value, (each) => inner(each));
  if (isPlainObject(value)) return fields(inInstance);
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof Set) return new Set(Array.from(value, (each) => inner(each)));
  if (value instanceof Map) return new Map(Array.from(value, ([k, v]) => [inner(k), inner(v)]));
  if (value instanceof Error) return `[${value.name}: ${value.message}]`;
  if (value instanceof URL || value instanceof RegExp) return `[${value.toString()}]`;
  // Private fields show only through this.
  const toJSON = memberOf(value, 'toJSON');
  if (typeof toJSON === 'function') return inner(toJSON.call(value), true);
  const label = `[${String(memberOf(value.constructor, 'name'))}]`;
  // A client's parts refer to each other without end, so instances inside one are only named.
  return inInstance || Object.keys(value).every((key) => key.startsWith('_'))
    ? label
    : fields(true);
}

/** A list up to this long is given whole, unless it has only grown or changed in places. */
const SHORT_LIST = 5;

/**
 * The parts of `after` that differ from `before`. A removed key is `undefined`. A list gives the
 * places that changed, by index, or `{ at, removed, added }` if that has moved the rest of it.
 */
export function difference(before: unknown, after: unknown): unknown {
  if (Array.isArray(before) && Array.isArray(after)) return listDifference(before, after);
  if (!isPlainObject(before) || !isPlainObject(after)) return after;
  const keys = new Set([...Object.keys(after), ...Object.keys(before)]);
  return changedAmong([...keys], before, after);
}

function changedAmong(keys: readonly string[], before: object, after: object): object {
  return Object.fromEntries(
    keys.flatMap((key) => {
      const [old, now]: unknown[] = [Reflect.get(before, key), Reflect.get(after, key)];
      return isDeepStrictEqual(old, now) ? [] : [[key, difference(old, now)]];
    }),
  );
}

function listDifference(before: unknown[], after: unknown[]): unknown {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && isDeepStrictEqual(before[head], after[head])) head++;
  if (before.length === after.length || head === before.length) {
    const places = changedAmong(Object.keys(after), before, after);
    const isAllNew = Object.keys(places).length === after.length && !isPlainObject(before[0]);
    return isAllNew ? after : places;
  }
  while (head + tail < shorter && isDeepStrictEqual(before.at(-1 - tail), after.at(-1 - tail)))
    tail++;
  if (after.length <= SHORT_LIST || head + tail === 0) return after;
  const added = after.slice(head, after.length - tail);
  return { at: head, removed: before.length - head - tail, added };
}
