import { onNextLoopIteration } from '../../core/event-loop.ts';
import { HawserError } from '../../core/errors.ts';
import { createFileBudget } from '../../core/new-row.ts';
import type { AccountAddress, QueueAddress } from '../../core/queue.ts';
import type { Answer, Call, Runner, EngineListener } from '../calls.ts';
import type { Database } from './database.ts';
import { encode, type AnyCall, type Encoded, type SharingCall } from './encode.ts';
import { accountKey } from './keys.ts';
import { createLimiter } from './limiter.ts';
import { listenForChanges, type Topic } from './listen.ts';
import type { PostgresSettings } from './options.ts';
import { isRead, read } from './reads.ts';
import { migrate, MIGRATIONS, schemaVersion } from './schema.ts';
import { createSession, type Session } from './session.ts';
import { createSingly } from './singly.ts';
import { runQuery, StatementError, statementLimitMs } from './user-sql.ts';
import { createVacuum } from './vacuum.ts';

const ACQUIRING_CALLS = new Set<AnyCall['name']>(['acquire', 'exchange', 'sweep', 'bid']);

/** Above this size an extra commit costs little, so half of what is waiting is left for the next batch. */
const SPLIT_CHARS = 256 * 1024;
/** Only a batch of a single item can be larger. PostgreSQL's limit is 256 MiB. */
const MAX_CHARS = 16 * 1024 * 1024;

/** A write, already encoded, or a read. */
type BatchItem = Encoded | Call;

function isWrite(item: BatchItem): item is Encoded {
  return 'json' in item;
}

function isQuery(item: BatchItem | AnyCall): item is Call & { name: 'query' } {
  return 'statement' in item;
}

function charsOf(item: BatchItem): number {
  if (!isWrite(item)) return 0;
  return item.statements.reduce((chars, { json }) => chars + json.length, item.json.length);
}

/**
 * Runs calls in order, one batch at a time, so batches grow with the load. A batch's writes run in
 * one transaction, and then its reads. The application's SQL may be slow, so a call that has to wait
 * for it is answered with a promise, and later calls pass it.
 */
