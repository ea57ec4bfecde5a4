// The work that every queue is given.
import { createLedger } from './ledger.mjs';

export const BODY = 'x'.repeat(200);
const PRODUCERS = 1000;

/** Random ids, as platforms give them, are the hard case for an index of remembered ids. */
export function eventAt(seq, lanes) {
  return { id: crypto.randomUUID(), lane: `lane-${seq % lanes}`, seq, body: BODY };
}

export function ledgerFor({ events, lanes }, { isOrdered } = {}) {
  return createLedger({ events, laneOf: (seq) => seq % lanes, isOrdered });
}

/** Each producer awaits the acknowledgement of one event before it takes the next. */
export async function produceEach({ events, lanes }, admit) {
  let next = 0;
  async function produce() {
    while (next < events) await admit(eventAt(next++, lanes));
  }
  await Promise.all(Array.from({ length: PRODUCERS }, produce));
}

/** As many events in one call as `produceEach` has in flight. */
export async function produceInBulk({ events, lanes }, admitAll) {
  for (let next = 0; next < events; next += PRODUCERS) {
    const length = Math.min(PRODUCERS, events - next);
    await admitAll(Array.from({ length }, (_, n) => eventAt(next + n, lanes)));
  }
}

/** How many of `count` things `work` does in a second. */
export async function rateOf(count, work) {
  const startedAt = performance.now();
  await work();
  return (count * 1000) / (performance.now() - startedAt);
}
