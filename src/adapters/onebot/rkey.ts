/** QQ's media addresses carry an `rkey`, a credential with which anyone can download. */

export const HIDDEN = '***';

const ADDRESS = /(?:(?:https?:)?\\?\/|\brkey=)[\w%&;=?#@:./\\~+*-]+/gi;
// A card is JSON within a string, where `&` may be written as an escape.
const RKEY = /(?:\b|\\u0026)rkey=/i;

export function hasRkey(text: string): boolean {
  return RKEY.test(text);
}

/** Replaces each address that has an `rkey` with `***`. */
export function hideRkeys(text: string): string {
  return hasRkey(text) ? text.replace(ADDRESS, (found) => (hasRkey(found) ? HIDDEN : found)) : text;
}

/** A copy of any JSON, with every such address hidden. */
export function withoutRkeys(json: unknown): unknown {
  return JSON.parse(JSON.stringify(json ?? null), (_key, value: unknown) =>
    typeof value === 'string' ? hideRkeys(value) : value,
  );
}
