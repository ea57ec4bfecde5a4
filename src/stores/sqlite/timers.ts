/** Stored timers and their counts. None is kept in memory. `schedule.ts` sets and fires them. */
import type { StoredTimer, TimerKind } from '../../core/effects.ts';
import { escapeText, unescapeText } from '../../core/json.ts';
import { MAX_TIMERS_FOR_TAGS, type Claim, type TimerQuery } from '../../core/queue.ts';
import { fromColumn, toSqlLimit } from '../columns.ts';
import type { Value } from './database.ts';
import type { QueueScope } from './queue-scope.ts';

type TimerCounts = Pick<Claim, 'timers' | 'questions'>;

/** The name under which each kind is counted. */
export const COUNTED_AS = { timer: 'timers', question: 'questions' } as const;

const COUNT_IN_LANE = `
  INSERT INTO hawser_timer_counts VALUES (?1, ?2, ?3, ?4)
  ON CONFLICT DO UPDATE SET timers = timers + ?3, questions = questions + ?4
  RETURNING timers + questions`;

const SELECT_TIMERS = `
  SELECT lane, name, id, due_at, rule, seq, iif(?3, payload, NULL) FROM hawser_timers`;
const SOONEST = 'ORDER BY due_at NULLS LAST, seq LIMIT +?4';
const UNFIRED = `${SELECT_TIMERS} INDEXED BY hawser_timers_due
  WHERE queue = +?1 AND kind = +?2 AND row_seq IS NULL ${SOONEST}`;
const OF_LANE = `${SELECT_TIMERS} INDEXED BY hawser_timers_by_name
  WHERE queue = +?1 AND kind = +?2 AND lane = +?5`;
const ALL_OF_LANE = `${OF_LANE} ${SOONEST}`;
const NAMED = `${OF_LANE} AND name IN (SELECT value FROM json_each(?6)) ${SOONEST}`;
const NAMED_OR_TAGGED = `${OF_LANE}
  AND (name IN (SELECT value FROM json_each(?6)) OR instr(' ' || tags || ' ', ' ' || ?7 || ' ')) ${SOONEST}`;

const TAGS_OF_LANE = `
  SELECT group_concat(nullif(tags, ''), ' ') FROM hawser_timers INDEXED BY hawser_timers_by_name
  WHERE queue = +? AND kind = 'question' AND lane = +?`;

export function hasTimers({ counts }: QueueScope): boolean {
  return counts.timers + counts.questions > 0;
}

/** Leaves out a count of 0. */
export function timerCountsOf({ db, queue }: QueueScope, column: string): TimerCounts {
  const sql = 'SELECT timers, questions FROM hawser_timer_counts WHERE queue = ? AND lane = ?';
  const [timers, questions] = db.get<[number, number]>(sql, queue, column) ?? [0, 0];
  return { ...(timers > 0 && { timers }), ...(questions > 0 && { questions }) };
}

/** What a claim says of its lane's timers. */
export function timersOfLane(scope: QueueScope, column: string): TimerCounts & Pick<Claim, 'tags'> {
  const counts = timerCountsOf(scope, column);
  const { timers = 0, questions = 0 } = counts;
  if (questions === 0 || timers + questions > MAX_TIMERS_FOR_TAGS) return counts;
  const tags = scope.db.value<string | null>(TAGS_OF_LANE, scope.queue, column);
  return tags ? { ...counts, tags } : counts;
}

export function countTimer(scope: QueueScope, column: string, kind: TimerKind, by: 1 | -1): void {
  const { db, queue, counts } = scope;
  counts[COUNTED_AS[kind]] += by;
  const changes = kind === 'timer' ? [by, 0] : [0, by];
  if (db.value(COUNT_IN_LANE, queue, column, ...changes) === 0)
    db.run('DELETE FROM hawser_timer_counts WHERE queue = ? AND lane = ?', queue, column);
}

function deleteBy(scope: QueueScope, column: 'seq' | 'row_seq', value: number): void {
  const sql = `DELETE FROM hawser_timers WHERE ${column} = ? RETURNING lane, kind`;
  const deleted = scope.db.get<[string, TimerKind]>(sql, value);
  if (deleted) countTimer(scope, ...deleted, -1);
}

export function deleteTimer(scope: QueueScope, seq: number): void {
  deleteBy(scope, 'seq', seq);
}

/** Deletes the timer, if any, that fired as this item. A retried row has a new `seq`, and so has none. */
export function deleteFiredTimer(scope: QueueScope, itemSeq: number): void {
  if (hasTimers(scope)) deleteBy(scope, 'row_seq', itemSeq);
}

export function timers({ db, queue }: QueueScope, query: TimerQuery): StoredTimer[] {
  type Found = [string, string, string, number | null, string | null, number, string | null];
  const { kind, lane, names, tag, limit, withPayload } = query;

  function find(): Found[] {
    const values: Value[] = [queue, kind, withPayload ? 1 : 0, toSqlLimit(limit)];
    if (lane === undefined) return db.all(UNFIRED, ...values);
    values.push(escapeText(lane));
    if (!names && tag === undefined) return db.all(ALL_OF_LANE, ...values);
    values.push(JSON.stringify(names?.map(escapeText) ?? []));
    if (tag === undefined) return db.all(NAMED, ...values);
    // Tags are stored with spaces between them, so text with a space could match two.
    return db.all(NAMED_OR_TAGGED, ...values, /^[\w-]+$/.test(tag) ? tag : null);
  }

  return find().map(([column, name, id, dueAt, rule, order, payload]) => ({
    lane: unescapeText(column),
    kind,
    name: unescapeText(name),
    id: unescapeText(id),
    dueAt: dueAt ?? undefined,
    rule: fromColumn(rule),
    payload: payload ?? undefined,
    order,
  }));
}
