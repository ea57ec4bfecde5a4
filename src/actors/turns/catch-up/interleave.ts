/** Puts waiting live events among a page of history, since they may have come before a second gap. */
import type { NewRow } from '../../../core/queue.ts';

/** `at` is by the platform's clock. Ours may differ from it, so it decides nothing here. */
export interface Timed {
  at: number;
  row: NewRow;
}

export interface Held {
  at: number | undefined;
  row: NewRow;
}

/** The page, with each held event that has a time before its last row. Arrival decides between equal times. */
function byTime(page: readonly Timed[], held: readonly Held[]): Timed[] {
  const inPage = new Set(page.map(({ row }) => row.id));
  const arrivals = new Map(held.map(({ row }, arrival) => [row.id, arrival]));
  const timed = page.toSorted((a, b) => a.at - b.at);
  for (const [arrival, { at, row }] of held.entries()) {
    if (at === undefined || inPage.has(row.id)) continue;
    const place = timed.findIndex((other) =>
      other.at === at ? (arrivals.get(other.row.id) ?? -1) > arrival : other.at > at,
    );
    if (place >= 0) timed.splice(place, 0, { at, row });
  }
  return timed;
}

/**
 * The page's rows, and those of `held` that belong before its last. `held` is in the order of arrival.
 * An event with no time goes just ahead of the next one that is placed after all before it, or else goes
 * on waiting. So it follows all that arrived before it, as a deletion must follow its message.
 */
export function interleave(page: readonly Timed[], held: readonly Held[]): NewRow[] {
  const timed = byTime(page, held);
  const places = new Map(timed.map(({ row }, place) => [row.id, place]));
  const untimedBefore = new Map<string, NewRow[]>();
  const untimed: NewRow[] = [];
  let furthest = -1;
  for (const { at, row } of held) {
    const place = places.get(row.id);
    if (place === undefined) {
      // It goes on waiting, and so does each event with no time that has yet to be placed.
      if (at !== undefined) break;
      untimed.push(row);
    } else if (place > furthest) {
      untimedBefore.set(row.id, untimed.splice(0));
      furthest = place;
    }
  }
  return timed.flatMap(({ row }) => [...(untimedBefore.get(row.id) ?? []), row]);
}
