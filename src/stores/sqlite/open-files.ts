/**
 * SQLite goes on committing to a file that has been removed, replaced or cut short, and the next
 * start would not find those commits. This compares the files that it has open with those on disk.
 */
import { closeSync, openSync, readSync, rmSync, statSync, truncateSync } from 'node:fs';
import type { BigIntStats } from 'node:fs';
import type { Database } from './database.ts';
import { limitLogSize } from './log-size.ts';

export interface OpenFiles {
  /** Describes the first file that has been removed, replaced or truncated, if any has. */
  findDamage(): string | undefined;
  /** After damage, copies the log's commits into the database through the files that are still open. */
  salvage(isOwner: boolean): void;
  close(): void;
}

interface TrackedFile {
  readonly file: string;
  lastStats: BigIntStats;
  /** Below this size the file has lost data. Other programs may safely shrink it this far. */
  neededBytes(): number;
}

const LOG_HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;

function stat(file: string): BigIntStats | undefined {
  return statSync(file, { bigint: true, throwIfNoEntry: false });
}

function isSame({ lastStats }: TrackedFile, now: BigIntStats | undefined): boolean {
  return now?.ino === lastStats.ino && now.dev === lastStats.dev;
}

function describe({ file }: TrackedFile, damage: string): string {
  return `The store's file ${file} was ${damage} while it was in use`;
}

export function trackFiles(db: Database, path: string): OpenFiles {
  // This read also makes SQLite open the log and its index.
  const pageBytes = db.value<number>('SELECT page_size FROM pragma_page_size, hawser_store')!;

  function track(file: string, neededBytes: () => number): TrackedFile {
    return { file, lastStats: statSync(file, { bigint: true }), neededBytes };
  }

  /** Negative if SQLite could not say. */
  const logFrames = (): number => db.get<[number, number]>('PRAGMA wal_checkpoint(NOOP)')![1];
  const schemaVersion = (): number => db.value<number>('PRAGMA schema_version')!;
  const firstSchemaVersion = schemaVersion();

  const database = track(path, () => {
    const pages = db.value<number>('PRAGMA page_count')!;
    if (schemaVersion() === firstSchemaVersion) return pages * pageBytes;
    // A scrub changes that version and shrinks the file. Pages added since are only in the log.
    const frames = logFrames();
    return frames < 0 ? 0 : (pages - frames) * pageBytes;
  });
  const log = track(`${path}-wal`, () => {
    const frames = logFrames();
    return frames > 0 ? LOG_HEADER_BYTES + frames * (FRAME_HEADER_BYTES + pageBytes) : 0;
  });
  const index = track(`${path}-shm`, () => Infinity);
  // SQLite takes no lock on the log, so closing this descriptor drops none.
  const logDescriptor = openSync(log.file, 'r');
  const firstByte = Buffer.alloc(1);
  limitLogSize(db, path, Number(log.lastStats.size));

  function isTruncated(tracked: TrackedFile, { size }: BigIntStats): boolean {
    if (size >= tracked.lastStats.size) return false;
    // This avoids a query, which is not safe if the index has been emptied too.
    if (size === 0n && tracked === database) return true;
    const needed = tracked.neededBytes();
    if (size >= needed) return false;
    // Another process may have added to it meanwhile, or scrubbed it.
    return (stat(tracked.file)?.size ?? 0) < Math.min(needed, tracked.neededBytes());
  }

  /** A log that is emptied during a commit is as long as before, and begins with zeros. */
  function hasLostHeader(): boolean {
    // A power cut can leave such a log too, so only a header that was seen can be lost.
    const hadHeader = firstByte[0] !== 0;
    readSync(logDescriptor, firstByte, 0, 1, 0);
    return hadHeader && firstByte[0] === 0;
  }

  return {
    findDamage() {
      let isResized = false;
      for (const tracked of [database, index, log]) {
        const now = stat(tracked.file);
        if (!now) return describe(tracked, 'removed or renamed');
        if (!isSame(tracked, now)) return describe(tracked, 'replaced');
        if (isTruncated(tracked, now)) return describe(tracked, 'cut short');
        isResized ||= now.size !== tracked.lastStats.size;
        tracked.lastStats = now;
      }
      if (hasLostHeader()) return describe(log, 'cut short');
      if (isResized) limitLogSize(db, path, Number(log.lastStats.size));
      return undefined;
    },
    salvage(isOwner) {
      const indexNow = stat(index.file);
      // The index is mapped into memory, and a read past its end would kill the process.
      if (isSame(index, indexNow) && indexNow!.size < index.lastStats.size)
        truncateSync(index.file, Number(index.lastStats.size));
      const [, frames, copied] = db.get<number[]>('PRAGMA wal_checkpoint(FULL)')!;
      // An older copy of the log would be applied over the newer pages at the next start.
      const isLogStale = isSame(database, stat(path)) && !isSame(log, stat(log.file));
      if (isOwner && isLogStale && frames! >= 0 && copied === frames)
        rmSync(log.file, { force: true });
    },
    close: () => closeSync(logDescriptor),
  };
}
