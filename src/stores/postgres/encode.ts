/** Turns calls into the JSON that the database's functions take. */
import { RESERVATION_MS } from '../../core/effects.ts';
import { escapeText } from '../../core/json.ts';
import type { AccountAddress, RequestOf } from '../../core/queue.ts';
import type { Call, QueueCall } from '../calls.ts';
import { accountKey, keyOf } from './keys.ts';
import { encodeNeeds, joinFiles, needErasure, needRow, type Needs } from './needs.ts';
import { lanesOf, toRounds } from './rounds.ts';
import { encodeStatements, type WriteStatements } from './user-sql.ts';
import { encodeQueue, encodeTimerChange, splitToken } from './wire.ts';
import { withoutInfinity, type WireRow } from './wire.ts';

export type SharingCall =
  | { name: 'bid'; address: AccountAddress; bids: number }
  | { name: 'letGo'; address: AccountAddress; forGood: boolean }
  | { name: 'remember'; keys: string[]; ttlMs: number }
  | { name: 'recalls'; keys: string[] }
  | { name: 'close' };

export type AnyCall = Call | SharingCall;

export interface Encoded {
  call: AnyCall;
  json: string;
  needs: Needs;
  /** The application's own, if the call is an exchange. */
  statements: WriteStatements[];
}

/** A call's small settings, and its bulk data, which holds no `Infinity`. */
type SplitCall = [settings: object, bulk?: object];

function splitQueueCall({ name, address, request, fenced }: QueueCall, needs: Needs): SplitCall {
  const queue = encodeQueue(address);
  const base = { ...queue, name, fenced: fenced || undefined };

  if (name === 'append') {
    const { entries, ...settings } = request as RequestOf<'append'>;
    const rows: WireRow[] = [];
    let moves: object[] | undefined;
    entries.forEach(({ row, cursor }, index) => {
      if (row) rows.push(needRow(needs, row, index + 1));
      if (!cursor) return;
      const value = cursor.value && escapeText(cursor.value);
      (moves ??= []).push({ n: index + 1, key: keyOf(cursor.key), value });
    });
    needs.locks.push({ ...queue, lanes: rows.map((row) => row.lane_key) });
    return [
      { ...settings, ...base },
      { rows, moves },
    ];
  }
  if (name === 'exchange') {
    const { writes, ...settings } = request as RequestOf<'exchange'>;
    const { limit = 0, lowLimit = limit } = settings.claim ?? {};
    const room = Math.ceil(Math.min(limit, lowLimit));
    if (room > 0) needs.firing = { ...queue, now: settings.now, limit: room };
    return [{ ...settings, ...base }, { rounds: toRounds(writes, queue, needs) }];
  }
  if (name === 'sweep') {
    const { tokens: given, stalled: ids = [], ...settings } = request as RequestOf<'sweep'>;
    const tokens = given.map((token) => splitToken(token));
    const stalled = ids.map(keyOf);
    needs.locks.push({ ...queue, lanes: lanesOf(tokens), ids: stalled });
    return [
      { ...settings, ...base, reservationMs: RESERVATION_MS },
      { tokens, stalled },
    ];
  }
  if (name === 'schedule') {
    const { lane, change, ...settings } = request as RequestOf<'schedule'>;
    const key = keyOf(lane);
    needs.locks.push({ ...queue, lanes: [key] });
    if (change.timer) needs.scheduled = [queue];
    return [
      { ...settings, ...base },
      { key, lane: escapeText(lane), change: encodeTimerChange(change) },
    ];
  }
  if (name === 'forget') {
    const { now, erasure } = request as RequestOf<'forget'>;
    return [{ now, ...base }, { erasure: needErasure(needs, queue, erasure) }];
  }
  if (name === 'prune') return [{ ...request, ...base }];
  const { id, token, ...settings } = request as RequestOf<'withdraw'>;
  const key = keyOf(id);
  needs.locks.push({ ...queue, ids: [key] });
  return [
    { ...settings, ...base },
    { key, ...splitToken(token) },
  ];
}

function splitCall(call: AnyCall, needs: Needs): SplitCall {
  if ('request' in call) return splitQueueCall(call, needs);
  if ('address' in call)
    return [{ ...call, address: undefined, account: accountKey(call.address) }];
  if ('keys' in call) return [{ ...call, keys: call.keys.map(keyOf) }];
  return ['notice' in call ? { ...call, notice: JSON.stringify(call.notice) } : call];
}

export function encode(call: AnyCall): Encoded {
  const needs: Needs = { accounts: 'address' in call ? [call.address] : [], locks: [] };
  const [settings, bulk] = splitCall(call, needs);
  // A replacer is called for every value, which is slow, so the bulk data is written without one.
  const head = JSON.stringify(settings, (_, value: unknown) => withoutInfinity(value));
  const writes = call.name === 'exchange' ? (call.request as RequestOf<'exchange'>).writes : [];
  return {
    call,
    json: bulk ? `${head.slice(0, -1)},${JSON.stringify(bulk).slice(1)}` : head,
    needs,
    statements: encodeStatements(writes),
  };
}

/** The last two arguments of `run_batch`. */
export function toRequest(
  batch: Encoded[],
  acquired: boolean,
): [request: string, bytes: Buffer | null] {
  const all = batch.map(({ needs }) => needs);
  const files = joinFiles(all);
  const head = JSON.stringify({
    ...encodeNeeds(all),
    files: files?.places,
    acquired: acquired || undefined,
  });
  const calls = batch.map(({ json }) => json).join();
  return [`${head.slice(0, -1)},"calls":[${calls}]}`, files?.bytes ?? null];
}
