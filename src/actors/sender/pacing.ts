import type { Booking, MessageLimits } from '../../core/outbound.ts';
import type { RateLimit } from '../../machines/retry/failed-send.ts';
import { createPacer, type Pacer } from './pacer.ts';

/** What one account knows of its platform's limits. All of it is in monotonic time. */
export interface Pacing {
  readonly pacer: Pacer;
  /** Only where the platform counts edits apart from posts. */
  readonly editPacer: EditPacer | undefined;
  /** When a rate limit on the whole account ends. */
  throttledUntil: number;
}

export function createPacing(limits: MessageLimits | undefined, monotonic: () => number): Pacing {
  return {
    pacer: createPacer(limits?.pace, monotonic),
    editPacer: limits?.editPace && createEditPacer(limits.editPace, monotonic),
    throttledUntil: -Infinity,
  };
}

/** A stored edit that would wait longer goes back to the store, so that posts can have its worker. */
const MAX_BOOKING_MS = 5000;

/**
 * Paces an account's edits, where the platform counts them separately from posts. Stored edits,
 * such as the final text of a draft, come first, and the updates of drafts share what is left.
 */
export interface EditPacer {
  /** Stored edits count as posts, and a rate limit on any edit holds posts back too. */
  readonly draftsOnly: boolean;
  /** Reserves a send time for a stored edit. Unless the booking is firm, the edit must be put back. */
  book(to: string): Booking;
  /** Reserves a send time for the update of a draft. Drafts are served in the order that they ask. */
  bookUpdate(to: string): Booking;
  /** False if a stored edit or a rate limit has taken the time that an update had booked. */
  mayUpdate(to: string): boolean;
  /** An edit is leaving now. */
  use(): void;
  hold(to: string, limit: RateLimit): void;
  /** What is left of a rate limit on this destination's edits, in milliseconds. */
  heldMs(to: string): number;
}

function createEditPacer(
  { overallMs, draftsOnly = false }: NonNullable<MessageLimits['editPace']>,
  monotonic: () => number,
): EditPacer {
  const destinations = createPacer(undefined, monotonic);
  let heldUntil = -Infinity;
  /** Until when the pace is used up by edits that have left, by stored edits, and by updates. */
  let [usedUntil, storedUntil, updatesUntil] = [-Infinity, -Infinity, -Infinity];
  /** Edits that are put back return one at a time, and this is the next free time for one. */
  let nextReturn = -Infinity;

  function heldMs(to: string): number {
    return Math.max(heldUntil - monotonic(), destinations.closedMs(to));
  }

  return {
    draftsOnly,
    heldMs,
    book(to) {
      const now = monotonic();
      const closedMs = heldMs(to);
      if (closedMs > 0) return { waitMs: closedMs, isReserved: false };
      const at = Math.max(now, usedUntil, storedUntil);
      const waitMs = at - now;
      if (waitMs > MAX_BOOKING_MS) {
        const returnsAt = Math.max(nextReturn, at);
        nextReturn = returnsAt + overallMs;
        return { waitMs: returnsAt - now, isReserved: false };
      }
      storedUntil = at + overallMs;
      return { waitMs, isReserved: true };
    },
    bookUpdate(to) {
      const now = monotonic();
      const closedMs = heldMs(to);
      if (closedMs > 0) return { waitMs: closedMs, isReserved: false };
      const at = Math.max(now, usedUntil, storedUntil, updatesUntil);
      updatesUntil = at + overallMs;
      return { waitMs: at - now, isReserved: true };
    },
    // A timer can fire a moment early, so only an overlap of some length counts.
    mayUpdate: (to) => heldMs(to) === 0 && storedUntil - monotonic() <= overallMs / 10,
    use: () => void (usedUntil = Math.max(usedUntil, monotonic() + overallMs)),
    hold(to, { waitMs, scope }) {
      if (scope === 'account') heldUntil = Math.max(heldUntil, monotonic() + waitMs);
      else destinations.hold(to, waitMs);
    },
  };
}
