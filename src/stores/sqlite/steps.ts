/** What is kept beside a row: the results of its steps until it completes, and its own result afterwards. */
import type { Effects, KeptResult } from '../../core/effects.ts';
import { escapeText } from '../../core/json.ts';
import type { RequestOf } from '../../core/queue.ts';
import type { QueueScope } from './queue-scope.ts';
import { locate } from './reads.ts';

const DELETE_EXPIRED_RESULTS = `
  DELETE FROM hawser_results WHERE rowid IN (
    SELECT rowid FROM hawser_results WHERE queue = +? AND keep_until <= +? LIMIT +?)`;

/** A name that is already stored keeps its value, so a write may be repeated. */
export function saveSteps(
  scope: QueueScope,
  seq: number,
  steps: NonNullable<Effects['steps']>,
): void {
  const sql = 'INSERT INTO hawser_steps VALUES (?, ?, ?) ON CONFLICT DO NOTHING';
  for (const { name, value } of steps)
    scope.counts.steps += scope.db.change(sql, seq, escapeText(name), value);
}

export function deleteSteps({ db, counts }: QueueScope, seq: number): void {
  if (counts.steps > 0) counts.steps -= db.change('DELETE FROM hawser_steps WHERE seq = ?', seq);
}

export function step(scope: QueueScope, { id, name }: RequestOf<'step'>): string | undefined {
  const row = locate(scope, id);
  const sql = 'SELECT value FROM hawser_steps WHERE seq = ? AND name = ?';
  return row && scope.db.value<string>(sql, row.seq, escapeText(name));
}

export function saveResult(
  { db, queue }: QueueScope,
  idColumn: string,
  laneColumn: string,
  { keepUntil, value }: KeptResult,
): void {
  const sql = 'REPLACE INTO hawser_results VALUES (?, ?, ?, ?, ?)';
  db.run(sql, queue, idColumn, laneColumn, keepUntil, value);
}

/** Returns how many it deleted. */
export function deleteExpiredResults(scope: QueueScope, now: number, limit: number): number {
  return scope.db.change(DELETE_EXPIRED_RESULTS, scope.queue, now, limit);
}

export function result({ db, queue }: QueueScope, { id }: RequestOf<'result'>): string | undefined {
  const sql = 'SELECT value FROM hawser_results WHERE queue = ? AND id = ?';
  return db.value<string>(sql, queue, escapeText(id));
}
