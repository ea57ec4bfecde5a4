/** Turns the JSON that the database's functions give into results. */
import type { StoredTimer } from '../../core/effects.ts';
import { unescapeText } from '../../core/json.ts';
import type { Claim, Counts, EntryResult, QueueAddress, RequestOf, Row } from '../../core/queue.ts';
import { fromColumn } from '../columns.ts';
import type { AnyCall } from './encode.ts';

/** Entries are numbered from 1. Nothing was written from `fullAt` on. */
interface Appended {
  fullAt: number | null;
  known: Record<number, Row | null> | null;
}

type ClaimTuple = [
  token: string,
  id: string,
  lane: string | null,
  payload: string,
  progress: string | null,
  laneState: string | null,
  receivedAt: number,
  queuedAt: number,
  attempts: number,
  lastError: string | null,
  control: boolean,
  order: number,
  countedAttempts: number,
  rare: Pick<Claim, 'low' | 'reason' | 'timers' | 'questions' | 'tags'> | null,
];

interface ExchangeResult {
  written: boolean[];
  claims: ClaimTuple[];
  nextDueAt: number | null;
  counts: Counts;
}

interface SweepResult {
  kept: string[];
  recovered: number;
  failed: Row[];
  counts: Counts;
}

export function decodeRow(row: Row): Row {
  const { payload, progress, lastAttemptAt, dueAt, settledAt } = row;
  return {
    ...row,
    id: unescapeText(row.id),
    lane: fromColumn(row.lane),
    payload,
    progress,
    lastAttemptAt,
    lastError: fromColumn(row.lastError),
    dueAt,
    reason: fromColumn(row.reason),
    settledAt,
  };
}

export function decodeTimer(timer: StoredTimer): StoredTimer {
  const { lane, name, id, dueAt, rule, payload } = timer;
  return {
    ...timer,
    lane: unescapeText(lane),
    name: unescapeText(name),
    id: unescapeText(id),
    dueAt,
    rule: fromColumn(rule),
    payload,
  };
}

function decodeClaim(tuple: ClaimTuple): Claim {
  const [
    token,
    id,
    lane,
    payload,
    progress,
    laneState,
    receivedAt,
    queuedAt,
    attempts,
    error,
    control,
    order,
    countedAttempts,
    rare,
  ] = tuple;
  return {
    token,
    id: unescapeText(id),
    lane: fromColumn(lane),
    payload,
    progress: progress ?? undefined,
    laneState: laneState ?? undefined,
    receivedAt,
    queuedAt,
    order,
    attempts,
    countedAttempts,
    lastError: fromColumn(error),
    control,
    ...rare,
  };
}

function decodeEntries(
  { entries }: RequestOf<'append'>,
  { fullAt, known }: Appended,
): EntryResult[] {
  return entries.map(({ cursor }, index) => {
    const row = known?.[index + 1];
    const isRefused = fullAt !== null && index + 1 >= fullAt;
    if (isRefused && (cursor || !row)) return 'full';
    return row ? decodeRow(row) : 'accepted';
  });
}

export type WokenQueue = [channel: string, name: string, direction: QueueAddress['direction']];

export function decodeWoken([channel, name, direction]: WokenQueue): QueueAddress {
  return { channel: unescapeText(channel), accountId: unescapeText(name), direction };
}

export function decode(call: AnyCall, value: unknown): unknown {
  if (call.name === 'append')
    return decodeEntries(call.request as RequestOf<'append'>, value as Appended);
  if (call.name === 'exchange') {
    const { claims, nextDueAt, ...rest } = value as ExchangeResult;
    return { ...rest, claims: claims.map(decodeClaim), nextDueAt: nextDueAt ?? undefined };
  }
  if (call.name === 'sweep') {
    const { kept, recovered, failed, counts } = value as SweepResult;
    const renewed = new Set(kept);
    const lost = (call.request as RequestOf<'sweep'>).tokens.filter((token) => !renewed.has(token));
    return { lost, recovered, failed: failed.map(decodeRow), counts };
  }
  return value ?? undefined;
}
