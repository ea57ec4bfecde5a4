/** The wording of mistakes in options. A browser's bundle includes it, so it imports no schema library. */
import { closest, distance } from 'fastest-levenshtein';

/** A mistake in options or configuration. The message locates it and gives the remedy. */
export class OptionsError extends TypeError {
  readonly code = 'invalid_options';
}

/** The advice for an unknown name: the nearest known one, or else all of them. */
export function suggest(name: string, known: readonly string[]): string {
  const nearest = known.length > 0 ? closest(name, known) : undefined;
  return nearest !== undefined && distance(name, nearest) <= Math.max(2, name.length / 3)
    ? `Did you mean "${nearest}"?`
    : `Use one of: ${known.join(', ')}.`;
}

export function describeUnknown(key: string, advice: string): string {
  return `unknown key ${JSON.stringify(key)}. ${advice}`;
}

export function describeUnknownKeys(keys: readonly string[], known: readonly string[]): string {
  return keys.map((key) => describeUnknown(key, suggest(key, known))).join(' ');
}

export function describeNonObject(known: readonly string[]): string {
  return `must be an object, with keys such as ${known.slice(0, 3).join(', ')}`;
}
