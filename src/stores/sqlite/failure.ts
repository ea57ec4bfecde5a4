import { HawserError, messageOf } from '../../core/errors.ts';
import type { Fault } from '../../core/reports.ts';

export const SQLITE_BUSY = 5;
const UNWRITABLE =
  'Check that the folder exists, and that this user may write to it and to the file.';
const FOREIGN = 'Point the store at a new file; this one was left untouched.';

/** By SQLite's primary result code. */
const KNOWN: Record<number, [code: string, remedy: string]> = {
  [SQLITE_BUSY]: [
    'store_locked',
    'Another program holds a write lock on it. End that transaction.',
  ],
  8: ['store_unwritable', UNWRITABLE],
  10: ['store_io', 'Check the disk, its free space and any limit on file size.'],
  11: ['store_corrupt', 'Restore it from a backup.'],
  13: ['store_full', 'Free some disk space; work resumes by itself.'],
  14: ['store_unwritable', UNWRITABLE],
  26: ['store_foreign', FOREIGN],
};

export function resultCode(error: unknown): number {
  return Number(Object(error).errcode) & 0xff;
}

export function foreignStore(path: string): HawserError {
  return new HawserError('store_foreign', `${path} is another program's database.`, FOREIGN);
}

/** As data, since errors lose their code on the way out of a worker. */
export function toFailure(path: string, error: unknown): Fault {
  if (error instanceof HawserError) return { code: error.code, message: error.message };
  const [code, remedy] = KNOWN[resultCode(error)] ?? ['store_failed', 'Nothing was changed.'];
  return { code, message: `The store ${path} cannot be used: ${messageOf(error)}. ${remedy}` };
}
