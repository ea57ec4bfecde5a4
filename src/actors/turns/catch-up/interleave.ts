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

/**
 * The page's rows, and those of `held` that belong before its last. `held` is in the order of arrival.
 * An event with no time goes just ahead of the next one that is later than all before it, or else goes
 * on waiting. So it follows whatever it can refer to, as a deletion must follow its message.
 */
export function interleave(page: readonly Timed[], held: readonly Held[]): NewRow[] {
  const timesInPage = new Map(page.map(({ at, row }) => [row.id, at]));
  const lastAt = Math.max(...timesInPage.values());
  const between: Timed[] = [];
  const untimedBefore = new Map<string, NewRow[]>();
  const untimed: NewRow[] = [];
  let latest = -Infinity;
  for (const { at: givenAt, row } of held) {
    const at = timesInPage.get(row.id) ?? givenAt;
    if (at === undefined) {
      untimed.push(row);
      continue;
    }
    if (at > latest) untimedBefore.set(row.id, untimed.splice(0));
    latest = Math.max(latest, at);
    if (at < lastAt && !timesInPage.has(row.id)) between.push({ at, row });
  }
  return [...page, ...between]
    .sort((a, b) => a.at - b.at)
    .flatMap(({ row }) => [...(untimedBefore.get(row.id) ?? []), row]);
}
