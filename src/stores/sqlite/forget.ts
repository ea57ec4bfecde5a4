/** Erases a conversation, as `Erasure` describes. */
import type { Erasure } from '../../core/effects.ts';
import { escapeText, unescapeText } from '../../core/json.ts';
import type { RequestOf } from '../../core/queue.ts';
import { UNMARKED } from '../columns.ts';
import type { QueueScope } from './queue-scope.ts';
import type { RowLocation } from './reads.ts';
import { eraseRow } from './removal.ts';
import { deleteShared } from './shared.ts';
import { deleteTimer } from './timers.ts';

const ROW_TABLES = ['items', 'failures'] as const;

/** Narrows a `SELECT` to the lane `?2` and its threads. They are a range, since '0' follows '/'. */
function within(select: string, column = 'lane'): string {
  return `${select} AND ${column} = +?2
    UNION ALL ${select} AND ${column} >= ?2 || '/' AND ${column} < ?2 || '0'`;
}

const FAILURES = within('SELECT seq FROM hawser_failures WHERE queue = +?1');
const TIMERS = within(
  `SELECT seq FROM hawser_timers WHERE queue = +?1 AND kind IN ('timer', 'question')`,
);

function controlsIn(table: string): string {
  const select = `SELECT seq FROM hawser_${table} INDEXED BY hawser_${table}_controls`;
  return within(`${select} WHERE queue = +?1 AND control = 1`, 'about');
}

function deleteFrom(table: string): string {
  const select = `SELECT rowid FROM hawser_${table} WHERE queue = +?1`;
  return `DELETE FROM hawser_${table} WHERE rowid IN (${within(select)})`;
}

function erase(scope: QueueScope, table: RowLocation['table'], seqs: number[], now: number): void {
  for (const seq of seqs) eraseRow(scope, { table, seq }, now, 'discarded');
}

function eraseInbox(scope: QueueScope, column: string, now: number): void {
  const { db, queue } = scope;
  const lanes = scope.lanes().withThreads(column);
  const items = lanes.flatMap((lane) => lane.seqs());
  erase(scope, 'items', items, now);
  erase(scope, 'failures', db.values(FAILURES, queue, column), now);
  for (const table of ROW_TABLES)
    erase(scope, table, db.values(controlsIn(table), queue, column), now);
  for (const seq of db.values<number>(TIMERS, queue, column)) deleteTimer(scope, seq);
  for (const table of ['lane_states', 'results']) db.run(deleteFrom(table), queue, column);
}

function eraseOutbox(scope: QueueScope, erasure: Erasure, now: number): void {
  const { db, queue } = scope;
  const { includesUnmarked, keepPrefix } = erasure;
  const [column, destination] = [escapeText(erasure.lane), escapeText(erasure.destination)];

  function isErased(table: string, seq: number): boolean {
    const sql = `SELECT id, about FROM hawser_${table} WHERE seq = ?`;
    const [id, about] = db.get<[string, string | null]>(sql, seq)!;
    if (keepPrefix !== undefined && unescapeText(id).startsWith(keepPrefix)) return false;
    return about === null ? includesUnmarked : about === column || about.startsWith(`${column}/`);
  }

  const failed = 'SELECT seq FROM hawser_failures WHERE queue = +? AND lane = +?';
  const seqs = {
    items: scope.lanes().byColumn.get(destination)?.seqs() ?? [],
    failures: db.values<number>(failed, queue, destination),
  };
  for (const table of ROW_TABLES) {
    const erased = seqs[table].filter((seq) => isErased(table, seq));
    erase(scope, table, erased, now);
  }
  db.run(deleteFrom('results'), queue, column);
  if (includesUnmarked)
    db.run(
      'DELETE FROM hawser_results WHERE queue = +? AND lane = +?',
      queue,
      UNMARKED + destination,
    );
}

export function forget(scope: QueueScope, { now, erasure }: RequestOf<'forget'>): void {
  eraseInbox(scope, escapeText(erasure.lane), now);
  eraseOutbox(scope.sibling(), erasure, now);
  if (erasure.sharedPrefix) deleteShared(scope.db, erasure.sharedPrefix);
}
