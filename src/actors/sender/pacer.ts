import type { Booking, MessageLimits } from '../../core/outbound.ts';

/** While low sends are waiting, they get at least one of every this many slots. */
const LOW_SHARE = 10;

/**
 * Spaces calls out, by destination and overall. Sends and the updates of drafts share one.
 *
 * An ordinary send reserves the next free slot, however far ahead that is. Low sends wait in line,
 * and the first takes a slot only once its time has come and nobody has reserved it.
 */
export interface Pacer {
  /** Reserves the next free send time. A destination that must wait reserves nothing, so it holds nobody up. */
  book(to: string): Booking;
  /** Paces a low send until its `end`. `bookAgain` is called when it has waited in line for long enough. */
  addLow(to: string, bookAgain: () => void): LowPacer;
  /** Makes an ordinary send of the low one for this destination, if a worker holds one. */
  raise(to: string): void;
  /** A call is leaving now, which may be later than it was booked for. */
  use(to: string, isLow?: boolean): void;
  /** Keeps a destination closed for a rate limit. */
  hold(to: string, waitMs: number): void;
  /** How long until the destination can take its next call, in milliseconds. */
  closedMs(to: string): number;
}

/** The pacer as one low send sees it. */
export interface LowPacer {
  /** `undefined` while other low sends are ahead of it in line. */
  book(): Booking | undefined;
  end(): void;
}

interface LowSend {
  readonly to: string;
  bookAgain: (() => void) | undefined;
  /** Its last `book` gave no wait, so it has no timer and must be woken. */
  isAsleep?: boolean;
  isRaised?: boolean;
  /** A slot that was reserved for it while it waited. */
  slot?: number | undefined;
}

export function createPacer(pace: MessageLimits['pace'], monotonic: () => number): Pacer {
  const { perDestinationMs = 0, overallMs = 0 } = pace ?? {};
  const byDestination = new Map<string, number>();
  let cleanAtSize = 64;
  /** The next free slot. */
  let overall = -Infinity;
  const lowSends = new Map<string, LowSend>();
  const line = new Set<LowSend>();
  /** Ordinary sends that have reserved a slot since a low one last got one. */
  let ordinaryRun = 0;

  function close(to: string, until: number): void {
    if (until <= monotonic() + closedMs(to)) return;
    byDestination.set(to, until);
    if (byDestination.size < cleanAtSize) return;
    for (const [other, at] of byDestination) if (at <= monotonic()) byDestination.delete(other);
    cleanAtSize = 2 * byDestination.size + 64;
  }

  function closedMs(to: string): number {
    const until = byDestination.get(to);
    return until === undefined ? 0 : Math.max(0, until - monotonic());
  }

  function occupyDestination(to: string, at: number): void {
    if (perDestinationMs > 0) close(to, at + perDestinationMs);
  }

  function takeSlot(earliest: number): number {
    const at = Math.max(earliest, overall);
    overall = at + overallMs;
    return at;
  }

  function toBooking(to: string, at: number, now: number): Booking {
    occupyDestination(to, Math.max(at, now));
    return { waitMs: Math.max(0, at - now), isReserved: true };
  }

  function book(to: string): Booking {
    const waitMs = closedMs(to);
    if (waitMs > 0) return { waitMs, isReserved: false };
    const now = monotonic();
    if (line.size > 0 && ordinaryRun >= LOW_SHARE - 1) reserveFor(firstInLine()!, now);
    ordinaryRun += 1;
    return toBooking(to, takeSlot(now), now);
  }

  function bookLow(send: LowSend): Booking | undefined {
    const { to, slot } = send;
    const now = monotonic();
    send.slot = undefined;
    const waitMs = closedMs(to);
    if (waitMs > 0) {
      leaveLine(send);
      return { waitMs, isReserved: false };
    }
    if (slot !== undefined) return toBooking(to, slot, now);
    if (send.isRaised || overallMs === 0) return book(to);

    // Timers fire late, and that must not add to each gap of a broadcast.
    const earliest = line.has(send) ? now - overallMs / 2 : now;
    line.add(send);
    send.isAsleep = firstInLine() !== send;
    if (send.isAsleep) return undefined;
    if (overall > now) return { waitMs: overall - now, isReserved: false };
    ordinaryRun = 0;
    leaveLine(send);
    return toBooking(to, takeSlot(earliest), now);
  }

  function firstInLine(): LowSend | undefined {
    return line.values().next().value;
  }

  function reserveFor(send: LowSend, now: number): void {
    send.slot = takeSlot(now);
    ordinaryRun = send.isRaised ? ordinaryRun + 1 : 0;
    wake(send);
    leaveLine(send);
  }

  function leaveLine(send: LowSend): void {
    if (line.delete(send)) wake(firstInLine());
  }

  /** Waits until the current transition is over, since that may end this send too. */
  function wake(send: LowSend | undefined): void {
    if (!send?.isAsleep) return;
    send.isAsleep = false;
    queueMicrotask(() => send.bookAgain?.());
  }

  return {
    book,
    closedMs,
    hold: (to, waitMs) => close(to, monotonic() + waitMs),
    use(to, isLow) {
      const now = monotonic();
      // Otherwise the time taken to store each attempt would add to each gap of a broadcast.
      if (!isLow) overall = Math.max(overall, now + overallMs);
      occupyDestination(to, now);
    },
    addLow(to, bookAgain) {
      const send: LowSend = { to, bookAgain };
      lowSends.set(to, send);
      return {
        book: () => bookLow(send),
        end() {
          send.bookAgain = undefined;
          if (lowSends.get(to) === send) lowSends.delete(to);
          leaveLine(send);
        },
      };
    },
    raise(to) {
      const send = lowSends.get(to);
      if (!send) return;
      send.isRaised = true;
      if (line.has(send)) reserveFor(send, monotonic());
    },
  };
}
