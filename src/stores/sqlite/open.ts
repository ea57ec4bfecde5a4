import { existsSync, realpathSync, statSync } from 'node:fs';
import { HawserError } from '../../core/errors.ts';
import { Database } from './database.ts';
import { foreignStore, resultCode, SQLITE_BUSY } from './failure.ts';
import { APPLICATION_ID, MIGRATIONS } from './schema.ts';

/** Reads only, so a file that is not ours, or is too new, stays exactly as it was. */
function schemaVersion(db: Database, path: string): number {
  const [applicationId, version, tables] = db.get<[number, number, number]>(
    `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
     FROM pragma_application_id, pragma_user_version`,
  )!;
  if (applicationId !== APPLICATION_ID && (applicationId !== 0 || version !== 0 || tables > 0)) {
    throw foreignStore(path);
  }
  if (version > MIGRATIONS.length) {
    throw new HawserError(
      'store_too_new',
      `${path} has store format ${version}, and this Hawser reads up to ${MIGRATIONS.length}.`,
      'Upgrade Hawser; the file was left untouched.',
    );
  }
  return version;
}

/** Opens or creates a store, and migrates it forward. */
export function openDatabase(path: string): Database {
  const db = new Database(path);
  try {
    db.exec('PRAGMA busy_timeout = 5000');
    const isCurrent = schemaVersion(db, path) === MIGRATIONS.length;
    db.exec(`
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = FULL;
      PRAGMA journal_size_limit = ${32 * 1024 * 1024};
      -- A larger cache costs more than it saves: SQLite walks all of it at most commits.
      PRAGMA cache_size = -16384;
      -- Fewer checkpoints copy the pages that every commit changes fewer times.
      PRAGMA wal_autocheckpoint = 4000;
      PRAGMA temp_store = MEMORY;`);
    if (isCurrent) return db;
    db.transaction('IMMEDIATE', () => {
      // Asked again under the write lock: another process may have migrated meanwhile.
      for (const migration of MIGRATIONS.slice(schemaVersion(db, path))) db.exec(migration);
      db.exec(
        `PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}`,
      );
    });
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** Whether there is anything at `path` to look at. */
export function isCreated(path: string): boolean {
  return Boolean(statSync(path, { throwIfNoEntry: false })?.size);
}

function lockPath(path: string): string {
  return `${realpathSync(path)}-lock`;
}

/** Long enough to outlast `isLocked`, so that an onlooker is never mistaken for an owner. */
const LOOK_MS = 100;

/**
 * Becomes the store's one owner, until the result is closed or the process dies. The lock is an open
 * transaction on an empty database beside the store, which leaves the store itself free for others.
 */
export function lockStore(path: string): Database {
  const lock = new Database(lockPath(path));
  try {
    lock.exec(`PRAGMA busy_timeout = ${LOOK_MS}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`);
    return lock;
  } catch (error) {
    lock.close();
    if (resultCode(error) !== SQLITE_BUSY) throw error;
    throw new HawserError(
      'store_busy',
      `Another process is running on the store ${path}.`,
      'Stop that process, or give this one a store of its own.',
    );
  }
}

/** Whether the store has an owner. It reads the lock's database, which only an owner can prevent. */
export function isLocked(path: string): boolean {
  if (!existsSync(lockPath(path))) return false;
  const lock = new Database(lockPath(path));
  try {
    lock.exec('PRAGMA schema_version');
    return false;
  } catch (error) {
    if (resultCode(error) !== SQLITE_BUSY) throw error;
    return true;
  } finally {
    lock.close();
  }
}
