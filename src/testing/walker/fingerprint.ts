/**
 * Text that is equal for equal data, whatever the order of its keys. Functions count as equal, and
 * an actor counts as its id, so that two runs of one path give the same text.
 */
export function fingerprint(value: unknown, ancestors: object[] = []): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'function') return 'function';
  if (typeof value !== 'object' || value === null) return String(value);
  if (ancestors.includes(value)) return 'cycle';
  if ('sessionId' in value && 'send' in value && 'id' in value) {
    return value.id === value.sessionId ? 'actor' : `actor ${String(value.id)}`;
  }
  if (value instanceof Date) return `Date(${value.getTime()})`;
  ancestors.push(value);
  const parts =
    Symbol.iterator in value && !('next' in value)
      ? Array.from(value as Iterable<unknown>, (item) => fingerprint(item, ancestors))
      : Object.keys(value)
          .sort()
          .map((key) => `${key}: ${fingerprint(Reflect.get(value, key), ancestors)}`);
  ancestors.pop();
  if (value instanceof Error) return `${value.name}(${[value.message, ...parts].join(', ')})`;
  return Symbol.iterator in value ? `[${parts.join(', ')}]` : `{${parts.join(', ')}}`;
}