export function createEngine(
  db: Database,
  settings: PostgresSettings,
  listener: EngineListener,
  onLeaseFreed: (account: string) => void,
): Runner<SharingCall> {
  const addresses = new Map<string, AccountAddress>();
  const vacuumAfter = createVacuum(db);
  const waiting: BatchItem[] = [];
  const inTurn = createLimiter(1);
  const singly = createSingly(
    { commit, unreported: () => session!.settledUnreported },
    statementLimitMs(settings),
  );
  /** The promises that calls have been answered with, until they settle. */
  const promised = new Set<Promise<unknown>>();
  /** Queues in which a commit has let a row go that was in line, until an answer carries them. */
  const woken: QueueAddress[] = [];
  let waitingChars = 0;
  let draining: Promise<void> | undefined;
  let isMigrated = false;
  let session: Session | undefined;
  /** Set while the store is acquired. */
  let stopListening: (() => void) | undefined;

  function onChange(account: string, topic: Topic): void {
    const address = addresses.get(account);
    if (topic === 'lease') onLeaseFreed(account);
    else if (address) listener.changedElsewhere({ ...address, direction: topic });
  }

  /** False if there is no store, and none is to be created. */
  async function open(mayCreate: boolean): Promise<boolean> {
    if (isMigrated) return true;
    const version = await schemaVersion(db);
    if (version === 0 && !mayCreate) return false;
    if (version < MIGRATIONS.length) await migrate(db);
    return (isMigrated = true);
  }

  async function commit(writes: Encoded[], isRetry = false): Promise<unknown[]> {
    if (writes.length === 0) return [];
    return inTurn(async () => {
      const current = (session ??= createSession(db, settings, (address) => woken.push(address)));
      const acquires = !stopListening && writes.some(({ call }) => ACQUIRING_CALLS.has(call.name));
      const batch = acquires ? [encode({ name: 'acquire' }), ...writes] : writes;
      const values = await current.commit(batch, { isAcquired: Boolean(stopListening), isRetry });
      if (acquires) stopListening = listenForChanges(db, current.id, settings.pollMs, onChange);
      for (const { call } of writes) vacuumAfter(call);
      return values.slice(-writes.length);
    });
  }

  function promise(result: Promise<unknown>): Promise<unknown> {
    const answer = result.catch((error: unknown) => {
      throw HawserError.from(db.toStoreFault(error));
    });
    const forget = (): boolean => promised.delete(answer);
    promised.add(answer);
    answer.then(forget, forget);
    return answer;
  }

  /** Each write's result, or a promise of it. */
  async function commitOrRetry(writes: Encoded[]): Promise<unknown[]> {
    const startedAt = performance.now();
    try {
      return await commit(writes);
    } catch (error) {
      if (!(error instanceof StatementError)) throw error;
    }
    const results = await singly.retry(writes, startedAt);
    // Watchers were woken when the calls were made, and their claims may have come first.
    return results.map((result, index) =>
      promise(
        writes[index]!.statements.length === 0
          ? result
          : result.finally(() => listener.changedElsewhere()),
      ),
    );
  }

  /** Never rejects. */
  function run(batch: BatchItem[]): Promise<Answer[]> {
    const writes = batch.filter(isWrite);
    // A query of the application's needs nothing of our schema.
    const opened = batch.every(isQuery) ? Promise.resolve(false) : open(writes.length > 0);
    const committed = opened.then(() => commitOrRetry(writes));
    // A database that refuses writes can still be read.
    const readable = committed.catch(() => {}).then(() => opened);
    readable.catch(() => {});
    const writeIndexes = new Map(writes.map((write, index) => [write, index]));

    async function answer(item: BatchItem): Promise<Answer> {
      if (isWrite(item)) {
        const value = (await committed)[writeIndexes.get(item)!];
        return woken.length > 0 ? { value, woken: woken.splice(0) } : { value };
      }
      const exists = await readable;
      if (isQuery(item))
        return { value: promise(runQuery(db, item.statement, settings.timeoutMs)) };
      return { value: await read(exists ? db : undefined, item) };
    }

    return Promise.all(
      batch.map((item) =>
        answer(item).catch((error: unknown) => ({ failure: db.toStoreFault(error) })),
      ),
    );
  }

  function startNext(): Promise<Answer[]> | undefined {
    if (waiting.length === 0) return undefined;
    const maxChars = Math.min(Math.max(SPLIT_CHARS, waitingChars / 2), MAX_CHARS);
    const fitsBatch = createFileBudget();
    let [count, chars] = [0, 0];
    for (const item of waiting) {
      if (count > 0 && chars + charsOf(item) > maxChars) break;
      if (isWrite(item) && !fitsBatch(item.needs.files?.values())) break;
      chars += charsOf(item);
      count += 1;
    }
    waitingChars -= chars;
    return run(waiting.splice(0, count));
  }

  /** Sends the next batch before delivering answers, so that process and database work in parallel. */
  async function drain(): Promise<void> {
    let running = startNext();
    while (running) {
      const answers = await running;
      running = startNext();
      if (running) await new Promise<void>(onNextLoopIteration);
      listener.answered(answers);
    }
    draining = undefined;
  }

  function toBatchItem(call: AnyCall): BatchItem {
    if (isQuery(call) || isRead(call)) return call;
    if ('address' in call) addresses.set(accountKey(call.address), call.address);
    return encode(call);
  }

  return {
    post(calls) {
      for (const item of calls.map(toBatchItem)) {
        waiting.push(item);
        waitingChars += charsOf(item);
      }
      if (waiting.length > 0) draining ??= drain();
    },
    async close() {
      await draining;
      await Promise.allSettled(promised);
      // If this fails, the other hosts wait for the leases to run out.
      await session?.commit([encode({ name: 'close' })]).catch(() => {});
      stopListening?.();
      session = stopListening = undefined;
      isMigrated = false;
      await db.end();
    },
  };
}
