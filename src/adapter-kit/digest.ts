import { createHash } from 'node:crypto';

/** An id for an event that has none. It is the same for the same content, as in a redelivery. */
export function digestOf(content: object | string): string {
  return createHash('sha256').update(JSON.stringify(content)).digest('base64url').slice(0, 22);
}
