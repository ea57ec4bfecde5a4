import type { Outbox } from './outbox.ts';
import { timeOf } from './stamp.ts';
import type { Attempt } from './tracker.ts';

/** Why an attempt was stored as started, and its outcome never was. */
export function whyInterrupted(outbox: Outbox, { started }: Attempt): string {
  const { lease, lastStoreFailure } = outbox;
  const startedAt = timeOf(outbox, started);
  if (startedAt === undefined) {
    return lease
      ? 'The host that was sending it stopped, stalled or lost the database, so the outcome was not stored.'
      : 'The process ended during the send.';
  }
  if (lastStoreFailure.at >= startedAt)
    return `The store failed during the send, so the outcome was not stored: ${lastStoreFailure.message}`;
  return lease
    ? 'This host gave up the endpoint during the send: it was reloaded, or went longer than leaseMs without reaching the database.'
    : 'The endpoint was stopped or restarted during the send.';
}
