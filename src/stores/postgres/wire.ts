/** Turns calls into the JSON that the database's functions take, and their JSON into results. */
import { escapeText, unescapeText } from '../../core/json.ts';
import type { AccountAddress, Claim, EntryResult, Exchanged, NewRow } from '../../core/store.ts';
import type { RequestOf, Row, Swept, Write } from '../../core/store.ts';
import type { Call, QueueCall } from '../calls.ts';
import { accountKey, keyOf, keyOfEscaped, ownLaneKey } from './keys.ts';

export type SharingCall =
  | { name: 'bid'; address: AccountAddress; bids: number }
  | { name: 'letGo'; address: AccountAddress; forGood: boolean }
  | { name: 'remember'; keys: string[]; ttlMs: number }
  | { name: 'recalls'; keys: string[] }
  | { name: 'close' };

export type AnyCall = Call | SharingCall;

/** The lanes of one queue that a call may change: by key, by the token that holds one, and by a row's key. */
interface Locks {
  account: string;
  out: number;
  lanes?: string[];
  tokens?: string[];
  ids?: string[];
}

export interface Encoded {
  call: AnyCall;
  json: string;
  locks: Locks[];
}

function maybe(text: string | undefined, convert: (text: string) => string): string | undefined {
  return text === undefined ? undefined : convert(text);
}

function encodeRow({ id, lane, payload, control = false }: NewRow): { laneKey: string } {
  const escaped = escapeText(id);
  const place =
    control || lane === undefined
      ? { laneKey: ownLaneKey(escaped), target: maybe(lane, keyOf) }
      : { laneKey: keyOf(lane), lane: escapeText(lane) };
  const row = { key: keyOfEscaped(escaped), id: escaped, bytes: Buffer.byteLength(payload) };
  return Object.assign(row, place, { control, payload });
}

function encodeWrite({ token, settlement: { effects, ...settlement } }: Write): {
  outbound?: { laneKey: string }[];
  completes?: string[];
} {
  const { error, reason, message } = settlement as Record<string, string | undefined>;
  const texts = {
    token: escapeText(token),
    error: maybe(error, escapeText),
    reason: maybe(reason, escapeText),
    message: maybe(message, escapeText),
    laneState: effects?.laneState,
  };
  return {
    ...settlement,
    ...texts,
    outbound: effects?.outbound?.map(encodeRow),
    completes: effects?.completes?.map(keyOf),
  };
}

function encodeQueueCall({ name, address, request, fenced }: QueueCall): [object, Locks[]] {
  const queue = { account: accountKey(address), out: address.direction === 'out' ? 1 : 0 };
  const base = { ...request, ...queue, name, fenced: fenced || undefined };

  if (name === 'append') {
    const entries = (request as RequestOf<'append'>).entries.map(({ row, cursor }) => ({
      row: row && encodeRow(row),
      cursor: cursor && { key: keyOf(cursor.key), value: cursor.value && escapeText(cursor.value) },
    }));
    const lanes = entries.flatMap(({ row }) => row?.laneKey ?? []);
    return [{ ...base, entries, wakes: lanes.length > 0 || undefined }, [{ ...queue, lanes }]];
  }
  if (name === 'exchange') {
    const given = (request as RequestOf<'exchange'>).writes;
    const writes = given.map(encodeWrite);
    const tokens = given.map(({ token }) => escapeText(token));
    const lanes = writes.flatMap(({ outbound = [] }) => outbound.map(({ laneKey }) => laneKey));
    const wakes = given.some(({ settlement }) => settlement.kind !== 'hold') || undefined;
    return [
      { ...base, writes, wakes, wakesOutbox: lanes.length > 0 || undefined },
      [
        { ...queue, tokens, ids: writes.flatMap(({ completes = [] }) => completes) },
        { ...queue, out: 1 - queue.out, lanes },
      ],
    ];
  }
  if (name === 'sweep') {
    const tokens = (request as RequestOf<'sweep'>).tokens.map(escapeText);
    return [{ ...base, tokens }, [{ ...queue, tokens }]];
  }
  if (name === 'prune') return [base, []];
  const key = keyOf((request as { id: string }).id);
  return [{ ...base, id: undefined, key, wakes: true }, [{ ...queue, ids: [key] }]];
}

function toWire(call: AnyCall): [object, Locks[]] {
  if ('request' in call) return encodeQueueCall(call);
  if ('address' in call)
    return [{ ...call, address: undefined, account: accountKey(call.address) }, []];
  if ('keys' in call) return [{ ...call, keys: call.keys.map(keyOf) }, []];
  return ['notice' in call ? { ...call, notice: JSON.stringify(call.notice) } : call, []];
}

/** JSON has no `Infinity`, which stands for no limit. */
function finite(_: string, value: unknown): unknown {
  return value === Infinity ? Number.MAX_SAFE_INTEGER : value;
}

export function encode(call: AnyCall): Encoded {
  const [wire, locks] = toWire(call);
  return {
    call,
    json: JSON.stringify(wire, finite),
    locks: locks.filter(({ lanes, tokens, ids }) => lanes?.length || tokens?.length || ids?.length),
  };
}

export function toRequest(batch: Encoded[], acquired: boolean): string {
  const accounts = new Map<string, object>();
  for (const { call } of batch) {
    if (!('address' in call)) continue;
    const { channel, accountId } = call.address;
    const key = accountKey(call.address);
    accounts.set(key, { key, channel: escapeText(channel), name: escapeText(accountId) });
  }
  const head = JSON.stringify({
    accounts: [...accounts.values()],
    locks: batch.flatMap(({ locks }) => locks),
    acquired: acquired || undefined,
  });
  return `${head.slice(0, -1)},"calls":[${batch.map(({ json }) => json).join()}]}`;
}

export function decodeRow(row: Row): Row {
  const { payload, progress, lastAttemptAt, dueAt, settledAt } = row;
  return {
    ...row,
    id: unescapeText(row.id),
    lane: maybe(row.lane, unescapeText),
    payload,
    progress,
    lastAttemptAt,
    lastError: maybe(row.lastError, unescapeText),
    dueAt,
    reason: maybe(row.reason, unescapeText),
    settledAt,
  };
}

function decodeClaim(claim: Claim): Claim {
  return {
    ...claim,
    id: unescapeText(claim.id),
    lane: maybe(claim.lane, unescapeText),
    progress: claim.progress,
    laneState: claim.laneState,
    lastError: maybe(claim.lastError, unescapeText),
  };
}

export function decode({ name }: AnyCall, value: unknown): unknown {
  if (name === 'append')
    return (value as EntryResult[]).map((one) => (typeof one === 'string' ? one : decodeRow(one)));
  if (name === 'exchange') {
    const { claims, nextDueAt, ...rest } = value as Exchanged;
    return { ...rest, claims: claims.map(decodeClaim), nextDueAt: nextDueAt ?? undefined };
  }
  if (name === 'sweep') {
    const { lost, recovered, failed } = value as Swept;
    return { lost: lost.map(unescapeText), recovered, failed: failed.map(decodeRow) };
  }
  return value ?? undefined;
}
