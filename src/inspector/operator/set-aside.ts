/** Finds and counts the dead and parked rows. */
import { lanesNamed } from '../../core/lanes.ts';
import type { FailureFilter } from '../../core/queue.ts';
import { toLetter, type Letter, type LetterFilter, type LetterHead } from './letter.ts';
import type { Place, Range } from './place.ts';

const PAGE = { limit: 100, maxBytes: 4 * 1024 * 1024 };

function matchingIn({ direction }: Place, filter: LetterFilter): FailureFilter {
  const { conversation, reason, search } = filter;
  const lanes = conversation === undefined ? undefined : lanesNamed(conversation, direction);
  return { lanes, reason, search };
}

/** Oldest first, read as they are asked for. */
export async function* lettersIn(place: Place, filter: LetterFilter): AsyncGenerator<Letter> {
  const { queue, summary } = place;
  if (summary.failed === 0) return;
  const matching = matchingIn(place, filter);
  if (filter.id !== undefined) {
    const { lanes, reason } = matching;
    const row = await queue.find({ id: filter.id });
    if (row?.state !== 'failed' || (lanes && !lanes.includes(row.lane!))) return;
    if (reason === undefined || row.reason === reason) yield toLetter(place, row);
    return;
  }
  for (let after: string | undefined; ;) {
    const rows = await queue.list({ state: 'failed', matching, after, ...PAGE });
    for (const listed of rows) {
      const row = listed.payload === undefined ? await queue.find({ id: listed.id }) : listed;
      if (row?.state === 'failed') yield toLetter(place, row);
    }
    if (rows.length < PAGE.limit) return;
    after = rows.at(-1)!.id;
  }
}

export async function countLetters(places: Place[], filter: LetterFilter): Promise<number> {
  const counts = places
    .filter(({ summary }) => summary.failed > 0)
    .map((place) => place.queue.count({ failed: matchingIn(place, filter) }));
  return (await Promise.all(counts)).reduce((sum, { failed }) => sum + failed, 0);
}

/** The last to be set aside comes first, whatever its queue. */
export async function latestLetters(
  places: Place[],
  filter: LetterFilter,
  { skip, limit }: Range,
): Promise<LetterHead[]> {
  const query = { state: 'failed', latest: true, limit: skip + limit } as const;
  const lists = places
    .filter(({ summary }) => summary.failed > 0)
    .map(async (place) => {
      const rows = await place.queue.list({ ...query, matching: matchingIn(place, filter) });
      return rows.map((row) => toLetter(place, row));
    });
  return (await Promise.all(lists))
    .flat()
    .sort((a, b) => b.failedAt! - a.failedAt!)
    .slice(skip, skip + limit);
}
