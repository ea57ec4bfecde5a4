/** How rows enter a queue. */
import { escapeText } from '../../core/json.ts';
import type { BacklogLimits, Entry, EntryResult, NewRow, RequestOf } from '../../core/queue.ts';
import { toColumn, toLaneColumn } from '../columns.ts';
import { applyClockSteps } from './clock-steps.ts';
import { moveFiles, saveFiles } from './files.ts';
import type { QueueScope } from './queue-scope.ts';
import { locate, rowAt } from './reads.ts';

/** The caller must have checked that the id is not already stored. Returns the item's `seq`. */
export function insertRow(scope: QueueScope, row: NewRow, now: number): number {
  const { db, queue, counts } = scope;
  const id = escapeText(row.id);
  const seq = scope.nextSeq();
  db.run(
    'INSERT INTO hawser_items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, ?8, ?9)',
    seq,
    queue,
    id,
    toLaneColumn(row.control ? undefined : row.lane, id),
    row.control ? 1 : 0,
    now,
    row.payload,
    row.low && !row.control ? 1 : 0,
    toColumn(row.control ? row.lane : row.about),
  );
  if (row.files) saveFiles(scope, seq, row.files);
  scope.ids().add(queue, id, seq);
  counts.backlog += 1;
  counts.backlogBytes += Buffer.byteLength(row.payload);
  return seq;
}

/** Returns the item's `seq`, or nothing if the id is already stored. */
export function insertIfNew(scope: QueueScope, row: NewRow, now: number): number | undefined {
  return locate(scope, row.id) ? undefined : insertRow(scope, row, now);
}

function saveCursor({ db, queue }: QueueScope, key: string, value: string | null): void {
  if (value === null)
    db.run('DELETE FROM hawser_cursors WHERE queue = ? AND key = ?', queue, escapeText(key));
  else
    db.run(
      'REPLACE INTO hawser_cursors VALUES (?, ?, ?)',
      queue,
      escapeText(key),
      escapeText(value),
    );
}

export function append(
  scope: QueueScope,
  { now, steps, entries, limits }: RequestOf<'append'>,
): EntryResult[] {
  applyClockSteps(scope, steps);
  const own = scope.counts;
  const other = scope.sibling().counts;
  const cursors = new Map<string, string | null>();
  let isFull = false;

  function fits(row: NewRow, { maxEvents, maxBytes }: BacklogLimits): boolean {
    const bytes = own.backlogBytes + other.backlogBytes + Buffer.byteLength(row.payload);
    return own.backlog + other.backlog < maxEvents && bytes <= maxBytes;
  }

  function store(row: NewRow): EntryResult {
    const existing = locate(scope, row.id);
    if (existing) return rowAt(scope, existing);
    if (isFull || (limits && !fits(row, limits))) return 'full';
    insertRow(scope, row, now);
    return 'accepted';
  }

  const results = entries.map(({ row, cursor }: Entry): EntryResult => {
    if (isFull && cursor) return 'full';
    const result = row ? store(row) : 'accepted';
    if (result === 'full') isFull = true;
    else if (cursor) cursors.set(cursor.key, cursor.value);
    return result;
  });
  for (const [key, value] of cursors) saveCursor(scope, key, value);
  return results;
}

export function resubmit(scope: QueueScope, { now, id }: RequestOf<'resubmit'>): boolean {
  const { db, queue, counts } = scope;
  const failed = locate(scope, id);
  if (failed?.table !== 'failures') return false;

  const seq = scope.nextSeq();
  const bytes = db.value<number>(
    `INSERT INTO hawser_items SELECT ?, queue, id, lane, control, received_at, ?, payload, low, about
     FROM hawser_failures WHERE seq = ? RETURNING octet_length(payload)`,
    seq,
    now,
    failed.seq,
  )!;
  db.run(
    `INSERT INTO hawser_heads (queue, seq, state, due_at, progress)
     SELECT queue, ?, 'ready', 0, progress FROM hawser_failures WHERE seq = ? AND progress IS NOT NULL`,
    seq,
    failed.seq,
  );
  db.run('DELETE FROM hawser_failures WHERE seq = ?', failed.seq);
  db.run('UPDATE hawser_steps SET seq = ? WHERE seq = ?', seq, failed.seq);
  moveFiles(scope, failed.seq, seq);
  scope.ids().remove(queue, escapeText(id), failed.seq);
  scope.ids().add(queue, escapeText(id), seq);
  counts.failed -= 1;
  counts.backlog += 1;
  counts.backlogBytes += bytes;
  return true;
}
