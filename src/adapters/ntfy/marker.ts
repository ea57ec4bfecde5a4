import { createHash } from 'node:crypto';

/**
 * How the tag on each of an endpoint's sends begins; the idempotency key follows. It depends on the
 * id alone, so an echo is known after any restart, while a bot under another name is still heard.
 */
export function markerOf(endpointId: string): string {
  return `hawser_${createHash('sha256').update(endpointId).digest('hex').slice(0, 8)}_`;
}
