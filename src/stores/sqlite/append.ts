/** How rows enter a queue. */
import { escapeText } from '../../core/json.ts';
import type { BacklogLimits, Entry, EntryResult, NewRow, RequestOf } from '../../core/store.ts';
import { find, seqOf } from './inspect.ts';
import { toLaneColumn, type QueueScope } from './queue-scope.ts';

function openLane({ db, queue }: QueueScope, lane: string, control: number, seq: number): void {
  db.run(
    `INSERT OR IGNORE INTO lanes (queue, lane, state, due_at, control, head) VALUES (?, ?, 'ready', 0, ?, ?)`,
    queue,
    lane,
    control,
    seq,
  );
}

/** False if the id is already on record. */
export function insertRow(scope: QueueScope, row: NewRow, now: number): boolean {
  const { db, queue, counts } = scope;
  const id = escapeText(row.id);
  const seq = scope.nextSeq();
  if (db.run('INSERT OR IGNORE INTO ids VALUES (?, ?, ?)', queue, id, seq) === 0) return false;

  const lane = toLaneColumn(row.control ? undefined : row.lane, id);
  const control = row.control ? 1 : 0;
  db.run(
    `INSERT INTO items (seq, queue, id, lane, control, received_at, queued_at, payload)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7)`,
    seq,
    queue,
    id,
    lane,
    control,
    now,
    row.payload,
  );
  openLane(scope, lane, control, seq);
  counts.backlog += 1;
  counts.backlogBytes += Buffer.byteLength(row.payload);
  return true;
}

function moveCursor({ db, queue }: QueueScope, key: string, value: string | null): void {
  if (value === null)
    db.run('DELETE FROM cursors WHERE queue = ? AND key = ?', queue, escapeText(key));
  else db.run('REPLACE INTO cursors VALUES (?, ?, ?)', queue, escapeText(key), escapeText(value));
}

export function append(
  scope: QueueScope,
  { now, entries, limits }: RequestOf<'append'>,
): EntryResult[] {
  const own = scope.counts;
  const other = scope.sibling().counts;
  const cursors = new Map<string, string | null>();
  let isFull = false;

  function fits(row: NewRow, { maxEvents, maxBytes }: BacklogLimits): boolean {
    const bytes = own.backlogBytes + other.backlogBytes + Buffer.byteLength(row.payload);
    return own.backlog + other.backlog < maxEvents && bytes <= maxBytes;
  }

  function store(row: NewRow): EntryResult {
    const hasRoom = !isFull && (!limits || fits(row, limits));
    if (hasRoom && insertRow(scope, row, now)) return 'accepted';
    return find(scope, row) ?? 'full';
  }

  const results = entries.map(({ row, cursor }: Entry): EntryResult => {
    if (isFull && cursor) return 'full';
    const result = row ? store(row) : 'accepted';
    if (result === 'full') isFull = true;
    else if (cursor) cursors.set(cursor.key, cursor.value);
    return result;
  });
  for (const [key, value] of cursors) moveCursor(scope, key, value);
  return results;
}

export function resubmit(scope: QueueScope, { now, id }: RequestOf<'resubmit'>): boolean {
  const { db, queue, counts } = scope;
  const seq = scope.nextSeq();
  const revived = db.get<[lane: string, control: number, bytes: number]>(
    `UPDATE items SET seq = ?, queued_at = ?, attempts = 0, crashes = 0,
       last_attempt_at = NULL, last_error = NULL, reason = NULL, failed_at = NULL
     WHERE seq = ? AND failed_at IS NOT NULL RETURNING lane, control, octet_length(payload)`,
    seq,
    now,
    seqOf(scope, id) ?? 0,
  );
  if (!revived) return false;

  const [lane, control, bytes] = revived;
  db.run('UPDATE ids SET seq = ? WHERE queue = ? AND id = ?', seq, queue, escapeText(id));
  openLane(scope, lane, control, seq);
  counts.failed -= 1;
  counts.backlog += 1;
  counts.backlogBytes += bytes;
  return true;
}
