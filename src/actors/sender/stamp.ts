/** Times in a send's stored progress, which keep their age when the wall clock is stepped. */
import { haveSamePrefix } from '../../messages/keys.ts';
import type { Outbox } from './outbox.ts';

/** A monotonic time, with a key that identifies the process whose clock it is. */
export type Stamp = [key: string, monotonic: number];

export function stampNow({ firstKey, clock }: Outbox): Stamp {
  return [firstKey, clock.monotonic()];
}

/** The monotonic time of a stamp, if this process made it. */
export function timeOf({ firstKey }: Outbox, stamp: Stamp | undefined): number | undefined {
  return stamp && haveSamePrefix(stamp[0], firstKey) ? stamp[1] : undefined;
}

/** Milliseconds since a stamp. For another process's stamp it uses the date `at`, so it may be negative. */
export function ageOf(outbox: Outbox, at: number, stamp: Stamp | undefined): number {
  const time = timeOf(outbox, stamp);
  return time === undefined ? outbox.clock.now() - at : outbox.clock.monotonic() - time;
}

/** When a batch expires. Only one that was given a span, and not a date, has a stamp. */
export interface Expiry {
  expiresAt?: number | undefined;
  expires?: Stamp | undefined;
}

export function expiryIn({ firstKey, clock }: Outbox, spanMs: number): Expiry {
  if (spanMs === Infinity) return {};
  return { expiresAt: clock.now() + spanMs, expires: [firstKey, clock.monotonic() + spanMs] };
}
