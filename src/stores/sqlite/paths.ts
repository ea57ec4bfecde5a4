/** Checks on a store's paths, made before it is opened. */
import { existsSync, lstatSync, readlinkSync, realpathSync, renameSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { codeOf, HawserError } from '../../core/errors.ts';
import { isCreated } from './open.ts';

/** The real path, even of a missing file. SQLite keeps its other files there, not beside a link. */
export function followLinks(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
    if (codeOf(error) !== 'ENOENT') throw error;
    return followLinks(resolve(realpathSync(dirname(path)), readlinkSync(path)));
  }
}

/** Device and inode. While the file is held open, no file that replaces it can have the same. */
export function fileIdentity(file: string): string | undefined {
  const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

/** Each hard link would get a log and a lock of its own. The name in use is the one with a lock file. */
export function refuseHardLink(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.nlink === 1 || existsSync(`${path}-lock`)) return;
  throw new HawserError(
    'store_linked',
    `${path} is a hard link, and a store that is opened under two names is corrupted.`,
    'Use its first name, a symbolic link or a copy.',
  );
}

/** Returns a warning for each sign that a file has been lost, and sets an orphaned log aside. */
export function checkForLostFiles(path: string): string[] {
  const warnings: string[] = [];
  const [log, index, orphan] = [`${path}-wal`, `${path}-shm`, `${path}-wal.orphaned`];
  // SQLite would delete this log, which may be all that is left of the store.
  if (isCreated(log) && !isCreated(path)) renameSync(log, orphan);
  // The index is looked for twice, since another process may be closing the store.
  else if (existsSync(index) && !existsSync(log) && existsSync(index)) {
    warnings.push(
      `The log ${log} is missing, although the store was not closed. Its latest commits may be lost.`,
    );
  }
  if (existsSync(orphan)) {
    warnings.push(
      `The database ${path} was found empty or missing beside its log, so a new store was started. Restore a backup if that was not meant, and delete the old log, ${orphan}, to end this warning.`,
    );
  }
  return warnings;
}
