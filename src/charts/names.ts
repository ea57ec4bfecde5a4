export const INLINE = '(inline)';

/** What a chart calls an action or a guard. */
export function nameOf(reference: unknown): string {
  if (typeof reference === 'string') return reference;
  const { type, name } = Object(reference) as { type?: string; name?: string };
  // A function written in place is named after the key that holds it, which says nothing.
  return type ?? (name && !['actions', 'entry', 'exit', 'guard'].includes(name) ? name : INLINE);
}

export function guardName(guard: unknown): string {
  const { guards, stateValue } = Object(guard) as { guards?: unknown[]; stateValue?: unknown };
  if (stateValue !== undefined) return `stateIn(${JSON.stringify(stateValue)})`;
  return guards ? `${nameOf(guard)}(${guards.map(guardName).join(', ')})` : nameOf(guard);
}
