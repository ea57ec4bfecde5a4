/** Keeps the write-ahead log from taking the room that the database needs. */
import { statfsSync } from 'node:fs';
import type { Database } from './database.ts';
import { isOutOfSpace } from './failure.ts';

const PAGE_BYTES = 4096;
/** Fewer checkpoints copy the pages that every commit changes fewer times. */
const MOST_PAGES = 4000;
const FEWEST_PAGES = 16;
/** A checkpoint needs room for the log's pages a second time, and other programs need some too. */
const SHARE_OF_FREE_SPACE = 1 / 8;

/** Sets how long the log may grow between checkpoints, from the room that its disk has. */
export function fitLog(db: Database, path: string, logBytes: number): void {
  const { bavail, bsize } = statfsSync(path);
  const fitting = Math.floor(((bavail * bsize + logBytes) * SHARE_OF_FREE_SPACE) / PAGE_BYTES);
  const pages = Math.max(FEWEST_PAGES, Math.min(fitting, MOST_PAGES));
  db.exec(
    `PRAGMA wal_autocheckpoint = ${pages}; PRAGMA journal_size_limit = ${2 * pages * PAGE_BYTES}`,
  );
}

/** If a transaction finds no room, empties the log into the database and runs it once more. */
export function makingRoom<T>(db: Database, transaction: () => T): T {
  try {
    return transaction();
  } catch (error) {
    if (!isOutOfSpace(error)) throw error;
    db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    return transaction();
  }
}
