/**
 * Runs an engine on a file. The files and the owner's lock are checked before and after each batch,
 * so that no call succeeds on a file that is lost or on a store that another process has taken.
 */
import { existsSync } from 'node:fs';
import { codeOf, type HawserError } from '../../core/errors.ts';
import type { Answer, Call, Runner, EngineListener } from '../calls.ts';
import { openBusyCounter, writeBesideOwner, type BusyCounter } from './busy-counter.ts';
import type { Database } from './database.ts';
import { driver, finishClosing } from './driver.ts';
import { createEngine, needsOwner } from './engine.ts';
import { storeLostError, toStoreFault } from './errors.ts';
import { retryIfOutOfSpace } from './log-size.ts';
import { isCreated, isLocked, openDatabase } from './open.ts';
import { trackFiles, type OpenFiles } from './open-files.ts';
import { createOwnerLock, type OwnerLock } from './owner-lock.ts';
import { checkForLostFiles, followLinks, refuseHardLink } from './paths.ts';
import { scrub } from './scrub.ts';

/** How soon an idle store notices a lost file, or an operator's retry that another process made. */
const WATCH_INTERVAL_MS = 100;

/** Wraps every use of the driver. */
type Guard = <T>(work: () => T) => T;

interface OpenStore {
  /** The path, with its links followed. */
  file: string;
  db: Database;
  files: OpenFiles;
  lock: OwnerLock;
  /** Present once this process is the owner. */
  busyCounter?: BusyCounter;
}

/** The runner serves one opening of the store, and cannot be used after its `close`. */
export function createFileRunner(path: string, listener: EngineListener, guard: Guard): Runner {
  const warnings = new Set<string>();
  let opened: OpenStore | undefined;
  /** Why the lock could not be taken for the current batch. */
  let lockError: unknown;
  let lostError: HawserError | undefined;
  let needsGc = false;
  let lastTask = Promise.resolve();

  const engine = createEngine(path, {
    database: () => open().db,
    exists: () => opened !== undefined || isCreated(path),
    requireLock() {
      if (!opened?.busyCounter) throw lockError;
    },
    isLocked: () => isLocked(path),
    write(work) {
      const { db, file, busyCounter } = open();
      return retryIfOutOfSpace(db, () =>
        busyCounter ? db.transaction('IMMEDIATE', work) : writeBesideOwner(db, file, work),
      );
    },
    scrub() {
      const { db, file, busyCounter } = open();
      // A rewrite cannot be part of a transaction, so it only follows one that found the owner idle.
      if (!busyCounter) writeBesideOwner(db, file, () => {});
      scrub(db, path);
    },
  });

  function warnOnce(text: string | undefined): void {
    if (text === undefined || warnings.has(text)) return;
    warnings.add(text);
    listener.warned(text);
  }

  function open(): OpenStore {
    if (opened) return opened;
    const file = followLinks(path);
    refuseHardLink(file);
    [driver().warning, ...checkForLostFiles(file)].forEach(warnOnce);
    const lock = createOwnerLock(file, existsSync(`${file}-wal`), warnOnce);
    let db: Database | undefined;
    try {
      db = openDatabase(file);
      return (opened = { file, db, files: trackFiles(db, file), lock });
    } catch (error) {
      db?.close();
      needsGc = true;
      throw error;
    }
  }

  async function release(): Promise<void> {
    if (!opened) return;
    const { db, files, lock, busyCounter } = opened;
    opened = undefined;
    engine.close();
    // The lock process ends first, since only the last connection to close checkpoints the log.
    await lock.release();
    busyCounter?.close();
    files.close();
    guard(() => db.close());
  }

  /** Salvages the commits that it can, and closes the files now, since a later close could damage them. */
  async function abandon({ files, lock }: OpenStore, problem: string): Promise<never> {
    lostError = storeLostError(problem);
    try {
      guard(() => files.salvage(lock.isHeld()));
    } catch {
      // What was truncated cannot be salvaged, and the `store_lost` error names that file.
    }
    await release();
    await finishClosing();
    listener.changedElsewhere();
    throw lostError;
  }

  async function verify(): Promise<void> {
    if (lostError) throw lostError;
    if (!opened) return;
    const { files, lock, busyCounter } = opened;
    const damage = guard(() => files.findDamage());
    if (damage) return abandon(opened, damage);
    if (!busyCounter || lock.isHeld()) return;
    try {
      await lock.take();
    } catch (error) {
      if (codeOf(error) !== 'store_busy') throw error;
      return abandon(opened, `The lock on ${path} was lost, and another process has taken it`);
    }
    engine.clearCache();
    listener.warned(`The lock on ${path} was lost, and has been taken again.`);
    return verify();
  }

  async function takeLock(): Promise<void> {
    try {
      const store = guard(open);
      await store.lock.take();
      store.busyCounter = openBusyCounter(store.file);
    } catch (error) {
      lockError = error;
    }
  }

  async function runBatch(calls: Call[]): Promise<Answer[]> {
    try {
      await verify();
      if (!opened?.busyCounter && calls.some(needsOwner)) await takeLock().then(verify);
      const run = (): Answer[] => guard(() => engine.run(calls));
      const answers = opened?.busyCounter ? opened.busyCounter.during(run) : run();
      await verify();
      return answers;
    } catch (error) {
      const failure = toStoreFault(path, error);
      return calls.map(() => ({ failure }));
    } finally {
      if (needsGc) await finishClosing();
      needsGc = false;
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

  function enqueue(task: () => Promise<void>): Promise<void> {
    return (lastTask = lastTask.then(task));
  }

  const timer = setTimeout(() => void enqueue(watch), WATCH_INTERVAL_MS).unref();

  return {
    post: (calls) => void enqueue(async () => listener.answered(await runBatch(calls))),
    close: () =>
      enqueue(async () => {
        clearTimeout(timer);
        await release();
      }),
  };
}
