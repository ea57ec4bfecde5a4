import { randomBytes } from 'node:crypto';
import type { SqlStatement } from '../../core/effects.ts';
import type { RequestOf, ResultOf, Write } from '../../core/queue.ts';
import type { Fault } from '../../core/reports.ts';
import type { StoreProcess, StatusPost, StoredAccount } from '../../core/store.ts';
import type { Answer, Call, Operation, QueueCall } from '../calls.ts';
import { append, resubmit } from './append.ts';
import { exchange } from './claim.ts';
import type { Database } from './database.ts';
import { toStoreFault } from './errors.ts';
import { file } from './files.ts';
import { forget } from './forget.ts';
import { IN_MEMORY, openDatabase, schemaVersion } from './open.ts';
import { prune } from './prune.ts';
import { createScopes, type Cache, type QueueScope, type Scopes } from './queue-scope.ts';
import { count, cursor, find, lanesWithState, laneState, list } from './reads.ts';
import { discard, withdraw } from './removal.ts';
import { schedule } from './schedule.ts';
import { readShared } from './shared.ts';
import { checkStatement } from './statement-check.ts';
import { queryRows, RolledBack, toSqlError, TurnStatements } from './statements.ts';
import { result, step } from './steps.ts';
import { accounts, lanes } from './summaries.ts';
import { sweep } from './sweep.ts';
import { timers } from './timers.ts';

export type { Answer, Call, QueueCall };
export { IN_MEMORY };

const READS = {
  find,
  list,
  lanes,
  count,
  cursor,
  laneState,
  lanesWithState,
  timers,
  step,
  result,
  file,
};
const OPERATIONS: {
  [Name in Operation]: (scope: QueueScope, request: RequestOf<Name>) => ResultOf<Name>;
} = { ...READS, append, exchange, sweep, prune, resubmit, discard, withdraw, schedule, forget };

/** The owner gives up on another program's write lock well before any acknowledgement is overdue. */
const OWNER_BUSY_TIMEOUT_MS = 500;

const READ_NOTICE = 'SELECT host, pid, at, status FROM hawser_notices';
const SAVE_NOTICE = `INSERT INTO hawser_notices VALUES (1, ?1, ?2, ?3, ?4)
     ON CONFLICT DO UPDATE SET host = ?1, pid = ?2, at = ?3, status = ?4`;

/** Where an engine's database is kept: in a file, or in memory. */
export interface Storage {
  /** Opens the database on first use. */
  database(): Database;
  /** Whether the database exists. This does not create it. */
  exists(): boolean;
  /** Throws unless this process has the owner's lock. */
  requireLock(): void;
  /** Whether any process has the owner's lock. */
  isLocked(): boolean;
  /** Runs `work` in a write transaction, and may run it again after a rollback. */
  write<T>(work: () => T): T;
  /** Removes what has been deleted from the database's files, if it has any. */
  scrub(): void;
}

/** Runs the store's calls synchronously, on one connection. */
export interface Engine {
  /** Commits all the writes in one transaction, then makes the other calls in order. It never throws. */
  run(calls: readonly Call[]): Answer[];
  /** Whether another process has committed since the last time that the owner asked. */
  changedElsewhere(): boolean;
  /** For use when another owner may have changed the rows. */
  clearCache(): void;
  /** Gives up ownership. The rows stay. */
  close(): void;
}

export function needsOwner({ name }: Call): boolean {
  return name === 'acquire' || name === 'exchange' || name === 'sweep';
}

function hasStatements({ name, request }: QueueCall): boolean {
  const writes = name === 'exchange' ? (request as RequestOf<'exchange'>).writes : [];
  return writes.some(({ settlement }) => settlement.effects?.sql?.length);
}

function memoryStorage(): Storage {
  let db: Database | undefined;
  const database = (): Database => (db ??= openDatabase(IN_MEMORY));
  return {
    database,
    exists: () => db !== undefined,
    requireLock() {},
    isLocked: () => false,
    write: (work) => database().transaction('IMMEDIATE', work),
    scrub() {},
  };
}

function readNotice(db: Database): StatusPost | undefined {
  const found = db.get<[string, number, number, string]>(READ_NOTICE);
  return found && { host: found[0], pid: found[1], at: found[2], status: found[3] };
}

/** Keeps the previous owner's status from being shown as the new owner's. */
function deleteNotice(db: Database): void {
  try {
    if (db.get('SELECT 1 FROM hawser_notices')) db.run('DELETE FROM hawser_notices');
  } catch {
    // A store that cannot be written can still be owned. The old notice's date shows its age.
  }
}

