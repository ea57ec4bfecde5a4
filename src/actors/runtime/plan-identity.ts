import { isDeepStrictEqual } from 'node:util';
import type { EndpointPlan } from '../../core/adapter.ts';
import { isPlainObject } from '../../core/plain-object.ts';

/** Objects whose contents cannot be seen, such as a client or an agent, equal only themselves. */
const identities = new WeakMap<object, symbol>();

function copyOf(value: unknown, copies: Map<object, unknown>): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof URL || value instanceof RegExp) return [value.constructor, String(value)];
  if (value instanceof Date || value instanceof Uint8Array) return structuredClone(value);

  const isCollection = value instanceof Map || value instanceof Set;
  if (!isCollection && !Array.isArray(value) && !isPlainObject(value)) {
    if (!identities.has(value)) identities.set(value, Symbol());
    return identities.get(value);
  }
  const members = new Map<string, unknown>();
  const copy = [value.constructor, members];
  copies.set(value, copy);
  for (const [key, member] of Object.entries(isCollection ? [...value] : value)) {
    if (member !== undefined) members.set(key, copyOf(member, copies));
  }
  return copy;
}

/**
 * Returns a test for whether a later plan would make the same endpoint. Data compares by value, as
 * it was at this call. Functions and instances of classes compare by identity.
 */
export function sameAs(plan: EndpointPlan): (later: EndpointPlan) => boolean {
  const snapshot = (of: EndpointPlan): unknown => copyOf({ ...of }, new Map());
  const original = snapshot(plan);
  return (later) => isDeepStrictEqual(original, snapshot(later));
}
