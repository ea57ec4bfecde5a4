import type { PruneResult, RequestOf } from '../../core/queue.ts';
import { applyClockSteps, steppedMs } from './clock-steps.ts';
import type { QueueScope } from './queue-scope.ts';
import { deleteAttached } from './removal.ts';
import { deleteExpiredResults } from './steps.ts';

/** Small enough that the commits waiting behind a prune hardly notice. */
const BATCH = 500;

/** Each table, with the column by which its oldest rows are found. */
const ORDER = { tombstones: 'seq', failures: 'settled_at' };

export function prune(
  scope: QueueScope,
  { now, steps, retention }: RequestOf<'prune'>,
): PruneResult {
  const { db, queue, counts } = scope;
  applyClockSteps(scope, steps);

  function evict(table: keyof typeof ORDER, excess: number, ttlMs: number): number {
    const oldest = `SELECT queue, seq, id, settled_at FROM hawser_${table} WHERE queue = +?1 ORDER BY ${ORDER[table]}`;
    // A row may have settled after the clock was set back, so only forward clock steps count.
    const expired = db.all<[seq: number, id: string]>(
      `SELECT seq, id FROM (${oldest} LIMIT +?2)
       UNION SELECT seq, id FROM (${oldest} LIMIT ${BATCH}) r
       WHERE settled_at + max(0, ${steppedMs('r')}) <= ?3`,
      queue,
      Math.ceil(Math.min(Math.max(excess, 0), BATCH)),
      now - ttlMs,
    );
    const remove = `DELETE FROM hawser_${table} WHERE queue = ? AND seq = ?`;
    for (const [seq, id] of expired) {
      db.run(remove, queue, seq);
      if (table === 'failures') deleteAttached(scope, seq);
      scope.ids().remove(queue, id, seq);
    }
    return expired.length;
  }

  const { completedMaxEntries, completedTtlMs, failedMaxEntries, failedTtlMs } = retention;
  const completed = evict('tombstones', counts.completed - completedMaxEntries, completedTtlMs);
  const failed = evict('failures', counts.failed - failedMaxEntries, failedTtlMs);
  counts.completed -= completed;
  counts.failed -= failed;
  const results = deleteExpiredResults(scope, now, BATCH);
  // Half a batch, because a few rows that settled late may sit among the oldest.
  return { completed, failed, more: Math.max(completed, failed) > BATCH / 2 || results === BATCH };
}