export function createEngine(path: string, storage: Storage = memoryStorage()): Engine {
  const database = (): Database => storage.database();
  let owner = '';
  let tokenCount = 0;
  let cache: Cache = { lanes: new Map() };
  let dataVersion: number | undefined;
  let statements: TurnStatements | undefined;

  function clearCache(): void {
    cache = { lanes: new Map() };
  }

  function acquire(): void {
    if (owner !== '') return;
    storage.requireLock();
    database().exec(`PRAGMA busy_timeout = ${OWNER_BUSY_TIMEOUT_MS}`);
    // A newer Hawser may have migrated the store while this process waited for it.
    schemaVersion(database(), path);
    owner = randomBytes(9).toString('base64url');
    cache.lanes.clear();
    deleteNotice(database());
  }

  function holders(): StoreProcess[] {
    if (!storage.exists()) return [];
    const running = owner !== '' || storage.isLocked();
    const notice = readNotice(database());
    return running || notice ? [{ running, notice }] : [];
  }

  function post({ host, pid, at, status }: StatusPost): void {
    if (owner !== '') storage.write(() => database().run(SAVE_NOTICE, host, pid, at, status));
  }

  function storedAccounts(): StoredAccount[] {
    return storage.exists() ? transact(false, (scopes) => accounts(database(), scopes)) : [];
  }

  function hasChanged(): boolean {
    const before = dataVersion;
    dataVersion = database().value<number>('PRAGMA data_version');
    return dataVersion !== before;
  }

  function transact<T>(writing: boolean, work: (scopes: Scopes) => T, mayRollBack = false): T {
    const tokens = { owner, next: () => `${owner}.${++tokenCount}` };
    /** The writes whose statements ended the transaction. It is run again without them. */
    const culprits = new Map<Write, Fault>();
    let scopes: Scopes | undefined;

    function runStatements(write: Write, sql: SqlStatement[]): Fault | undefined {
      try {
        return culprits.get(write) ?? (statements ??= new TurnStatements(database())).run(sql);
      } catch (error) {
        if (error instanceof RolledBack) culprits.set(write, error.fault);
        throw error;
      }
    }

    function attempt(): T {
      scopes?.invalidateCache();
      scopes = createScopes({ db: database(), cache, tokens, writing, mayRollBack, runStatements });
      if (owner === '' && hasChanged()) {
        schemaVersion(database(), path);
        cache.lanes.clear();
      }
      const value = work(scopes);
      scopes.save();
      return value;
    }

    try {
      for (;;) {
        try {
          return writing ? storage.write(attempt) : database().transaction('DEFERRED', attempt);
        } catch (error) {
          if (!(error instanceof RolledBack)) throw error;
          scopes!.repairCache();
          scopes = undefined;
        }
      }
    } catch (error) {
      scopes?.invalidateCache();
      throw error;
    }
  }

  function perform(calls: QueueCall[], writing: boolean): Answer[] {
    const work = (scopes: Scopes): Answer[] =>
      calls.map(({ name, address, request }) => {
        const value = OPERATIONS[name](scopes.of(address), request as never);
        const woken = scopes.takeWoken();
        return woken ? { value, woken } : { value };
      });
    return transact(writing, work, calls.some(hasStatements));
  }

  function query(statement: SqlStatement): object[] {
    const shape = checkStatement(statement.text);
    // Opened first, so that a file that cannot be opened is not blamed on the statement.
    const db = database();
    try {
      return transact(shape.mayWrite, () => queryRows(db, statement, shape));
    } catch (error) {
      throw toSqlError(db, error);
    }
  }

  function performAlone(call: Exclude<Call, QueueCall>): unknown {
    switch (call.name) {
      case 'acquire':
        return acquire();
      case 'accounts':
        return storedAccounts();
      case 'holders':
        return holders();
      case 'post':
        return post(call.notice);
      case 'readShared':
        return transact(false, () => readShared(database(), call.query));
      case 'query':
        return query(call.statement);
      case 'scrub':
        return storage.exists() ? storage.scrub() : undefined;
    }
  }

  function run(calls: readonly Call[]): Answer[] {
    const answers = new Map<Call, Answer>();

    /** If `work` returns nothing, its calls are still to be answered. */
    function answer(group: Call[], work: () => Answer[] | void): void {
      if (group.length === 0) return;
      try {
        const given = work();
        if (given) group.forEach((call, index) => answers.set(call, given[index]!));
      } catch (error) {
        const failure = toStoreFault(path, error);
        for (const call of group) answers.set(call, { failure });
      }
    }

    answer(calls.filter(needsOwner), acquire);
    const ready = calls.filter(
      (call): call is QueueCall => 'address' in call && !answers.has(call),
    );
    const writes = ready.filter(({ name }) => !(name in READS));
    const reads = ready.filter(({ name }) => name in READS);
    answer(writes, () => perform(writes, true));
    answer(reads, () => perform(reads, false));
    for (const call of calls) {
      if (!('address' in call) && !answers.has(call))
        answer([call], () => [{ value: performAlone(call) }]);
    }
    return calls.map((call) => answers.get(call)!);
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
    clearCache,
    close() {
      owner = '';
      statements = undefined;
      clearCache();
    },
  };
}
