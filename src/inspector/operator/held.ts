/** Finds and counts the conversations that are held up. */
import { lanesNamed } from '../../core/lanes.ts';
import { MAX_LANE_DEPTH } from '../../core/queue.ts';
import { aboutLane, obstacleOf, type Finding, type Obstacle } from './findings.ts';
import type { Overview } from './overview.ts';
import type { Place, Range } from './place.ts';

export interface HeldUp {
  total: number;
  /** A queue has more than could be counted, so `total` is too low. */
  hasUncounted: boolean;
  /** Oldest first. */
  findings: Finding[];
}

/** In a queue that is moving, a shorter wait is ordinary work. */
export const HELD_AFTER_MS = 5000;
/** Where a sender stores the end of a rate limit on its whole account. */
const THROTTLE_CURSOR = 'throttledUntil';

async function obstacleIn(place: Place, overview: Overview): Promise<Obstacle | undefined> {
  const { endpoint, direction, queue } = place;
  const throttle = direction === 'out' ? await queue.cursor({ key: THROTTLE_CURSOR }) : undefined;
  const own = overview.endpoints.find(({ id }) => id === endpoint)!;
  return obstacleOf(own, direction, Number(throttle ?? 0), overview.at);
}

export async function heldUp(
  places: Place[],
  overview: Overview,
  { skip, limit }: Range,
): Promise<HeldUp> {
  const { at: now } = overview;
  const reading = places
    .filter(({ summary }) => summary.backlog > 0)
    .map(async (place) => {
      const obstacle = await obstacleIn(place, overview);
      const held = { now, forMs: obstacle ? 0 : HELD_AFTER_MS };
      const [counts, lanes] = await Promise.all([
        place.queue.count({ held }),
        place.queue.lanes({ held, limit: skip + limit }),
      ]);
      const findings = lanes.map((lane) => aboutLane(place, lane, obstacle, now));
      return { count: Math.max(counts.held!, lanes.length), findings };
    });
  const queues = await Promise.all(reading);
  return {
    total: queues.reduce((sum, { count }) => sum + count, 0),
    hasUncounted: queues.some(({ count }) => count >= MAX_LANE_DEPTH),
    findings: queues
      .flatMap(({ findings }) => findings)
      .sort((a, b) => a.since! - b.since!)
      .slice(skip, skip + limit),
  };
}

/** What the conversation of this name waits for in one queue, however short its wait. */
export async function waitsOf(name: string, place: Place, overview: Overview): Promise<Finding[]> {
  if (place.summary.backlog === 0) return [];
  const [obstacle, ...lanes] = await Promise.all([
    obstacleIn(place, overview),
    ...lanesNamed(name, place.direction).map((lane) => place.queue.lanes({ lane, limit: 1 })),
  ]);
  return lanes.flat().map((lane) => aboutLane(place, lane, obstacle, overview.at));
}
