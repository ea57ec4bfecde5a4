import { randomBytes } from 'node:crypto';
import type { Holder } from '../../core/store.ts';
import type { RequestOf, ResultOf, StoredAccount } from '../../core/store.ts';
import type { Answer, Call, Operation, QueueCall } from '../calls.ts';
import { append, resubmit } from './append.ts';
import { exchange, sweep } from './claim.ts';
import type { Database } from './database.ts';
import { toFailure } from './failure.ts';
import { count, cursor, find, laneState, list } from './inspect.ts';
import { forgetNotice, readNotice, writeNotice } from './notice.ts';
import { isCreated, isLocked, lockStore, openDatabase } from './open.ts';
import { prune } from './prune.ts';
import { createScopes, type Memory, type QueueScope, type Scopes } from './queue-scope.ts';
import { discard, withdraw } from './settle.ts';
import { accounts, lanes } from './survey.ts';

export type { Answer, Call, QueueCall };

export const IN_MEMORY = ':memory:';

const READS = { find, list, lanes, count, cursor, laneState };
const OPERATIONS: {
  [Name in Operation]: (scope: QueueScope, request: RequestOf<Name>) => ResultOf<Name>;
} = { ...READS, append, exchange, sweep, prune, resubmit, discard, withdraw };

/** The owner gives up on another program's write lock well before any acknowledgement is overdue. */
const OWNER_BUSY_TIMEOUT_MS = 500;

/** The synchronous heart of the store. It runs in a worker for a file, and in-thread for memory. */
export interface Engine {
  /** Commits all the writes in one transaction, then answers the reads. It never throws. */
  run(calls: readonly Call[]): Answer[];
  /** Whether another process has committed since the last time this was asked. */
  changedElsewhere(): boolean;
  /** Gives up ownership and closes the file. A database in memory keeps its rows. */
  close(): void;
}

export function createEngine(path: string): Engine {
  let db: Database | undefined;
  let lock: Database | undefined;
  let owner = '';
  let issued = 0;
  let memory: Memory = { lanes: new Map() };
  let dataVersion: number | undefined;

  function database(): Database {
    return (db ??= openDatabase(path));
  }

  function acquire(): void {
    if (owner !== '') return;
    database().exec(`PRAGMA busy_timeout = ${OWNER_BUSY_TIMEOUT_MS}`);
    if (path !== IN_MEMORY) lock = lockStore(path);
    owner = randomBytes(9).toString('base64url');
    memory.lanes.clear();
    forgetNotice(database());
  }

  function isThere(): boolean {
    return db !== undefined || (path !== IN_MEMORY && isCreated(path));
  }

  function holders(): Holder[] {
    if (!isThere()) return [];
    const running = owner !== '' || (path !== IN_MEMORY && isLocked(path));
    const notice = readNotice(database());
    return running || notice ? [{ running, notice }] : [];
  }

  function survey(): StoredAccount[] {
    return isThere() ? transact(false, (scopes) => accounts(database(), scopes)) : [];
  }

  function hasChanged(): boolean {
    const before = dataVersion;
    dataVersion = database().value<number>('PRAGMA data_version');
    return dataVersion !== before;
  }

  function transact<T>(writing: boolean, work: (scopes: Scopes) => T): T {
    const tokens = { owner, next: () => `${owner}.${++issued}` };
    const scopes = createScopes(database(), memory, tokens, writing);
    try {
      return database().transaction(writing ? 'IMMEDIATE' : 'DEFERRED', () => {
        if (owner === '' && hasChanged()) memory.lanes.clear();
        const result = work(scopes);
        scopes.save();
        return result;
      });
    } catch (error) {
      scopes.forget();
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

    answer(
      calls.filter(({ name }) => name === 'acquire' || name === 'exchange' || name === 'sweep'),
      acquire,
    );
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
        answer([call], () => writeNotice(database(), call.notice));
    }
    return calls.map((call) => answers.get(call) ?? { value: undefined });
  }

  return {
    run,
    changedElsewhere() {
      try {
        return lock !== undefined && hasChanged();
      } catch {
        // The next real call reports whatever is wrong with the file.
        return false;
      }
    },
    close() {
      if (path !== IN_MEMORY) {
        db?.close();
        lock?.close();
        db = lock = undefined;
      }
      owner = '';
      memory = { lanes: new Map() };
    },
  };
}
