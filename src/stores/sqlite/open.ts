import { existsSync, realpathSync, statSync } from 'node:fs';
import { codeOf, HawserError } from '../../core/errors.ts';
import { Database } from './database.ts';
import { storeBusyError, foreignStoreError, resultCode, SQLITE_BUSY } from './errors.ts';
import { APPLICATION_ID, MIGRATIONS } from './schema.ts';

export const IN_MEMORY = ':memory:';

/** How long a process other than the owner waits to write. */
export const WRITE_WAIT_MS = 5000;

/** Outlasts the moment for which `isLocked` holds the lock, so that it is not taken for an owner. */
const LOCK_WAIT_MS = 100;

/** Reads only, so a file that is not ours, or is too new, stays exactly as it was. */
export function schemaVersion(db: Database, path: string): number {
  const [applicationId, version, tables] = db.get<[number, number, number]>(
    `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
     FROM pragma_application_id, pragma_user_version`,
  )!;
  if (applicationId !== APPLICATION_ID && (applicationId !== 0 || version !== 0 || tables > 0)) {
    throw foreignStoreError(path);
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

/** An owner reads the format only when it takes the store, so the format must not change under one. */
function lockForMigration(path: string, version: number): Database {
  try {
    // The wait is short, because the owner cannot commit meanwhile.
    return lockStore(path, LOCK_WAIT_MS / 10);
  } catch (error) {
    if (version === 0 || codeOf(error) !== 'store_busy') throw error;
    throw new HawserError(
      'store_busy',
      `${path} has store format ${version}, and an older Hawser is running on it.`,
      'Stop that process so that the store can be migrated, or use its version of Hawser.',
    );
  }
}

function migrate(db: Database, path: string): void {
  let lock: Database | undefined;
  try {
    db.transaction('IMMEDIATE', () => {
      // Read again under the write lock: another process may have migrated meanwhile.
      const version = schemaVersion(db, path);
      if (version === MIGRATIONS.length) return;
      if (path !== IN_MEMORY) lock = lockForMigration(path, version);
      for (const migration of MIGRATIONS.slice(version)) db.exec(migration);
      db.exec(
        `PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}`,
      );
    });
  } finally {
    lock?.close();
  }
}

/** Opens or creates a store, and migrates it forward. */
export function openDatabase(path: string): Database {
  const db = new Database(path);
  try {
    db.exec(`PRAGMA busy_timeout = ${WRITE_WAIT_MS}`);
    const isCurrent = schemaVersion(db, path) === MIGRATIONS.length;
    db.exec(`
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = FULL;
      PRAGMA foreign_keys = ON;
      -- On macOS, a plain sync leaves the data in the drive's cache. Elsewhere this has no effect.
      PRAGMA fullfsync = ON;
      -- A larger cache costs more than it saves: SQLite walks all of it at most commits.
      PRAGMA cache_size = -16384;
      PRAGMA temp_store = MEMORY;`);
    if (!isCurrent) migrate(db, path);
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** Whether `path` exists and is not empty. */
export function isCreated(path: string): boolean {
  return Boolean(statSync(path, { throwIfNoEntry: false })?.size);
}

export function lockPath(path: string): string {
  return `${realpathSync(path)}-lock`;
}

/** The lock is an open transaction on an empty database beside the store, which leaves the store free for others. */
export function lockStatements(waitMs = LOCK_WAIT_MS): string {
  return `PRAGMA busy_timeout = ${waitMs}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`;
}

/** Becomes the store's one owner, until the result is closed or the process dies. */
export function lockStore(path: string, waitMs?: number): Database {
  const lock = new Database(lockPath(path));
  try {
    lock.exec(lockStatements(waitMs));
    return lock;
  } catch (error) {
    lock.close();
    throw resultCode(error) === SQLITE_BUSY ? storeBusyError(path) : error;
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
