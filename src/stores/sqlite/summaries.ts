/** Summaries for operators: the lanes that are held up, and each account's totals. */
import { escapeText, unescapeText } from '../../core/json.ts';
import { MAX_LANE_DEPTH, type Lane, type RequestOf } from '../../core/queue.ts';
import type { QueueSummary, StoredAccount } from '../../core/store.ts';
import { toSqlLimit } from '../columns.ts';
import type { Database } from './database.ts';
import { countsOf, type QueueScope, type Scopes } from './queue-scope.ts';
import { headAt, blockedHeads } from './reads.ts';
import { awaitedKeys } from './reservations.ts';

const REPORTED_AS = { 'on trial': 'claimed', 'in line': 'waiting' } as const;

const LANE_OF = 'SELECT lane FROM hawser_items WHERE seq = ?';

const UNREADY_LANES = `
  SELECT i.lane FROM hawser_heads h CROSS JOIN hawser_items i USING (seq)
  WHERE h.queue = +? AND h.state != 'ready' ORDER BY h.seq LIMIT +?`;

const OLDEST = 'SELECT queued_at FROM hawser_items WHERE queue = +? ORDER BY seq LIMIT 1';

const REASONS = 'SELECT reason, count(*) FROM hawser_failures WHERE queue = +? GROUP BY reason';

/** The `limit` lowest values, in order. It keeps about twice that many at most, however many there are. */
function lowest(values: Iterable<number>, limit: number): number[] {
  let kept: number[] = [];
  let bound = Infinity;
  const trim = (): number[] => (kept = kept.sort((a, b) => a - b).slice(0, limit));
  for (const value of values) {
    if (value < bound && kept.push(value) > 2 * limit) bound = trim().at(-1) ?? -Infinity;
  }
  return trim();
}

function selectLanes(scope: QueueScope, { lane, blocked, limit }: RequestOf<'lanes'>): string[] {
  const { db, queue } = scope;
  if (lane !== undefined) return [escapeText(lane)];
  if (!blocked) return db.values(UNREADY_LANES, queue, toSqlLimit(limit));
  return lowest(blockedHeads(scope, blocked), limit).map((seq) => db.value<string>(LANE_OF, seq)!);
}

export function lanes(scope: QueueScope, request: RequestOf<'lanes'>): Lane[] {
  return selectLanes(scope, request)
    .flatMap((column) => scope.lanes().byColumn.get(column) ?? [])
    .map(({ state, head, depth, isLow }) => ({
      state: state === 'on trial' || state === 'in line' ? REPORTED_AS[state] : state,
      head: headAt(scope, head),
      depth: Math.min(depth, MAX_LANE_DEPTH),
      ...(state === 'in line' && { awaits: awaitedKeys(scope, head) }),
      ...(isLow && { low: true }),
    }));
}

function summarise(scope: QueueScope): QueueSummary {
  const { db, queue, counts } = scope;
  const reasons = counts.failed > 0 ? db.all<[string, number]>(REASONS, queue) : [];
  return {
    ...countsOf(scope),
    oldestAt: counts.backlog > 0 ? db.value<number>(OLDEST, queue) : undefined,
    reasons: reasons.map(([reason, count]) => [unescapeText(reason), count]),
  };
}

export function accounts(db: Database, scopes: Scopes): StoredAccount[] {
  return db
    .all<[string, string]>('SELECT DISTINCT channel, account FROM hawser_queues ORDER BY 1, 2')
    .map(([channel, account]) => {
      const address = { channel: unescapeText(channel), accountId: unescapeText(account) };
      return {
        ...address,
        inbox: summarise(scopes.of({ ...address, direction: 'in' })),
        outbox: summarise(scopes.of({ ...address, direction: 'out' })),
      };
    });
}
