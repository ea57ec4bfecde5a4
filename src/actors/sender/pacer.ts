import type { Booking, MessageLimits } from '../../core/outbound.ts';

/** Spaces calls out, by destination and overall. Sends and the updates of drafts share one. */
export interface Pacer {
  /** Reserves the next free send time. A destination that must wait reserves nothing, so it holds nobody up. */
  book(to: string): Booking;
  /** A call is leaving now, which may be later than it was booked for. */
  use(to: string): void;
  /** Keeps a destination closed for a rate limit. */
  hold(to: string, waitMs: number): void;
  /** How long until the destination can take its next call, in milliseconds. */
  closedMs(to: string): number;
}

export function createPacer(pace: MessageLimits['pace'], monotonic: () => number): Pacer {
  const { perDestinationMs = 0, overallMs = 0 } = pace ?? {};
  const byDestination = new Map<string, number>();
  let cleanAtSize = 64;
  let overall = -Infinity;

  function close(to: string, until: number): void {
    if (until <= monotonic() + closedMs(to)) return;
    byDestination.set(to, until);
    if (byDestination.size < cleanAtSize) return;
    for (const [other, at] of byDestination) if (at <= monotonic()) byDestination.delete(other);
    cleanAtSize = 2 * byDestination.size + 64;
  }

  function occupy(to: string, at: number): void {
    overall = Math.max(overall, at + overallMs);
    if (perDestinationMs > 0) close(to, at + perDestinationMs);
  }

  function closedMs(to: string): number {
    const until = byDestination.get(to);
    return until === undefined ? 0 : Math.max(0, until - monotonic());
  }

  return {
    closedMs,
    use: (to) => occupy(to, monotonic()),
    hold: (to, waitMs) => close(to, monotonic() + waitMs),
    book(to) {
      const waitMs = closedMs(to);
      if (waitMs > 0) return { waitMs, isFirm: false };
      const now = monotonic();
      const at = Math.max(now, overall);
      occupy(to, at);
      return { waitMs: at - now, isFirm: true };
    },
  };
}
