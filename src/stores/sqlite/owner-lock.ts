import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../../core/errors.ts';
import type { Database } from './database.ts';
import { storeBusyError, resultCode, SQLITE_BUSY } from './errors.ts';
import { RELOCK_MS, startLockProcess, type LockProcess } from './lock-process.ts';
import { lockStore } from './open.ts';
import { fileIdentity } from './paths.ts';

/** Makes this process the store's owner: the only one that may claim its rows. */
export interface OwnerLock {
  /** Rejects with the code `store_busy` while another process has it. */
  take(): Promise<void>;
  /** False once the lock file has been removed or replaced, or the lock process has been killed. */
  isHeld(): boolean;
  release(): Promise<void>;
}

/** `wasInUse` is whether the store had a log when this process opened it. */
export function createOwnerLock(
  path: string,
  wasInUse: boolean,
  warn: (text: string) => void,
): OwnerLock {
  const file = `${path}-lock`;
  let lockProcess: LockProcess | undefined;
  /** The locks that this process holds itself, if no lock process can be started. */
  let ownLocks: Database[] | undefined;
  let lockedIdentity: string | undefined;
  let mayHaveOwner = wasInUse;
  /** The lock file at the last attempt to take it. */
  let triedIdentity: string | undefined;

  function isFileLost(): boolean {
    const identity = fileIdentity(file);
    return identity === undefined || identity !== (triedIdentity ?? identity);
  }

  function lockInProcess(): string | undefined {
    const before = fileIdentity(file);
    (ownLocks ??= []).push(lockStore(path));
    return before ?? fileIdentity(file);
  }

  async function lock(): Promise<string | undefined> {
    if (ownLocks) return lockInProcess();
    try {
      if (!lockProcess?.isAlive) lockProcess = startLockProcess(path);
      return await lockProcess.lock();
    } catch (error) {
      if (resultCode(error) === SQLITE_BUSY) throw storeBusyError(path);
      if (lockProcess?.isAlive) throw error;
      lockProcess = undefined;
      warn(
        `The process that holds the locks of ${path} could not be started: ${messageOf(error)}. This process holds them itself, and loses them if it opens or copies the store's files.`,
      );
      return lockInProcess();
    }
  }

  return {
    async take() {
      // An owner whose lock file was removed or replaced is given time to lock the new one.
      if (lockedIdentity === undefined && mayHaveOwner && isFileLost())
        await setTimeout(4 * RELOCK_MS);
      mayHaveOwner = true;
      triedIdentity = fileIdentity(file);
      lockedIdentity = await lock();
    },
    isHeld: () =>
      lockedIdentity !== undefined &&
      lockProcess?.isAlive !== false &&
      fileIdentity(file) === lockedIdentity,
    async release() {
      await lockProcess?.end();
      ownLocks?.forEach((own) => own.close());
    },
  };
}
