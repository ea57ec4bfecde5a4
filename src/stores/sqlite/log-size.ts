/** Keeps the write-ahead log from taking the room that the database needs. */
import { statfsSync } from 'node:fs';
import type { Database } from './database.ts';
import { isOutOfSpace } from './errors.ts';

const PAGE_BYTES = 4096;
/** A longer log means fewer checkpoints, and so fewer copies of the pages that every commit changes. */
const MAX_PAGES = 4000;
const MIN_PAGES = 16;
/** A checkpoint needs room for the log's pages a second time, and other programs need some too. */
const SHARE_OF_FREE_SPACE = 1 / 8;

/** Sets how long the log may grow between checkpoints, from the room that its disk has. */
export function limitLogSize(db: Database, path: string, logBytes: number): void {
  const { bavail, bsize } = statfsSync(path);
  const fitting = Math.floor(((bavail * bsize + logBytes) * SHARE_OF_FREE_SPACE) / PAGE_BYTES);
  const pages = Math.max(MIN_PAGES, Math.min(fitting, MAX_PAGES));
  db.exec(
    `PRAGMA wal_autocheckpoint = ${pages}; PRAGMA journal_size_limit = ${2 * pages * PAGE_BYTES}`,
  );
}

/** If a transaction finds no room, empties the log into the database and runs it once more. */
export function retryIfOutOfSpace<T>(db: Database, transaction: () => T): T {
  try {
    return transaction();
  } catch (error) {
    if (!isOutOfSpace(error)) throw error;
    db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    return transaction();
  }
}
