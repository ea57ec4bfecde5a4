/** What a batch must do before and after its calls, gathered while they are encoded. */
import type { Erasure } from '../../core/effects.ts';
import { escapeText } from '../../core/json.ts';
import type { NewRow, StoredFile } from '../../core/new-row.ts';
import type { AccountAddress } from '../../core/queue.ts';
import { accountKey } from './keys.ts';
import { encodeErasure, encodeRow, type WireQueue, type WireRow } from './wire.ts';

/** The lanes of one queue that a call may change. */
interface Locks extends WireQueue {
  /** By their keys. */
  lanes?: string[];
  /** By the keys of rows in them. */
  ids?: string[];
}

/** A claim may fire up to `limit` of the timers that are due at `now`. */
interface Firing extends WireQueue {
  now: number;
  limit: number;
}

export interface Needs {
  /** They are created if they are new. */
  accounts: AccountAddress[];
  locks: Locks[];
  /** The lanes of these two are found in the store, and locked too. */
  firing?: Firing;
  erasures?: object[];
  /** The queues in which a timer is set. The other hosts are told. */
  scheduled?: WireQueue[];
  usesShared?: true;
  /** The files of the rows that it may add, by id. */
  files?: Map<string, StoredFile>;
}

/** As in `fire_timers`. */
const MAX_FIRED = 10_000;

export function needErasure(needs: Needs, inbox: WireQueue, erasure: Erasure): object {
  const encoded = encodeErasure(erasure);
  (needs.erasures ??= []).push({ ...inbox, ...encoded });
  if (erasure.sharedPrefix !== undefined) needs.usesShared = true;
  return encoded;
}

/** Encodes a row, and notes its files. */
export function needRow(needs: Needs, row: NewRow, n: number): WireRow {
  row.files?.forEach((file) => (needs.files ??= new Map()).set(file.id, file));
  return encodeRow(row, n);
}

/** Joins the bytes of a batch's files, each once. `places` has the offset and length of each, by id. */
export function joinFiles(all: Needs[]): { places: object; bytes: Buffer } | undefined {
  const places: Record<string, [offset: number, length: number]> = {};
  const parts: Uint8Array[] = [];
  let offset = 0;
  for (const { files } of all) {
    files?.forEach(({ id, bytes }) => {
      if (id in places) return;
      places[id] = [offset, bytes.length];
      parts.push(bytes);
      offset += bytes.length;
    });
  }
  return parts.length > 0 ? { places, bytes: Buffer.concat(parts) } : undefined;
}

/** Calls that claim in one queue each fire the timers after those of the call before. */
function mergeFirings(all: Needs[]): Firing[] {
  const firings = new Map<string, Firing>();
  for (const { firing } of all) {
    if (!firing) continue;
    const queue = `${firing.out}${firing.account}`;
    const { now = firing.now, limit = 0 } = firings.get(queue) ?? {};
    firings.set(queue, {
      ...firing,
      now: Math.max(now, firing.now),
      limit: Math.min(limit + firing.limit, MAX_FIRED),
    });
  }
  return [...firings.values()];
}

/** The needs of a whole batch, as `run_batch` reads them. What is not needed is left out. */
export function encodeNeeds(all: Needs[]): object {
  const accounts = new Map<string, object>();
  for (const address of all.flatMap((needs) => needs.accounts)) {
    const key = accountKey(address);
    const { channel, accountId } = address;
    accounts.set(key, { key, channel: escapeText(channel), name: escapeText(accountId) });
  }
  const locks = all
    .flatMap((needs) => needs.locks)
    .filter(({ lanes, ids }) => lanes?.length || ids?.length);
  const erasures = all.flatMap((needs) => needs.erasures ?? []);
  const scheduled = all.flatMap((needs) => needs.scheduled ?? []);
  return {
    // In one order, so that hosts which create the same accounts do not deadlock.
    accounts: [...accounts.keys()].toSorted().map((key) => accounts.get(key)),
    locks,
    firings: mergeFirings(all),
    erasures: erasures.length > 0 ? erasures : undefined,
    scheduled: scheduled.length > 0 ? scheduled : undefined,
    usesShared: all.some((needs) => needs.usesShared) || undefined,
  };
}
