/** Moments in a send's stored progress, which keep their age when the wall clock is stepped. */
import { haveOneMaker } from '../../messages/keys.ts';
import type { Outlet } from './outlet.ts';

/** A monotonic time, with a key that tells the process in which it has a meaning. */
export type Stamp = [key: string, monotonic: number];

export function stampNow({ firstKey, clock }: Outlet): Stamp {
  return [firstKey, clock.monotonic()];
}

/** The monotonic time of a stamp, if this process made it. */
export function timeOf({ firstKey }: Outlet, stamp: Stamp | undefined): number | undefined {
  return stamp && haveOneMaker(stamp[0], firstKey) ? stamp[1] : undefined;
}

/** Milliseconds since a moment. Of another process's moment only the date `at` can tell, so it may be negative. */
export function ageOf(outlet: Outlet, at: number, stamp: Stamp | undefined): number {
  const time = timeOf(outlet, stamp);
  return time === undefined ? outlet.clock.now() - at : outlet.clock.monotonic() - time;
}

/** When a batch expires. Only one that was given a span, and not a date, has a stamp. */
export interface Expiry {
  expiresAt?: number | undefined;
  expires?: Stamp | undefined;
}

export function expiryIn({ firstKey, clock }: Outlet, spanMs: number): Expiry {
  if (spanMs === Infinity) return {};
  return { expiresAt: clock.now() + spanMs, expires: [firstKey, clock.monotonic() + spanMs] };
}
