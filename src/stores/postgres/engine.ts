import type { AccountAddress } from '../../core/queue.ts';
import type { Answer, Call, Host, HostListener } from '../calls.ts';
import { createBatches } from './batches.ts';
import type { Database } from './database.ts';
import { accountKey } from './keys.ts';
import { startLookout, type Topic } from './lookout.ts';
import type { PostgresSettings } from './options.ts';
import { isRead, read } from './reads.ts';
import { encode, type AnyCall, type Encoded, type SharingCall } from './requests.ts';
import { migrate, MIGRATIONS, schemaVersion } from './schema.ts';
import { createSession, type Session } from './session.ts';
import { createVacuum } from './vacuum.ts';

const ACQUIRING = new Set<AnyCall['name']>(['acquire', 'exchange', 'sweep', 'bid']);

/** A write with its JSON, or a read. */
type Step = Encoded | Call;

function isWrite(step: Step): step is Encoded {
  return 'json' in step;
}

/** Runs calls in order, one batch at a time: the writes in one transaction, then the reads. */
export function createEngine(
  db: Database,
  { leaseMs, pollMs }: PostgresSettings,
  listener: HostListener,
  onLeaseFreed: (account: string) => void,
): Host<SharingCall> {
  const addresses = new Map<string, AccountAddress>();
  const batches = createBatches<Step>({
    sizeOf: (step) => (isWrite(step) ? step.json.length : 0),
    run,
    answered: (answers) => listener.answered(answers),
  });
  const vacuumAfter = createVacuum(db);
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
    for (const { call } of writes) vacuumAfter(call);
    return values.slice(-writes.length);
  }

  function run(batch: Step[]): Promise<Answer[]> {
    const writes = batch.filter(isWrite);
    const opened = open(writes.length > 0);
    const committed = opened.then(() => commit(writes));
    // A database that refuses writes can still be read.
    const readable = committed.catch(() => {}).then(() => opened);
    readable.catch(() => {});
    const places = new Map(writes.map((write, index) => [write, index]));

    return Promise.all(
      batch.map((step) => {
        const result = isWrite(step)
          ? committed.then((values) => values[places.get(step)!])
          : readable.then((exists) => read(exists ? db : undefined, step));
        return result.then(
          (value) => ({ value }),
          (error: unknown) => ({ failure: db.toFailure(error) }),
        );
      }),
    );
  }

  function toStep(call: AnyCall): Step {
    if (isRead(call)) return call;
    if ('address' in call) addresses.set(accountKey(call.address), call.address);
    return encode(call);
  }

  return {
    post: (calls) => batches.add(calls.map(toStep)),
    async close() {
      await batches.whenAnswered();
      // If this fails, the other hosts wait for the leases to run out.
      await session?.commit([encode({ name: 'close' })], false).catch(() => {});
      stopLookout?.();
      session = stopLookout = undefined;
      isCurrent = false;
      await db.end();
    },
  };
}
