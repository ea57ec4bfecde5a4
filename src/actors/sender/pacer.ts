import type { MessageLimits } from '../../core/outbound.ts';

/** Keeps calls apart, by destination and overall. */
export interface Pacer {
  readonly isPaced: boolean;
  /** Reserves the next free moment for a call, and returns how far off it is in milliseconds. */
  book(to: string): number;
  /** A call is leaving now, which may be later than it was booked for. */
  use(to: string): void;
  /** When the destination can take its next call, if that is still to come. */
  freeAt(to: string): number | undefined;
}

export function createPacer(pace: MessageLimits['pace'], now: () => number): Pacer {
  const { perDestinationMs = 0, overallMs = 0 } = pace ?? {};
  /** In order of last use, so that the stale entries are at the front. */
  const byDestination = new Map<string, number>();
  let overall = 0;

  function occupy(to: string, at: number): void {
    overall = Math.max(overall, at + overallMs);
    if (perDestinationMs === 0) return;
    byDestination.delete(to);
    for (const [other, freeAt] of byDestination) {
      if (freeAt > now()) break;
      byDestination.delete(other);
    }
    byDestination.set(to, at + perDestinationMs);
  }

  function freeAt(to: string): number | undefined {
    const at = byDestination.get(to);
    return at !== undefined && at > now() ? at : undefined;
  }

  return {
    isPaced: perDestinationMs > 0 || overallMs > 0,
    freeAt,
    use: (to) => occupy(to, now()),
    book(to) {
      const at = Math.max(now(), overall, freeAt(to) ?? 0);
      occupy(to, at);
      return at - now();
    },
  };
}
