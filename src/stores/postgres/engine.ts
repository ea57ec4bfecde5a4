import { onNextLoopIteration } from '../../core/clock.ts';
import type { AccountAddress } from '../../core/queue.ts';
import type { Answer, Call, Runner, EngineListener } from '../calls.ts';
import type { Database } from './database.ts';
import { encode, type AnyCall, type Encoded, type SharingCall } from './encode.ts';
import { accountKey } from './keys.ts';
import { listenForChanges, type Topic } from './listen.ts';
import type { PostgresSettings } from './options.ts';
import { isRead, read } from './reads.ts';
import { migrate, MIGRATIONS, schemaVersion } from './schema.ts';
import { createSession, type Session } from './session.ts';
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

function charsOf(item: BatchItem): number {
  return isWrite(item) ? item.json.length : 0;
}

/**
 * Runs calls in order, one batch at a time, so batches grow with the load. A batch's writes run in
 * one transaction, and then its reads.
 */
export function createEngine(
  db: Database,
  { leaseMs, pollMs }: PostgresSettings,
  listener: EngineListener,
  onLeaseFreed: (account: string) => void,
): Runner<SharingCall> {
  const addresses = new Map<string, AccountAddress>();
  const vacuumAfter = createVacuum(db);
  const waiting: BatchItem[] = [];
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

  async function commit(writes: Encoded[]): Promise<unknown[]> {
    if (writes.length === 0) return [];
    const current = (session ??= createSession(db, leaseMs));
    const acquires = !stopListening && writes.some(({ call }) => ACQUIRING_CALLS.has(call.name));
    const batch = acquires ? [encode({ name: 'acquire' }), ...writes] : writes;
    const values = await current.commit(batch, stopListening !== undefined);
    if (acquires) stopListening = listenForChanges(db, current.id, pollMs, onChange);
    for (const { call } of writes) vacuumAfter(call);
    return values.slice(-writes.length);
  }

  /** Never rejects. */
  function run(batch: BatchItem[]): Promise<Answer[]> {
    const writes = batch.filter(isWrite);
    const opened = open(writes.length > 0);
    const committed = opened.then(() => commit(writes));
    // A database that refuses writes can still be read.
    const readable = committed.catch(() => {}).then(() => opened);
    readable.catch(() => {});
    const writeIndexes = new Map(writes.map((write, index) => [write, index]));

    return Promise.all(
      batch.map((item) => {
        const result = isWrite(item)
          ? committed.then((values) => values[writeIndexes.get(item)!])
          : readable.then((exists) => read(exists ? db : undefined, item));
        return result.then(
          (value) => ({ value }),
          (error: unknown) => ({ failure: db.toStoreFault(error) }),
        );
      }),
    );
  }

  function startNext(): Promise<Answer[]> | undefined {
    if (waiting.length === 0) return undefined;
    const maxChars = Math.min(Math.max(SPLIT_CHARS, waitingChars / 2), MAX_CHARS);
    let [count, chars] = [0, 0];
    for (const item of waiting) {
      if (count > 0 && chars + charsOf(item) > maxChars) break;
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
    if (isRead(call)) return call;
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
      // If this fails, the other hosts wait for the leases to run out.
      await session?.commit([encode({ name: 'close' })], false).catch(() => {});
      stopListening?.();
      session = stopListening = undefined;
      isMigrated = false;
      await db.end();
    },
  };
}
