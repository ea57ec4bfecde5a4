/**
 * Runs an engine on a file. The files and the owner's lock are checked before and after each batch,
 * so that no answer rests on a file that is lost or on a store that another process has taken.
 */
import { existsSync } from 'node:fs';
import { codeOf, type HawserError } from '../../core/errors.ts';
import type { Answer, Call, Host, HostListener } from '../calls.ts';
import { openBusyMark, writeBesideOwner, type BusyMark } from './busy-mark.ts';
import type { Database } from './database.ts';
import { driver, finishClosing } from './driver.ts';
import { createEngine, needsOwner } from './engine.ts';
import { lostStore, toFailure } from './failure.ts';
import { makingRoom } from './log-size.ts';
import { trackFiles, type OpenFiles } from './open-files.ts';
import { isCreated, isLocked, openDatabase } from './open.ts';
import { createOwnerLock, type OwnerLock } from './owner-lock.ts';
import { findLosses, followLinks, refuseSecondName } from './paths.ts';

/** How soon an idle store notices a lost file, or an operator's retry that another process made. */
const WATCH_INTERVAL_MS = 100;

/** Wraps every use of the driver. */
type Guard = <T>(work: () => T) => T;

interface Opened {
  /** The path, with its links followed. */
  file: string;
  db: Database;
  files: OpenFiles;
  lock: OwnerLock;
  /** Present once this process is the owner. */
  mark?: BusyMark;
}

/** The result serves one opening of the store, up to its `close`. */
export function createFileHost(path: string, listener: HostListener, guard: Guard): Host {
  const warnings = new Set<string>();
  let opened: Opened | undefined;
  /** Why the lock could not be taken for the batch in hand. */
  let refusal: unknown;
  let lost: HawserError | undefined;
  let needsCollection = false;
  let last = Promise.resolve();

  const engine = createEngine(path, {
    database: () => open().db,
    exists: () => opened !== undefined || isCreated(path),
    requireLock() {
      if (!opened?.mark) throw refusal;
    },
    isLocked: () => isLocked(path),
    write(work) {
      const { db, file, mark } = open();
      return makingRoom(db, () =>
        mark ? db.transaction('IMMEDIATE', work) : writeBesideOwner(db, file, work),
      );
    },
  });

  function warnOnce(text: string | undefined): void {
    if (text === undefined || warnings.has(text)) return;
    warnings.add(text);
    listener.warned(text);
  }

  function open(): Opened {
    if (opened) return opened;
    const file = followLinks(path);
    refuseSecondName(file);
    [driver().warning, ...findLosses(file)].forEach(warnOnce);
    const lock = createOwnerLock(file, existsSync(`${file}-wal`), warnOnce);
    let db: Database | undefined;
    try {
      db = openDatabase(file);
      return (opened = { file, db, files: trackFiles(db, file), lock });
    } catch (error) {
      db?.close();
      needsCollection = true;
      throw error;
    }
  }

  async function release(): Promise<void> {
    if (!opened) return;
    const { db, files, lock, mark } = opened;
    opened = undefined;
    engine.close();
    // The keeper goes first, since only the last connection to close folds the log into the database.
    await lock.release();
    mark?.close();
    files.close();
    guard(() => db.close());
  }

  /** Saves what can be saved and lets go of the files, which a later close could only harm. */
  async function abandon({ files, lock }: Opened, problem: string): Promise<never> {
    lost = lostStore(problem);
    try {
      guard(() => files.salvage(lock.isHeld()));
    } catch {
      // What was cut from a file cannot be saved, and the error names that file.
    }
    await release();
    await finishClosing();
    listener.changedElsewhere();
    throw lost;
  }

  async function verify(): Promise<void> {
    if (lost) throw lost;
    if (!opened) return;
    const { files, lock, mark } = opened;
    const damage = guard(() => files.findDamage());
    if (damage) return abandon(opened, damage);
    if (!mark || lock.isHeld()) return;
    try {
      await lock.take();
    } catch (error) {
      if (codeOf(error) !== 'store_busy') throw error;
      return abandon(opened, `The lock on ${path} was lost, and another process has taken it`);
    }
    engine.forget();
    listener.warned(`The lock on ${path} was lost, and has been taken again.`);
    return verify();
  }

  async function takeLock(): Promise<void> {
    try {
      const store = guard(open);
      await store.lock.take();
      store.mark = openBusyMark(store.file);
    } catch (error) {
      refusal = error;
    }
  }

  async function serve(calls: Call[]): Promise<Answer[]> {
    try {
      await verify();
      if (!opened?.mark && calls.some(needsOwner)) await takeLock().then(verify);
      const run = (): Answer[] => guard(() => engine.run(calls));
      const answers = opened?.mark ? opened.mark.during(run) : run();
      await verify();
      return answers;
    } catch (error) {
      const failure = toFailure(path, error);
      return calls.map(() => ({ failure }));
    } finally {
      if (needsCollection) await finishClosing();
      needsCollection = false;
    }
  }

  async function watch(): Promise<void> {
    try {
      await verify();
      if (guard(() => engine.changedElsewhere())) listener.changedElsewhere();
    } catch {
      // The next call reports it.
    }
    timer.refresh();
  }

  function inOrder(step: () => Promise<void>): Promise<void> {
    return (last = last.then(step));
  }

  const timer = setTimeout(() => void inOrder(watch), WATCH_INTERVAL_MS).unref();

  return {
    post: (calls) => void inOrder(async () => listener.answered(await serve(calls))),
    close: () =>
      inOrder(async () => {
        clearTimeout(timer);
        await release();
      }),
  };
}
