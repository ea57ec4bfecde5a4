/**
 * Keeps other processes from writing during the owner's commits, even if SQLite's write lock is
 * lost.
 *
 * The application drops that lock if it closes any descriptor of the file, and the lock process
 * cannot hold it on the owner's behalf. Another process could then write over a commit in progress.
 * So the owner also keeps a counter in the `-busy` file: it is odd while the owner uses the
 * database, and other processes begin a write only while it is even.
 */
import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import { HawserError } from '../../core/errors.ts';
import type { Database } from './database.ts';
import { isLocked, WRITE_WAIT_MS } from './open.ts';

export interface BusyCounter {
  during<T>(work: () => T): T;
  close(): void;
}

const PAUSE_MS = 1;

/** Used by the owner. */
export function openBusyCounter(path: string): BusyCounter {
  const descriptor = openSync(`${path}-busy`, constants.O_WRONLY | constants.O_CREAT);
  const count = new Uint32Array(1);

  function increment(): void {
    count[0]! += 1;
    try {
      writeSync(descriptor, count, 0, count.byteLength, 0);
    } catch {
      // A store on a full disk can still be owned and read.
    }
  }

  return {
    during(work) {
      increment();
      try {
        return work();
      } finally {
        increment();
      }
    },
    close: () => closeSync(descriptor),
  };
}

function readCount(path: string): number {
  try {
    return new Uint32Array(Uint8Array.from(readFileSync(`${path}-busy`)).buffer)[0] ?? 0;
  } catch {
    // The file is missing, so no owner has written a counter yet.
    return 0;
  }
}

/** Blocks this thread for a moment. */
export function pause(): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
}

/** Used by other processes: runs `work` in a write transaction that overlaps none of the owner's. */
export function writeBesideOwner<T>(db: Database, path: string, work: () => T): T {
  const deadline = performance.now() + WRITE_WAIT_MS;
  do {
    const count = readCount(path);
    // An owner that was killed may have left the counter odd.
    if (count % 2 === 0 || !isLocked(path)) {
      // From here on, this process's own write lock keeps the owner out.
      const done = db.transaction(
        'IMMEDIATE',
        () => readCount(path) === count && { value: work() },
      );
      if (done) return done.value;
    }
    pause();
  } while (performance.now() < deadline);
  throw new HawserError(
    'store_locked',
    `The bot that runs on ${path} did not pause between its commits, so nothing was changed.`,
    'Try again, and check that the bot is not frozen.',
  );
}
