import type { Pruned, RequestOf } from '../../core/store.ts';
import type { QueueScope } from './queue-scope.ts';

/** Small enough that the commits waiting behind a prune hardly notice. */
const BATCH = 500;

type Settled = [seq: number, id: string, settledAt: number];

export function prune(
  { db, queue, counts }: QueueScope,
  { now, retention }: RequestOf<'prune'>,
): Pruned {
  function forget(select: string, remove: string, excess: number, ttlMs: number): number {
    const doomed = db
      .all<Settled>(select, queue, BATCH)
      .filter(([, , settledAt], index) => index < excess || now - settledAt >= ttlMs);
    for (const [seq, id] of doomed) {
      db.run(remove, queue, seq);
      db.run('DELETE FROM ids WHERE queue = ? AND id = ?', queue, id);
    }
    return doomed.length;
  }

  const completed = forget(
    'SELECT seq, id, settled_at FROM tombstones WHERE queue = ? ORDER BY seq LIMIT ?',
    'DELETE FROM tombstones WHERE queue = ? AND seq = ?',
    counts.completed - retention.completedMaxEntries,
    retention.completedTtlMs,
  );
  const failed = forget(
    'SELECT seq, id, failed_at FROM items WHERE queue = ? AND failed_at IS NOT NULL ORDER BY failed_at LIMIT ?',
    'DELETE FROM items WHERE queue = ? AND seq = ?',
    counts.failed - retention.failedMaxEntries,
    retention.failedTtlMs,
  );
  counts.completed -= completed;
  counts.failed -= failed;
  // Half a batch, because a few rows that settled late may sit among the oldest.
  return { completed, failed, more: Math.max(completed, failed) > BATCH / 2 };
}
