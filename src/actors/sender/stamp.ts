/** Times in a send's stored progress, which keep their age when the wall clock is stepped. */
import type { MonotonicClock } from '../../core/monotonic.ts';
import { haveSamePrefix } from '../../messages/keys.ts';

export interface StampClock {
  readonly clock: MonotonicClock;
  /** Any result of `nextKey`. Its prefix identifies this process. */
  readonly firstKey: string;
}

/** A monotonic time, with a key that identifies the process whose clock it is. */
export type Stamp = [key: string, monotonic: number];

export function stampNow({ firstKey, clock }: StampClock): Stamp {
  return [firstKey, clock.monotonic()];
}

/** The monotonic time of a stamp, if this process made it. */
export function timeOf({ firstKey }: StampClock, stamp: Stamp | undefined): number | undefined {
  return stamp && haveSamePrefix(stamp[0], firstKey) ? stamp[1] : undefined;
}

/** Milliseconds since a stamp. For another process's stamp it uses the date `at`, so it may be negative. */
export function ageOf(own: StampClock, at: number, stamp: Stamp | undefined): number {
  const time = timeOf(own, stamp);
  return time === undefined ? own.clock.now() - at : own.clock.monotonic() - time;
}

/** When a batch expires. Only one that was given a span, and not a date, has a stamp. */
export interface Expiry {
  expiresAt?: number | undefined;
  expires?: Stamp | undefined;
}

export function expiryIn({ firstKey, clock }: StampClock, spanMs: number): Expiry {
  if (spanMs === Infinity) return {};
  return { expiresAt: clock.now() + spanMs, expires: [firstKey, clock.monotonic() + spanMs] };
}
