/**
 * The keeper cannot hold SQLite's write lock for the owner, so the application can still drop that
 * lock during a commit. Another process would then write over the commit. So the owner also counts
 * in a file: the count is odd while it uses the database, and others begin a write only while it is even.
 */
import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import { HawserError } from '../../core/errors.ts';
import type { Database } from './database.ts';
import { isLocked, WRITE_WAIT_MS } from './open.ts';

export interface BusyMark {
  during<T>(work: () => T): T;
  close(): void;
}

const PAUSE_MS = 1;

/** The owner's side. */
export function openBusyMark(path: string): BusyMark {
  const descriptor = openSync(`${path}-busy`, constants.O_WRONLY | constants.O_CREAT);
  const count = new Uint32Array(1);

  function advance(): void {
    count[0]! += 1;
    try {
      writeSync(descriptor, count, 0, count.byteLength, 0);
    } catch {
      // A store on a full disk can still be owned and read.
    }
  }

  return {
    during(work) {
      advance();
      try {
        return work();
      } finally {
        advance();
      }
    },
    close: () => closeSync(descriptor),
  };
}

function readCount(path: string): number {
  try {
    return new Uint32Array(Uint8Array.from(readFileSync(`${path}-busy`)).buffer)[0] ?? 0;
  } catch {
    // The store has had no owner that counts.
    return 0;
  }
}

/** Everyone else's side: runs `work` in a write transaction that overlaps none of the owner's. */
export function writeBesideOwner<T>(db: Database, path: string, work: () => T): T {
  const deadline = performance.now() + WRITE_WAIT_MS;
  do {
    const count = readCount(path);
    // An owner that was killed may have left it odd.
    if (count % 2 === 0 || !isLocked(path)) {
      // From here on, this process's own write lock keeps the owner out.
      const done = db.transaction(
        'IMMEDIATE',
        () => readCount(path) === count && { value: work() },
      );
      if (done) return done.value;
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
  } while (performance.now() < deadline);
  throw new HawserError(
    'store_locked',
    `The bot that runs on ${path} did not pause between its commits, so nothing was changed.`,
    'Try again, and check that the bot is not frozen.',
  );
}
