import { codeOf, HawserError, messageOf } from '../../core/errors.ts';
import type { Fault } from '../../core/reports.ts';

export const SQLITE_BUSY = 5;
export const SQLITE_FULL = 13;
const SQLITE_CANTOPEN = 14;
const SQLITE_IOERR_WRITE = 778;
const SQLITE_CORRUPT_VTAB = 267;
const UNWRITABLE_REMEDY =
  'Check that the folder exists, and that this user may write to it and to the file.';
const FOREIGN_REMEDY = 'Point the store at a new file; this one was left untouched.';

/** By SQLite's primary result code. */
const KNOWN: Record<number, [code: string, remedy: string]> = {
  [SQLITE_BUSY]: [
    'store_locked',
    'Another program holds a write lock on it. End that transaction.',
  ],
  8: ['store_unwritable', UNWRITABLE_REMEDY],
  10: ['store_io', 'Check the disk, its free space and any limit on file size.'],
  11: ['store_corrupt', 'Restore it from a backup.'],
  [SQLITE_FULL]: ['store_full', 'Free some disk space; work resumes by itself.'],
  [SQLITE_CANTOPEN]: ['store_unwritable', UNWRITABLE_REMEDY],
  26: ['store_foreign', FOREIGN_REMEDY],
};

/** Hawser also reads the files itself, and so may get one of these codes before SQLite does. */
const BAD_PATH = /^(ENOENT|ENOTDIR|ELOOP|ENAMETOOLONG|EACCES|EPERM|EROFS)$/;

/** Node 20's driver leaves the code out of an error that comes while a statement's rows are read. */
const BY_MESSAGE = new Map([
  ['database is locked', SQLITE_BUSY],
  ['attempt to write a readonly database', 8],
  ['disk I/O error', 10],
  ['database disk image is malformed', 11],
  ['database or disk is full', SQLITE_FULL],
]);

export function resultCode(error: unknown): number {
  return Number(Object(error).errcode ?? BY_MESSAGE.get(messageOf(error))) & 0xff;
}

/** A quota or a limit on file size shows as a failed write, and not as a full disk. */
export function isOutOfSpace(error: unknown): boolean {
  return resultCode(error) === SQLITE_FULL || Object(error).errcode === SQLITE_IOERR_WRITE;
}

/** Whether the file or its disk is at fault, and not the statement. A misused full-text index reads as corrupt. */
export function isStoreFailure(error: unknown): boolean {
  return resultCode(error) in KNOWN && Object(error).errcode !== SQLITE_CORRUPT_VTAB;
}

export function storeBusyError(path: string): HawserError {
  return new HawserError(
    'store_busy',
    `Another process is running on the store ${path}.`,
    'Stop that process, or give this one a store of its own.',
  );
}

export function storeLostError(problem: string): HawserError {
  return new HawserError(
    'store_lost',
    `${problem}, so nothing more is stored or acknowledged.`,
    'Stop this process, put the database back if it is gone or damaged, and start again.',
  );
}

export function foreignStoreError(path: string): HawserError {
  return new HawserError('store_foreign', `${path} is another program's database.`, FOREIGN_REMEDY);
}

/** Converts an error to plain data, since an error loses its code when it is sent from a worker. */
export function toStoreFault(path: string, error: unknown): Fault {
  if (error instanceof HawserError) return { code: error.code, message: error.message };
  const result = BAD_PATH.test(codeOf(error) ?? '') ? SQLITE_CANTOPEN : resultCode(error);
  const [code, remedy] = KNOWN[result] ?? ['store_failed', 'Nothing was changed.'];
  return { code, message: `The store ${path} cannot be used: ${messageOf(error)}. ${remedy}` };
}
