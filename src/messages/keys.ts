import { randomBytes } from 'node:crypto';

const PREFIX_LENGTH = 12;

/**
 * Makes keys that are unique everywhere, at most 20 characters from `a-z0-9`. Those of one generator
 * share a prefix, so they sit together in an index.
 */
export function createKeys(): () => string {
  const prefix = (randomBytes(8).readBigUInt64BE() >> 2n).toString(36).padStart(PREFIX_LENGTH, '0');
  let count = 0;
  return () => prefix + (count++).toString(36).padStart(5, '0');
}

export function haveSamePrefix(key: string, other: string): boolean {
  return key.slice(0, PREFIX_LENGTH) === other.slice(0, PREFIX_LENGTH);
}
