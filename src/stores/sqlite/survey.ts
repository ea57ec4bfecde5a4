/** The reads that look over a whole queue. None costs more as the backlog grows. */
import { escapeText, unescapeText } from '../../core/json.ts';
import { MAX_LANE_DEPTH, type Lane, type QueueSummary } from '../../core/store.ts';
import type { RequestOf, StoredAccount } from '../../core/store.ts';
import type { Database } from './database.ts';
import { headAt } from './inspect.ts';
import type { QueueScope, Scopes } from './queue-scope.ts';

/** Waiting lanes may be any number, so they have an index in this order. The others are few. */
const HELD_LANES = `
  SELECT * FROM (
    SELECT lane, 'waiting', head FROM lanes INDEXED BY lanes_waiting
    WHERE state = 'waiting' AND queue = ?1 ORDER BY head LIMIT ?2)
  UNION ALL
  SELECT lane, state, head FROM lanes INDEXED BY lanes_by_turn
  WHERE state IN ('claimed', 'on trial', 'suspect') AND queue = ?1
  ORDER BY head LIMIT ?2`;

const OLDEST = `
  SELECT queued_at FROM items WHERE seq = (SELECT min(head) FROM (
    SELECT head FROM (${HELD_LANES})
    UNION ALL
    SELECT min(head) FROM lanes WHERE state = 'ready' AND queue = ?1 AND due_at = 0 AND control = 0
    UNION ALL
    SELECT min(head) FROM lanes WHERE state = 'ready' AND queue = ?1 AND due_at = 0 AND control = 1))`;

const DEPTH = `
  SELECT count(*) FROM (
    SELECT 1 FROM items WHERE queue = ? AND lane = ? AND failed_at IS NULL LIMIT ${MAX_LANE_DEPTH})`;

const REASONS = `
  SELECT reason, count(*) FROM items INDEXED BY items_by_reason
  WHERE queue = ? AND reason IS NOT NULL GROUP BY reason`;

type LaneTuple = [lane: string, state: Lane['state'] | 'on trial', head: number];

export function lanes(scope: QueueScope, { lane, limit }: RequestOf<'lanes'>): Lane[] {
  const { db, queue } = scope;
  const named = 'SELECT lane, state, head FROM lanes WHERE queue = ? AND lane = ?';
  const found =
    lane === undefined
      ? db.all<LaneTuple>(HELD_LANES, queue, Math.min(limit, Number.MAX_SAFE_INTEGER))
      : db.all<LaneTuple>(named, queue, escapeText(lane));
  return found.map(([column, state, head]) => ({
    state: state === 'on trial' ? 'claimed' : state,
    head: headAt(scope, head),
    depth: db.value<number>(DEPTH, queue, column)!,
  }));
}

function summarise({ db, queue, counts }: QueueScope): QueueSummary {
  const reasons = counts.failed > 0 ? db.all<[string, number]>(REASONS, queue) : [];
  return {
    ...counts,
    oldestAt: counts.backlog > 0 ? db.value<number>(OLDEST, queue, 1) : undefined,
    reasons: reasons.map(([reason, count]) => [unescapeText(reason), count]),
  };
}

export function accounts(db: Database, scopes: Scopes): StoredAccount[] {
  return db
    .all<[string, string]>('SELECT DISTINCT channel, account FROM queues ORDER BY 1, 2')
    .map(([channel, account]) => {
      const address = { channel: unescapeText(channel), accountId: unescapeText(account) };
      return {
        ...address,
        inbox: summarise(scopes.of({ ...address, direction: 'in' })),
        outbox: summarise(scopes.of({ ...address, direction: 'out' })),
      };
    });
}
