/** Where the rows of each PostgreSQL table are found in a SQLite store. */
import type { TimerKind } from '../../core/effects.ts';
import { unescapeText } from '../../core/json.ts';
import { fromLaneColumn, UNMARKED } from '../columns.ts';
import { keyOf, keyOfEscaped } from './keys.ts';
import { timerKey, withoutInfinity } from './wire.ts';

export interface Source {
  /** Its first column is the queue. */
  sql: string;
  /** Takes the other columns. Keys are computed here, since SQLite has no SHA-256. */
  convert: (...columns: never[]) => object;
}

const ITEM_DEFAULTS = {
  control: false,
  low: false,
  is_next: false,
  has_steps: false,
  has_files: false,
  crashes: 0,
  excused: 0,
  overtaken: 0,
  isolation_ms: 0,
  stalls: 0,
};

const HAS_STEPS = 'EXISTS (SELECT 1 FROM hawser_steps WHERE seq = i.seq)';

const HAS_FILES = 'EXISTS (SELECT 1 FROM hawser_file_uses WHERE seq = i.seq)';

function nameOf(lane: string): string | null {
  return fromLaneColumn(lane) === undefined ? null : lane;
}

const items: Source = {
  sql: `
    SELECT i.queue, i.id, i.lane, about, control, t.kind, t.name, i.payload, progress, json_object(
      'seq', i.seq, 'state', 'unfinished', 'low', low, 'is_next', coalesce(is_next, 0), 'has_steps', ${HAS_STEPS},
      'has_files', ${HAS_FILES}, 'received_at', received_at, 'queued_at', queued_at,
      'attempts', coalesce(attempts, 0), 'crashes', coalesce(crashes, 0), 'excused', coalesce(excused, 0),
      'overtaken', coalesce(overtaken, 0), 'isolation_ms', coalesce(isolation_ms, 0),
      'last_attempt_at', last_attempt_at, 'last_error', last_error, 'reason', reason, 'bytes', octet_length(i.payload))
    FROM hawser_items i LEFT JOIN hawser_heads USING (queue, seq) LEFT JOIN hawser_timers t ON t.row_seq = i.seq
    UNION ALL
    SELECT queue, id, lane, about, control, NULL, NULL, payload, progress, json_object(
      'seq', seq, 'state', 'failed', 'low', low, 'has_steps', ${HAS_STEPS},
      'has_files', ${HAS_FILES}, 'received_at', received_at, 'queued_at', received_at, 'attempts', attempts,
      'last_attempt_at', last_attempt_at, 'last_error', last_error, 'reason', reason,
      'settled_at', settled_at, 'bytes', octet_length(payload))
    FROM hawser_failures i
    UNION ALL
    SELECT queue, id, lane, NULL, 0, NULL, NULL, NULL, progress, json_object(
      'seq', seq, 'state', 'completed', 'received_at', received_at, 'queued_at', received_at,
      'attempts', attempts, 'reason', reason, 'settled_at', settled_at, 'bytes', 0)
    FROM hawser_tombstones`,
  convert: (
    id: string,
    lane: string,
    about: string | null,
    control: number,
    timerKind: TimerKind | null,
    timerName: string,
    payload: string | null,
    progress: string | null,
    rest: string,
  ) => ({
    ...ITEM_DEFAULTS,
    ...(JSON.parse(rest) as object),
    ...(control && { control, low: false, target: about === null ? null : keyOfEscaped(about) }),
    key: keyOfEscaped(id),
    id,
    lane: nameOf(lane),
    lane_key: keyOfEscaped(lane),
    about,
    timer: timerKind && timerKey(timerKind, unescapeText(timerName)),
    payload,
    progress,
  }),
};

/**
 * Only a waiting lane keeps its state, and the others become ready: the owner has stopped, a claim
 * detects a suspect anew, and a row that was in line joins again if it conflicts again.
 */
