/** Sets timers, and turns those that are due into rows. */
import type { TimerChange } from '../../core/effects.ts';
import { escapeText, unescapeText } from '../../core/json.ts';
import type { RequestOf } from '../../core/queue.ts';
import { fromLaneColumn, toColumn, toSqlLimit } from '../columns.ts';
import { insertIfNew } from './append.ts';
import type { QueueScope } from './queue-scope.ts';
import { eraseRow } from './removal.ts';
import { COUNTED_AS, countTimer, deleteTimer, hasTimers, timerCountsOf } from './timers.ts';

type Stored = [seq: number, rowSeq: number | null, dueAt: number | null, rule: string | null];

const FIND_TIMER = `
  SELECT seq, row_seq, due_at, rule FROM hawser_timers
  WHERE queue = +? AND kind = +? AND lane = +? AND name = +?`;

const INSERT_TIMER = 'INSERT INTO hawser_timers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)';

/** SQLite merges the two kinds as it reads their index, so this reads only what it returns. */
const DUE = `${Object.keys(COUNTED_AS)
  .map(
    (kind) => `
      SELECT due_at, seq FROM hawser_timers INDEXED BY hawser_timers_due
      WHERE queue = +?1 AND kind = '${kind}' AND row_seq IS NULL AND due_at <= +?2`,
  )
  .join(' UNION ALL ')} ORDER BY 1, 2 LIMIT +?3`;

function findTimer(
  { db, queue }: QueueScope,
  column: string,
  { kind, name }: TimerChange,
): Stored | undefined {
  return db.get<Stored>(FIND_TIMER, queue, kind, column, escapeText(name));
}

export function changeTimer(
  scope: QueueScope,
  column: string,
  change: TimerChange,
  now: number,
): void {
  const { kind, name, timer } = change;
  const [oldSeq, rowSeq, oldDueAt, oldRule] = findTimer(scope, column, change) ?? [];
  // A timer that has fired is deleted with its row.
  if (rowSeq) eraseRow(scope, { table: 'items', seq: rowSeq }, now);
  else if (oldSeq) deleteTimer(scope, oldSeq);
  if (!timer) return;

  const rule = toColumn(timer.rule);
  const dueAt = rule !== null && rule === oldRule ? oldDueAt : timer.dueAt;
  scope.db.run(
    INSERT_TIMER,
    scope.nextSeq(),
    scope.queue,
    kind,
    column,
    escapeText(name),
    escapeText(timer.id),
    dueAt ?? null,
    rule,
    timer.tags?.join(' ') ?? null,
    timer.payload,
  );
  countTimer(scope, column, kind, 1);
}

export function schedule(
  scope: QueueScope,
  { now, lane, change, max }: RequestOf<'schedule'>,
): boolean {
  const column = escapeText(lane);
  if (change.timer) {
    const stored = timerCountsOf(scope, column)[COUNTED_AS[change.kind]] ?? 0;
    if (stored + (findTimer(scope, column, change) ? 0 : 1) > max) return false;
  }
  changeTimer(scope, column, change, now);
  return true;
}

/** When the next timer is due, or `Infinity` if none ever is. */
export function nextTimerAt(scope: QueueScope): number {
  if (!hasTimers(scope)) return Infinity;
  return scope.db.value<number>(DUE, scope.queue, Number.MAX_VALUE, 1) ?? Infinity;
}

/** Fires the timers that are due, as far as the ready low lanes leave any of `room`. */
export function fireTimers(scope: QueueScope, now: number, room: number): void {
  const { db, queue } = scope;
  if (nextTimerAt(scope) > now) return;
  const limit = room - scope.lanes().low.ready.list(room).length;
  for (const [, seq] of db.all<[number, number]>(DUE, queue, now, toSqlLimit(limit))) {
    const sql = 'SELECT id, lane, payload FROM hawser_timers WHERE seq = ?';
    const [id, column, payload] = db.get<[string, string, string]>(sql, seq)!;
    const row = { id: unescapeText(id), lane: fromLaneColumn(column), payload, low: true };
    const rowSeq = insertIfNew(scope, row, now);
    if (rowSeq === undefined) deleteTimer(scope, seq);
    else db.run('UPDATE hawser_timers SET row_seq = ? WHERE seq = ?', rowSeq, seq);
  }
  // The caller is about to claim from the lanes, which must have the new items.
  scope.lanes();
}
