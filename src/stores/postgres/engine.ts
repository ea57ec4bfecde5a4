import type { AccountAddress } from '../../core/store.ts';
import type { Answer, Host, HostListener } from '../calls.ts';
import type { Database } from './database.ts';
import { accountKey } from './keys.ts';
import { startLookout, type Topic } from './lookout.ts';
import type { PostgresSettings } from './options.ts';
import { isRead, read } from './reads.ts';
import { migrate, MIGRATIONS, schemaVersion } from './schema.ts';
import { createSession, type Session } from './session.ts';
import { encode, type AnyCall, type Encoded, type SharingCall } from './requests.ts';

/** A batch takes no further call past this size. PostgreSQL's limit for one is 256 MiB. */
const BATCH_CHARS = 16 * 1024 * 1024;
const ACQUIRING = new Set<AnyCall['name']>(['acquire', 'exchange', 'sweep', 'bid']);

/**
 * Runs calls in order, one batch at a time: the writes in one transaction, then the reads. The calls
 * that are made meanwhile form the next batch, so batches grow with the load.
 */
export function createEngine(
  db: Database,
  { leaseMs, pollMs }: PostgresSettings,
  listener: HostListener,
  onLeaseFreed: (account: string) => void,
): Host<SharingCall> {
  const addresses = new Map<string, AccountAddress>();
  const waiting: AnyCall[] = [];
  let working: Promise<void> | undefined;
  let isCurrent = false;
  let session: Session | undefined;
  /** Set while the store is acquired. */
  let stopLookout: (() => void) | undefined;

  function heard(account: string, topic: Topic): void {
    const address = addresses.get(account);
    if (topic === 'lease') onLeaseFreed(account);
    else if (address) listener.changedElsewhere({ ...address, direction: topic });
  }

  /** False if there is no store, and none is to be created. */
  async function open(mayCreate: boolean): Promise<boolean> {
    if (isCurrent) return true;
    const version = await schemaVersion(db);
    if (version === 0 && !mayCreate) return false;
    if (version < MIGRATIONS.length) await migrate(db);
    return (isCurrent = true);
  }

  async function commit(writes: Encoded[]): Promise<unknown[]> {
    if (writes.length === 0) return [];
    const current = (session ??= createSession(db, leaseMs));
    const acquires = !stopLookout && writes.some(({ call }) => ACQUIRING.has(call.name));
    const batch = acquires ? [encode({ name: 'acquire' }), ...writes] : writes;
    const values = await current.commit(batch, stopLookout !== undefined);
    if (acquires) stopLookout = startLookout(db, current.id, pollMs, heard);
    return values.slice(-writes.length);
  }

  async function runBatch(): Promise<void> {
    const writes: Encoded[] = [];
    let count = 0;
    for (let chars = 0; count < waiting.length && chars < BATCH_CHARS; count++) {
      const call = waiting[count]!;
      if (isRead(call)) continue;
      if ('address' in call) addresses.set(accountKey(call.address), call.address);
      writes.push(encode(call));
      chars += writes.at(-1)!.json.length;
    }
    const calls = waiting.splice(0, count);
    const opened = open(writes.length > 0);
    const committed = opened.then(() => commit(writes));
    // A database that refuses writes can still be read.
    const readable = committed.catch(() => {}).then(() => opened);
    readable.catch(() => {});
    let written = 0;

    const answers = calls.map((call): Promise<Answer> => {
      const index = isRead(call) ? -1 : written++;
      const result = isRead(call)
        ? readable.then((exists) => read(exists ? db : undefined, call))
        : committed.then((values) => values[index]);
      return result.then(
        (value) => ({ value }),
        (error: unknown) => ({ failure: db.toFailure(error) }),
      );
    });
    listener.answered(await Promise.all(answers));
  }

  async function work(): Promise<void> {
    while (waiting.length > 0) await runBatch();
    working = undefined;
  }

  return {
    post(calls) {
      for (const call of calls) waiting.push(call);
      working ??= work();
    },
    async close() {
      await working;
      // If this fails, the other hosts wait for the leases to run out.
      await session?.commit([encode({ name: 'close' })], false).catch(() => {});
      stopLookout?.();
      session = stopLookout = undefined;
      isCurrent = false;
      await db.end();
    },
  };
}
