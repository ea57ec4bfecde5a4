/** The data that the whole store shares. */
import type { SharedChange, SharedEntry, SharedQuery } from '../../core/effects.ts';
import { toSqlLimit } from '../columns.ts';
import type { Database } from './database.ts';
import type { QueueScope } from './queue-scope.ts';
import { isReservedForAnother } from './reservations.ts';

type Entry = [key: string, value: string, version: number];

const SELECT_ENTRIES = 'SELECT key, value, version FROM hawser_shared';

/** Sorts after every key that begins with `?1`, since UTF-8 has no such byte. */
const PAST_PREFIX = `?1 || x'ff'`;

// Each end of the range is one expression, since an index is searched by only one.
const PAGE = `${SELECT_ENTRIES}
  WHERE key >= max(?1, coalesce(?2, '')) AND key IS NOT ?2 AND key < ${PAST_PREFIX}
  ORDER BY key LIMIT +?3`;
const REVERSE_PAGE = `${SELECT_ENTRIES}
  WHERE key >= +?1 AND key < min(${PAST_PREFIX}, coalesce(?2, ${PAST_PREFIX}))
  ORDER BY key DESC LIMIT +?3`;

const SAVE_ENTRY = `
  INSERT INTO hawser_shared VALUES (?, ?, ?)
  ON CONFLICT DO UPDATE SET version = excluded.version, value = excluded.value`;

export function readShared(db: Database, query: SharedQuery): SharedEntry[] {
  function find(): Entry[] {
    if ('key' in query) return db.all(`${SELECT_ENTRIES} WHERE key = ?`, query.key);
    const { prefix, after = null, limit, reverse } = query;
    return db.all(reverse ? REVERSE_PAGE : PAGE, prefix, after, toSqlLimit(limit));
  }
  return find().map(([key, value, version]) => ({ key, value, version }));
}

/** Whether the item `seq` may not make this change. */
export function hasConflict(scope: QueueScope, seq: number, change: SharedChange): boolean {
  const sql = 'SELECT version FROM hawser_shared WHERE key = ?';
  return (
    change.reads.some(({ key, version }) => (scope.db.value(sql, key) ?? 0) !== version) ||
    change.writes.some(({ key }) => isReservedForAnother(scope, seq, key))
  );
}

export function writeShared(scope: QueueScope, { writes }: SharedChange): void {
  for (const { key, value } of writes) {
    if (value === null) scope.db.run('DELETE FROM hawser_shared WHERE key = ?', key);
    else scope.db.run(SAVE_ENTRY, key, scope.nextSeq(), value);
  }
}

export function deleteShared(db: Database, prefix: string): void {
  db.run(`DELETE FROM hawser_shared WHERE key >= +?1 AND key < ${PAST_PREFIX}`, prefix);
}
