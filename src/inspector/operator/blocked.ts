/** Finds, counts and explains the conversations that are blocked. */
import { parseJson } from '../../core/json.ts';
import { lanesNamed } from '../../core/lanes.ts';
import { MAX_LANE_DEPTH, type Lane } from '../../core/queue.ts';
import { contentsOf, needsPayload } from './contents.ts';
import { explainLane, obstacleOf, type Finding, type Obstacle } from './explain.ts';
import type { Overview } from './overview.ts';
import type { QueueInfo, Range, StoreView } from './queues.ts';
import { explainOverdue } from './timers.ts';

export interface BlockedPage {
  total: number;
  /** A queue has more than could be counted, so `total` is too low. */
  hasUncounted: boolean;
  /** The most overdue timer of each endpoint, and then the lanes, oldest first. */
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

async function explain(
  queue: QueueInfo,
  lane: Lane,
  obstacle: Obstacle | undefined,
  now: number,
): Promise<Finding> {
  const { direction, rows } = queue;
  const { id } = lane.head;
  const row = needsPayload(direction, id) ? await rows.find({ id }) : undefined;
  const contents = contentsOf(direction, id, parseJson(row?.payload ?? ''));
  return explainLane(queue, lane, contents, obstacle, now);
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
      const found = lanes.map((lane) => ({ queue, lane, obstacle }));
      return { count: Math.max(counts.blocked!, lanes.length), found };
    });
  const results = await Promise.all(reading);
  const selected = new Set(queues.map(({ endpoint }) => endpoint));
  const overdue = overview.endpoints
    .filter(({ id }) => selected.has(id))
    .flatMap((status) => explainOverdue(status, now) ?? []);
  const blocked = results
    .flatMap(({ found }) => found)
    .sort((a, b) => a.lane.head.receivedAt - b.lane.head.receivedAt);
  const page = [...overdue, ...blocked].slice(skip, skip + limit);
  return {
    total: results.reduce((sum, { count }) => sum + count, overdue.length),
    hasUncounted: results.some(({ count }) => count >= MAX_LANE_DEPTH),
    findings: await Promise.all(
      page.map(async (each) =>
        'lane' in each ? explain(each.queue, each.lane, each.obstacle, now) : each,
      ),
    ),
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
  return Promise.all(lanes.flat().map((lane) => explain(queue, lane, obstacle, overview.at)));
}
