/** Turns calls into the JSON that the database's functions take. */
import { escapeText } from '../../core/json.ts';
import type { AccountAddress, NewRow, RequestOf, Write } from '../../core/queue.ts';
import type { Call, QueueCall } from '../calls.ts';
import { accountKey, keyOf, keyOfEscaped, ownLaneKey } from './keys.ts';

export type SharingCall =
  | { name: 'bid'; address: AccountAddress; bids: number }
  | { name: 'letGo'; address: AccountAddress; forGood: boolean }
  | { name: 'remember'; keys: string[]; ttlMs: number }
  | { name: 'recalls'; keys: string[] }
  | { name: 'close' };

export type AnyCall = Call | SharingCall;

/** The lanes of one queue that a call may change: by their keys, and by the keys of rows in them. */
interface Locks {
  account: string;
  out: number;
  lanes: string[];
  ids: string[];
}

export interface Encoded {
  call: AnyCall;
  json: string;
  locks: Locks[];
}

/** The columns of the type `new_row`. */
interface WireRow {
  n: number;
  key: string;
  id: string | undefined;
  lane: string | undefined;
  lane_key: string;
  control: true | undefined;
  target: string | undefined;
  payload: string;
}

/** The two halves of a claim's token. Both are absent if the token is malformed. */
interface SplitToken {
  token?: string;
  lane?: string;
}

/** Writes that can be applied all at once. Each effect names its write by number, from 1. */
interface Round {
  writes: SplitToken[];
  waits?: { n: number; lane: string | undefined; waiting: boolean }[];
  states?: { n: number; lane: string | undefined; state: string | null }[];
  outbound?: WireRow[];
  completes?: string[];
}

/** A UUID, then the key of the lane. */
const TOKEN = /^([\da-f-]{36})([^\0\p{Surrogate}]{0,200})$/u;

function splitToken(given = ''): SplitToken {
  const match = TOKEN.exec(given);
  return { token: match?.[1], lane: match?.[2] };
}

function escapeIfGiven(text: string | undefined): string | undefined {
  return text === undefined ? undefined : escapeText(text);
}

/** JSON has no `Infinity`, which stands for no limit. */
function replaceInfinity(_: string, value: unknown): unknown {
  return value === Infinity ? Number.MAX_SAFE_INTEGER : value;
}

function encodeRow(row: NewRow, n: number): WireRow {
  const id = escapeText(row.id);
  const key = keyOfEscaped(id);
  const lane = escapeIfGiven(row.lane);
  const laneKey = lane === undefined ? undefined : keyOfEscaped(lane);
  return {
    n,
    key,
    id: id === key ? undefined : id,
    lane: row.control ? undefined : lane,
    lane_key: row.control || laneKey === undefined ? ownLaneKey(id) : laneKey,
    control: row.control || undefined,
    target: row.control ? laneKey : undefined,
    payload: row.payload,
  };
}

function encodeWrite({ token, lane }: SplitToken, { settlement }: Write): SplitToken {
  const { kind, progress } = settlement;
  const write: SplitToken & Record<string, unknown> = { token, lane, kind, progress };
  if (kind === 'complete') write.due_at = replaceInfinity('', settlement.pauseUntil);
  if (kind === 'release') {
    write.due_at = replaceInfinity('', settlement.dueAt);
    write.refund = settlement.refund;
    write.error = escapeIfGiven(settlement.error);
  }
  if (kind === 'fail') {
    write.reason = escapeIfGiven(settlement.reason);
    write.error = escapeIfGiven(settlement.message);
  }
  return write;
}