const lanes: Source = {
  sql: `
    SELECT queue, lane, id, control, state, due_at, since
    FROM (
      SELECT queue, lane, state, control, seq, id, due_at, since, row_number() OVER (
        PARTITION BY queue, lane ORDER BY coalesce(is_next, 0) DESC, coalesce(state, 'ready') = 'ready', seq) AS position
      FROM hawser_items LEFT JOIN hawser_heads USING (queue, seq))
    WHERE position = 1`,
  convert: (
    lane: string,
    id: string,
    control: number,
    state: string | null,
    dueAt: number,
    since: number | null,
  ) => ({
    ...(state === 'waiting'
      ? { state, due_at: withoutInfinity(dueAt), waiting_since: since }
      : { state: 'ready' }),
    key: keyOfEscaped(lane),
    control,
    head_key: keyOfEscaped(id),
    trial_rank: 0,
    low: false,
  }),
};

const timers: Source = {
  sql: `
    SELECT queue, lane, kind, name, id, tags, payload, due_at,
      json_object('seq', seq, 'has_fired', row_seq IS NOT NULL, 'rule', rule)
    FROM hawser_timers`,
  convert: (
    lane: string,
    kind: TimerKind,
    name: string,
    id: string,
    tags: string | null,
    payload: string,
    dueAt: number | null,
    rest: string,
  ) => ({
    ...(JSON.parse(rest) as object),
    lane_key: keyOfEscaped(lane),
    key: timerKey(kind, unescapeText(name)),
    lane: nameOf(lane),
    kind,
    name,
    item: keyOfEscaped(id),
    id,
    due_at: dueAt,
    tags: tags?.split(' ').filter(Boolean),
    payload,
  }),
};

export const SOURCES: Record<string, Source> = {
  items,
  lanes,
  timers,
  timer_counts: {
    sql: 'SELECT queue, lane, timers, questions FROM hawser_timer_counts',
    convert: (lane: string, count: number, questions: number) => ({
      key: keyOfEscaped(lane),
      lane: nameOf(lane),
      timers: count,
      questions,
    }),
  },
  lane_states: {
    sql: 'SELECT queue, lane, state FROM hawser_lane_states',
    convert(lane: string, state: string) {
      const key = keyOfEscaped(lane);
      return { key, state, lane: key === lane ? null : nameOf(lane) };
    },
  },
  steps: {
    sql: `
      SELECT queue, id, name, value FROM hawser_steps JOIN hawser_items USING (seq)
      UNION ALL SELECT queue, id, name, value FROM hawser_steps JOIN hawser_failures USING (seq)`,
    convert: (id: string, name: string, value: string) => ({
      item: keyOfEscaped(id),
      key: keyOfEscaped(name),
      value,
    }),
  },
  file_uses: {
    sql: `
      SELECT queue, r.id, group_concat(f.id) FROM hawser_file_uses JOIN hawser_files f USING (file)
      JOIN (SELECT seq, queue, id FROM hawser_items UNION ALL SELECT seq, queue, id FROM hawser_failures) r USING (seq)
      GROUP BY seq`,
    convert: (id: string, files: string) => ({ item: keyOfEscaped(id), files: files.split(',') }),
  },
  results: {
    sql: 'SELECT queue, id, lane, keep_until, value FROM hawser_results',
    convert: (id: string, lane: string, keepUntil: number, value: string) => ({
      item: keyOfEscaped(id),
      lane: lane.startsWith(UNMARKED)
        ? UNMARKED + keyOfEscaped(lane.slice(UNMARKED.length))
        : nameOf(lane),
      keep_until: withoutInfinity(keepUntil),
      value,
    }),
  },
  shared: {
    sql: 'SELECT NULL, key, version, value FROM hawser_shared',
    convert: (name: string, version: number, value: string) => ({
      key: keyOf(name),
      name,
      version,
      value,
    }),
  },
  cursors: {
    sql: 'SELECT queue, key, value FROM hawser_cursors',
    convert: (key: string, value: string) => ({ key: keyOfEscaped(key), value }),
  },
  clock_steps: {
    sql: 'SELECT queue, seq, ms, earliest, latest FROM hawser_clock_steps',
    convert: (seq: number, ms: number, earliest: number, latest: number) => ({
      seq,
      ms,
      earliest,
      latest,
    }),
  },
};
