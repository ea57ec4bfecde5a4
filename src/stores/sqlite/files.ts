/** The files of outbox rows. Each is stored once, and deleted with the last row that uses it. */
import type { StoredFile } from '../../core/new-row.ts';
import type { RequestOf } from '../../core/queue.ts';
import type { QueueScope } from './queue-scope.ts';

const FIND_FILE = 'SELECT file FROM hawser_files WHERE id = ?';

// A driver may bind an empty array as NULL.
const INSERT_FILE = `INSERT INTO hawser_files VALUES (NULL, ?, coalesce(?, x''))`;

const INSERT_USE = 'INSERT INTO hawser_file_uses VALUES (?, ?) ON CONFLICT DO NOTHING';

const DELETE_IF_UNUSED = `
  DELETE FROM hawser_files
  WHERE file = ?1 AND NOT EXISTS (SELECT 1 FROM hawser_file_uses WHERE file = ?1)`;

export function saveFiles({ db, counts }: QueueScope, seq: number, files: StoredFile[]): void {
  for (const { id, bytes } of files) {
    const number = db.value<number>(FIND_FILE, id) ?? db.insert(INSERT_FILE, id, bytes);
    counts.fileUses += db.change(INSERT_USE, seq, number);
  }
}

export function releaseFiles({ db, counts }: QueueScope, seq: number): void {
  if (counts.fileUses === 0) return;
  const used = db.values<number>('DELETE FROM hawser_file_uses WHERE seq = ? RETURNING file', seq);
  counts.fileUses -= used.length;
  for (const number of used) db.run(DELETE_IF_UNUSED, number);
}

/** A retried row has a new `seq`. */
export function moveFiles({ db, counts }: QueueScope, from: number, to: number): void {
  if (counts.fileUses > 0) db.run('UPDATE hawser_file_uses SET seq = ? WHERE seq = ?', to, from);
}

export function file({ db }: QueueScope, { id }: RequestOf<'file'>): Uint8Array | undefined {
  return db.value<Uint8Array>('SELECT bytes FROM hawser_files WHERE id = ?', id);
}