/** Writes take effect in order, so a new round begins where one may depend on an earlier one. */
function toRounds(writes: Write[]): Round[] {
  const rounds: Round[] = [];
  const tokens = new Set<string>();
  for (const write of writes) {
    let round = rounds.at(-1);
    if (!round || round.completes || tokens.has(write.token)) {
      rounds.push((round = { writes: [] }));
      tokens.clear();
    }
    tokens.add(write.token);
    const claim = splitToken(write.token);
    const n = round.writes.push(encodeWrite(claim, write));
    const { settlement } = write;
    if (settlement.kind === 'hold' && settlement.waiting !== undefined) {
      (round.waits ??= []).push({ n, lane: claim.lane, waiting: settlement.waiting });
    }
    const { laneState: state, outbound = [], completes } = settlement.effects ?? {};
    if (state !== undefined) (round.states ??= []).push({ n, lane: claim.lane, state });
    for (const row of outbound) (round.outbound ??= []).push(encodeRow(row, n));
    if (completes?.length) round.completes = completes.map(keyOf);
  }
  return rounds;
}

function lanesOf(claims: SplitToken[]): string[] {
  return claims.map(({ lane }) => lane).filter((lane) => lane !== undefined);
}

/** A call's small settings, its bulk data (which holds no `Infinity`), and the locks that it needs. */
type SplitCall = [settings: object, bulk?: object, locks?: Locks[]];

function splitQueueCall({ name, address, request, fenced }: QueueCall): SplitCall {
  const queue = { account: accountKey(address), out: address.direction === 'out' ? 1 : 0 };
  const base = { ...queue, name, fenced: fenced || undefined };

  if (name === 'append') {
    const { entries, ...settings } = request as RequestOf<'append'>;
    const rows: WireRow[] = [];
    let moves: object[] | undefined;
    entries.forEach(({ row, cursor }, index) => {
      if (row) rows.push(encodeRow(row, index + 1));
      if (!cursor) return;
      const value = cursor.value && escapeText(cursor.value);
      (moves ??= []).push({ n: index + 1, key: keyOf(cursor.key), value });
    });
    const lanes = rows.map((row) => row.lane_key);
    return [{ ...settings, ...base }, { rows, moves }, [{ ...queue, lanes, ids: [] }]];
  }
  if (name === 'exchange') {
    const { writes, ...settings } = request as RequestOf<'exchange'>;
    const rounds = toRounds(writes);
    const lanes = rounds.flatMap((round) => lanesOf(round.writes));
    const ids = rounds.flatMap(({ completes = [] }) => completes);
    const outboxLanes = rounds.flatMap(({ outbound = [] }) => outbound.map((row) => row.lane_key));
    const locks = [
      { ...queue, lanes, ids },
      { ...queue, out: 1, lanes: outboxLanes, ids: [] },
    ];
    return [{ ...settings, ...base }, { rounds }, locks];
  }
  if (name === 'sweep') {
    const { tokens: given, stalled: ids = [], ...settings } = request as RequestOf<'sweep'>;
    const tokens = given.map((token) => splitToken(token));
    const stalled = ids.map(keyOf);
    const locks = [{ ...queue, lanes: lanesOf(tokens), ids: stalled }];
    return [{ ...settings, ...base }, { tokens, stalled }, locks];
  }
  if (name === 'prune') return [{ ...request, ...base }];
  const { id, token, ...settings } = request as RequestOf<'withdraw'>;
  const key = keyOf(id);
  return [
    { ...settings, ...base },
    { key, ...splitToken(token) },
    [{ ...queue, lanes: [], ids: [key] }],
  ];
}

function splitCall(call: AnyCall): SplitCall {
  if ('request' in call) return splitQueueCall(call);
  if ('address' in call)
    return [{ ...call, address: undefined, account: accountKey(call.address) }];
  if ('keys' in call) return [{ ...call, keys: call.keys.map(keyOf) }];
  return ['notice' in call ? { ...call, notice: JSON.stringify(call.notice) } : call];
}

export function encode(call: AnyCall): Encoded {
  const [settings, bulk, locks = []] = splitCall(call);
  // A replacer is called for every value, which is slow, so the bulk data is written without one.
  const head = JSON.stringify(settings, replaceInfinity);
  return {
    call,
    json: bulk ? `${head.slice(0, -1)},${JSON.stringify(bulk).slice(1)}` : head,
    locks: locks.filter(({ lanes, ids }) => lanes.length + ids.length > 0),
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
