/** Finds, counts and explains the conversations that are blocked. */
import { lanesNamed } from '../../core/lanes.ts';
import { MAX_LANE_DEPTH } from '../../core/queue.ts';
import { explainLane, obstacleOf, type Finding, type Obstacle } from './explain.ts';
import type { Overview } from './overview.ts';
import type { QueueInfo, Range, StoreView } from './queues.ts';

export interface BlockedPage {
  total: number;
  /** A queue has more than could be counted, so `total` is too low. */
  hasUncounted: boolean;
  /** Oldest first. */
  findings: Finding[];
}

/** In a queue that is moving, a conversation counts as blocked after waiting this long. */
export const BLOCKED_AFTER_MS = 5000;
/** Where a sender stores the end of a rate limit on its whole account. */
const THROTTLE_CURSOR = 'throttledUntil';

async function findObstacle(queue: QueueInfo, overview: Overview): Promise<Obstacle | undefined> {
  const { endpoint, direction, rows } = queue;
  const throttle = direction === 'out' ? await rows.cursor({ key: THROTTLE_CURSOR }) : undefined;
  const status = overview.endpoints.find(({ id }) => id === endpoint)!;
  return obstacleOf(status, direction, Number(throttle ?? 0), overview.at);
}

export async function findBlocked(
  { queues, overview }: StoreView,
  { skip, limit }: Range,
): Promise<BlockedPage> {
  const { at: now } = overview;
  const reading = queues
    .filter(({ summary }) => summary.backlog > 0)
    .map(async (queue) => {
      const obstacle = await findObstacle(queue, overview);
      const blocked = { now, forMs: obstacle ? 0 : BLOCKED_AFTER_MS };
      const [counts, lanes] = await Promise.all([
        queue.rows.count({ blocked }),
        queue.rows.lanes({ blocked, limit: skip + limit }),
      ]);
      const findings = lanes.map((lane) => explainLane(queue, lane, obstacle, now));
      return { count: Math.max(counts.blocked!, lanes.length), findings };
    });
  const results = await Promise.all(reading);
  return {
    total: results.reduce((sum, { count }) => sum + count, 0),
    hasUncounted: results.some(({ count }) => count >= MAX_LANE_DEPTH),
    findings: results
      .flatMap(({ findings }) => findings)
      .sort((a, b) => a.since! - b.since!)
      .slice(skip, skip + limit),
  };
}

/** What the conversation of this name waits for in one queue, however short its wait. */
export async function explainWaits(
  name: string,
  queue: QueueInfo,
  overview: Overview,
): Promise<Finding[]> {
  if (queue.summary.backlog === 0) return [];
  const [obstacle, ...lanes] = await Promise.all([
    findObstacle(queue, overview),
    ...lanesNamed(name, queue.direction).map((lane) => queue.rows.lanes({ lane, limit: 1 })),
  ]);
  return lanes.flat().map((lane) => explainLane(queue, lane, obstacle, overview.at));
}
