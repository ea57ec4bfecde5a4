import type { Booking, MessageLimits } from '../../core/outbound.ts';

/** Keeps calls apart, by destination and overall. Sends and the updates of drafts share one. */
export interface Pacer {
  /** Reserves the next free moment. A destination that must wait reserves nothing, so it holds nobody up. */
  book(to: string): Booking;
  /** A call is leaving now, which may be later than it was booked for. */
  use(to: string): void;
  /** Keeps a destination closed for a rate limit. */
  hold(to: string, waitMs: number): void;
  /** When the destination can take its next call, if that is still to come. */
  freeAt(to: string): number | undefined;
}

export function createPacer(pace: MessageLimits['pace'], now: () => number): Pacer {
  const { perDestinationMs = 0, overallMs = 0 } = pace ?? {};
  const byDestination = new Map<string, number>();
  let sweepAtSize = 64;
  let overall = 0;

  function close(to: string, until: number): void {
    if (until <= (freeAt(to) ?? now())) return;
    byDestination.set(to, until);
    if (byDestination.size < sweepAtSize) return;
    for (const [other, at] of byDestination) if (at <= now()) byDestination.delete(other);
    sweepAtSize = 2 * byDestination.size + 64;
  }

  function occupy(to: string, at: number): void {
    overall = Math.max(overall, at + overallMs);
    if (perDestinationMs > 0) close(to, at + perDestinationMs);
  }

  function freeAt(to: string): number | undefined {
    const at = byDestination.get(to);
    return at !== undefined && at > now() ? at : undefined;
  }

  return {
    freeAt,
    use: (to) => occupy(to, now()),
    hold: (to, waitMs) => close(to, now() + waitMs),
    book(to) {
      const closedUntil = freeAt(to);
      if (closedUntil !== undefined) return { waitMs: closedUntil - now(), isFirm: false };
      const at = Math.max(now(), overall);
      occupy(to, at);
      return { waitMs: at - now(), isFirm: true };
    },
  };
}
