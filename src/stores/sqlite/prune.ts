import type { Pruned, RequestOf } from '../../core/queue.ts';
import { applySteps, steppedMs } from './clock-steps.ts';
import type { QueueScope } from './queue-scope.ts';

/** Small enough that the commits waiting behind a prune hardly notice. */
const BATCH = 500;

/** Each table with the order in which its rows are forgotten. */
const ORDER = { tombstones: 'seq', failures: 'settled_at' };

export function prune(scope: QueueScope, { now, steps, retention }: RequestOf<'prune'>): Pruned {
  const { db, queue, counts } = scope;
  applySteps(scope, steps);

  function forget(table: keyof typeof ORDER, excess: number, ttlMs: number): number {
    const oldest = `SELECT queue, seq, id, settled_at FROM ${table} WHERE queue = +?1 ORDER BY ${ORDER[table]}`;
    // A row may have settled after a step back, so only steps forward are allowed for.
    const doomed = db.all<[seq: number, id: string]>(
      `SELECT seq, id FROM (${oldest} LIMIT +?2)
       UNION SELECT seq, id FROM (${oldest} LIMIT ${BATCH}) r
       WHERE settled_at + max(0, ${steppedMs('r')}) <= ?3`,
      queue,
      Math.ceil(Math.min(Math.max(excess, 0), BATCH)),
      now - ttlMs,
    );
    const remove = `DELETE FROM ${table} WHERE queue = ? AND seq = ?`;
    for (const [seq, id] of doomed) {
      db.run(remove, queue, seq);
      scope.ids().remove(queue, id, seq);
    }
    return doomed.length;
  }

  const { completedMaxEntries, completedTtlMs, failedMaxEntries, failedTtlMs } = retention;
  const completed = forget('tombstones', counts.completed - completedMaxEntries, completedTtlMs);
  const failed = forget('failures', counts.failed - failedMaxEntries, failedTtlMs);
  counts.completed -= completed;
  counts.failed -= failed;
  // Half a batch, because a few rows that settled late may sit among the oldest.
  return { completed, failed, more: Math.max(completed, failed) > BATCH / 2 };
}
