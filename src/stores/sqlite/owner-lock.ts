import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../../core/errors.ts';
import type { Database } from './database.ts';
import { busyStore, resultCode, SQLITE_BUSY } from './failure.ts';
import { RELOCK_MS, startKeeper, type Keeper } from './keeper.ts';
import { lockStore } from './open.ts';
import { identify } from './paths.ts';

/** The right to claim from one store. */
export interface OwnerLock {
  /** Rejects with the code `store_busy` while another process has it. */
  take(): Promise<void>;
  /** False once the lock file has been removed or replaced, or the keeper has been killed. */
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
  let keeper: Keeper | undefined;
  /** Only where no keeper can run: the locks that this process holds itself. */
  let ownLocks: Database[] | undefined;
  let locked: string | undefined;
  let mayHaveOwner = wasInUse;

  function lockHere(): string | undefined {
    const before = identify(file);
    (ownLocks ??= []).push(lockStore(path));
    return before ?? identify(file);
  }

  async function lock(): Promise<string | undefined> {
    if (ownLocks) return lockHere();
    try {
      if (!keeper?.isAlive) keeper = startKeeper(path);
      return await keeper.lock();
    } catch (error) {
      if (resultCode(error) === SQLITE_BUSY) throw busyStore(path);
      if (keeper?.isAlive) throw error;
      keeper = undefined;
      warn(
        `The process that holds the locks of ${path} could not be started: ${messageOf(error)}. This process holds them itself, and loses them if it opens or copies the store's files.`,
      );
      return lockHere();
    }
  }

  return {
    async take() {
      // An owner whose lock file was removed is given time to lock a new one.
      if (locked === undefined && mayHaveOwner && !existsSync(file))
        await setTimeout(4 * RELOCK_MS);
      mayHaveOwner = true;
      locked = await lock();
    },
    isHeld: () => locked !== undefined && keeper?.isAlive !== false && identify(file) === locked,
    async release() {
      await keeper?.end();
      ownLocks?.forEach((own) => own.close());
    },
  };
}
