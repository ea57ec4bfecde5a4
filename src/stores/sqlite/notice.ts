/** What the store's owner says of itself, for operators. */
import type { Notice } from '../../core/store.ts';
import type { Database } from './database.ts';

export function writeNotice(db: Database, { host, pid, at, status }: Notice): void {
  db.run(
    `INSERT INTO notices VALUES (1, ?1, ?2, ?3, ?4)
     ON CONFLICT DO UPDATE SET host = ?1, pid = ?2, at = ?3, status = ?4`,
    host,
    pid,
    at,
    status,
  );
}

export function readNotice(db: Database): Notice | undefined {
  const found = db.get<[string, number, number, string]>(
    'SELECT host, pid, at, status FROM notices',
  );
  return found && { host: found[0], pid: found[1], at: found[2], status: found[3] };
}

/** A new owner must not pass for the last one. */
export function forgetNotice(db: Database): void {
  try {
    if (db.get('SELECT 1 FROM notices')) db.run('DELETE FROM notices');
  } catch {
    // A store that cannot be written can still be owned, and the old notice shows its age.
  }
}
