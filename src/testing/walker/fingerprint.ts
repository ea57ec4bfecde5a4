const DATA = new Set<unknown>([
  null,
  Object.prototype,
  Array.prototype,
  Map.prototype,
  Set.prototype,
]);

/**
 * Text that is equal for equal data, whatever the order of its keys. Functions count as equal, and
 * an actor counts as its id, so that two runs of one path give the same text.
 */
export function fingerprint(value: unknown): string {
  return write(value, new Set(), false);
}

/**
 * `open` holds the objects being written. Inside a class instance, such as a client whose parts
 * refer to each other, they stay in it, so that none is written twice.
 */
function write(value: unknown, open: Set<object>, inInstance: boolean): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'function') return 'function';
  if (typeof value !== 'object' || value === null) return String(value);
  if (open.has(value)) return 'seen';
  if ('sessionId' in value && 'send' in value && 'id' in value) {
    return value.id === value.sessionId ? 'actor' : `actor ${String(value.id)}`;
  }
  if (value instanceof Date) return `Date(${value.getTime()})`;

  const nested = inInstance || !DATA.has(Object.getPrototypeOf(value));
  const isList = Symbol.iterator in value && !('next' in value);
  open.add(value);
  const parts = isList
    ? Array.from(value as Iterable<unknown>, (item) => write(item, open, nested))
    : Object.keys(value)
        .sort()
        .map((key) => `${key}: ${write(Reflect.get(value, key), open, nested)}`);
  if (!inInstance) open.delete(value);
  if (value instanceof Error) return `${value.name}(${[value.message, ...parts].join(', ')})`;
  return isList ? `[${parts.join(', ')}]` : `{${parts.join(', ')}}`;
}
