/** The wording of mistakes in options. A browser's bundle includes it, so it imports no schema library. */

/** A mistake in options or configuration. The message locates it and gives the remedy. */
export class OptionsError extends TypeError {
  readonly code = 'invalid_options';
}

/** How many letters must be added, removed or changed to turn one word into the other. */
export function distance(from: string, to: string): number {
  const row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    let diagonal = row[0]!++;
    for (let j = 1; j <= to.length; j++) {
      const changed = diagonal + Number(from[i] !== to[j - 1]);
      diagonal = row[j]!;
      row[j] = Math.min(changed, diagonal + 1, row[j - 1]! + 1);
    }
  }
  return row[to.length]!;
}

/** The advice for an unknown name: the nearest known one, or else all of them. */
export function suggest(name: string, known: readonly string[]): string {
  const distances = known.map((each) => distance(name, each));
  const least = distances.reduce((a, b) => Math.min(a, b), Infinity);
  return least <= Math.max(2, name.length / 3)
    ? `Did you mean "${known[distances.indexOf(least)]}"?`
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
