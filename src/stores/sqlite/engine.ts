import { randomBytes } from 'node:crypto';
import type { Holder } from '../../core/store.ts';
import type { RequestOf, ResultOf } from '../../core/queue.ts';
import type { StoredAccount } from '../../core/store.ts';
import type { Answer, Call, Operation, QueueCall } from '../calls.ts';
import { append, resubmit } from './append.ts';
import { exchange, sweep } from './claim.ts';
import type { Database } from './database.ts';
import { toFailure } from './failure.ts';
import { count, cursor, find, laneState, list } from './inspect.ts';
import { forgetNotice, readNotice, writeNotice } from './notice.ts';
import { IN_MEMORY, openDatabase, schemaVersion } from './open.ts';
import { prune } from './prune.ts';
import { createScopes, type Memory, type QueueScope, type Scopes } from './queue-scope.ts';
import { discard, withdraw } from './settle.ts';
import { accounts, lanes } from './survey.ts';

export type { Answer, Call, QueueCall };

export { IN_MEMORY };

const READS = { find, list, lanes, count, cursor, laneState };
const OPERATIONS: {
  [Name in Operation]: (scope: QueueScope, request: RequestOf<Name>) => ResultOf<Name>;
} = { ...READS, append, exchange, sweep, prune, resubmit, discard, withdraw };

/** The owner gives up on another program's write lock well before any acknowledgement is overdue. */
const OWNER_BUSY_TIMEOUT_MS = 500;

/** Where an engine's database is kept: in a file, or in memory. */
export interface Storage {
  /** Opens it on first use. */
  database(): Database;
  /** Whether there is anything to look at. Asking creates nothing. */
  exists(): boolean;
  /** Throws unless this process has the owner's lock. */
  requireLock(): void;
  /** Whether any process has it. */
  isLocked(): boolean;
  /** Runs `work` in a write transaction, and may run it again after a rollback. */
  write<T>(work: () => T): T;
}

/** The synchronous heart of the store. */
export interface Engine {
  /** Commits all the writes in one transaction, then answers the reads. It never throws. */
  run(calls: readonly Call[]): Answer[];
  /** Whether another process has committed since the last time that the owner asked. */
  changedElsewhere(): boolean;
  /** Drops what it remembers of the rows, since another owner may have changed them. */
  forget(): void;
  /** Gives up ownership. The rows stay. */
  close(): void;
}

export function needsOwner({ name }: Call): boolean {
  return name === 'acquire' || name === 'exchange' || name === 'sweep';
}

function inMemory(): Storage {
  let db: Database | undefined;
  const database = (): Database => (db ??= openDatabase(IN_MEMORY));
  return {
    database,
    exists: () => db !== undefined,
    requireLock() {},
    isLocked: () => false,
    write: (work) => database().transaction('IMMEDIATE', work),
  };
}

export function createEngine(path: string, storage: Storage = inMemory()): Engine {
  const database = (): Database => storage.database();
  let owner = '';
  let issued = 0;
  let memory: Memory = { lanes: new Map() };
  let dataVersion: number | undefined;

  function forget(): void {
    memory = { lanes: new Map() };
  }

  function acquire(): void {
    if (owner !== '') return;
    storage.requireLock();
    database().exec(`PRAGMA busy_timeout = ${OWNER_BUSY_TIMEOUT_MS}`);
    // A newer Hawser may have migrated the store while this process waited for it.
    schemaVersion(database(), path);
    owner = randomBytes(9).toString('base64url');
    memory.lanes.clear();
    forgetNotice(database());
  }

  function holders(): Holder[] {
    if (!storage.exists()) return [];
    const running = owner !== '' || storage.isLocked();
    const notice = readNotice(database());
    return running || notice ? [{ running, notice }] : [];
  }

  function survey(): StoredAccount[] {
    return storage.exists() ? transact(false, (scopes) => accounts(database(), scopes)) : [];
  }

  function hasChanged(): boolean {
    const before = dataVersion;
    dataVersion = database().value<number>('PRAGMA data_version');
    return dataVersion !== before;
  }

  function transact<T>(writing: boolean, work: (scopes: Scopes) => T): T {
    const tokens = { owner, next: () => `${owner}.${++issued}` };
    let scopes: Scopes | undefined;

    function attempt(): T {
      scopes?.forget();
      scopes = createScopes(database(), memory, tokens, writing);
      if (owner === '' && hasChanged()) {
        schemaVersion(database(), path);
        memory.lanes.clear();
      }
      const result = work(scopes);
      scopes.save();
      return result;
    }

    try {
      return writing ? storage.write(attempt) : database().transaction('DEFERRED', attempt);
    } catch (error) {
      scopes?.forget();
      throw error;
    }
  }

  function perform(calls: QueueCall[], writing: boolean): unknown[] {
    return transact(writing, (scopes) =>
      calls.map(({ name, address, request }) =>
        OPERATIONS[name](scopes.of(address), request as never),
      ),
    );
  }

  function run(calls: readonly Call[]): Answer[] {
    const answers = new Map<Call, Answer>();

    function answer<C extends Call>(group: C[], work: (group: C[]) => unknown[] | void): void {
      if (group.length === 0) return;
      try {
        const values = work(group);
        if (values) group.forEach((call, index) => answers.set(call, { value: values[index] }));
      } catch (error) {
        const failure = toFailure(path, error);
        for (const call of group) answers.set(call, { failure });
      }
    }

    answer(calls.filter(needsOwner), acquire);
    const open = calls.filter((call): call is QueueCall => 'address' in call && !answers.has(call));
    answer(
      open.filter(({ name }) => !(name in READS)),
      (writes) => perform(writes, true),
    );
    answer(
      open.filter(({ name }) => name in READS),
      (reads) => perform(reads, false),
    );
    for (const call of calls) {
      if (call.name === 'accounts') answer([call], () => [survey()]);
      if (call.name === 'holders') answer([call], () => [holders()]);
      if (call.name === 'post' && owner !== '')
        answer([call], () => storage.write(() => writeNotice(database(), call.notice)));
    }
    return calls.map((call) => answers.get(call) ?? { value: undefined });
  }

  return {
    run,
    changedElsewhere() {
      try {
        return owner !== '' && hasChanged();
      } catch {
        // The next real call reports whatever is wrong with the file.
        return false;
      }
    },
    forget,
    close() {
      owner = '';
      forget();
    },
  };
}
