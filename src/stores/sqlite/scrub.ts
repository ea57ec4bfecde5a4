/** Rids the store's files of whatever has been deleted. */
import { HawserError } from '../../core/errors.ts';
import { pause } from './busy-counter.ts';
import type { Database } from './database.ts';
import { WRITE_WAIT_MS } from './open.ts';

/** `VACUUM` builds a copy of the database. One that is larger than this is built in a temporary file. */
const MAX_COPY_IN_MEMORY_BYTES = 64 * 1024 * 1024;

const LIVE_BYTES = `
  SELECT (page_count - freelist_count) * page_size
  FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;

function rewrite(db: Database): void {
  if (db.value<number>(LIVE_BYTES)! <= MAX_COPY_IN_MEMORY_BYTES) return db.exec('VACUUM');
  try {
    db.exec('PRAGMA temp_store = FILE; VACUUM');
  } finally {
    db.exec('PRAGMA temp_store = MEMORY');
  }
}

/** Until the log is emptied, both it and the database still hold the old pages. */
function emptyLog(db: Database, path: string): void {
  const deadline = performance.now() + WRITE_WAIT_MS;
  // SQLite does not wait for another process's checkpoint.
  while (db.value('PRAGMA wal_checkpoint(TRUNCATE)') !== 0) {
    if (performance.now() < deadline) pause();
    else {
      throw new HawserError(
        'store_locked',
        `Another program is in a transaction on ${path}, so deleted content is still in its files.`,
        'End that transaction, and scrub again.',
      );
    }
  }
}

export function scrub(db: Database, path: string): void {
  rewrite(db);
  emptyLog(db, path);
}
