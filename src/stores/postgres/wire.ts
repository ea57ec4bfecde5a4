/** The JSON forms of the values that several calls carry. */
import type { Erasure, TimerChange, TimerKind } from '../../core/effects.ts';
import { escapeText } from '../../core/json.ts';
import type { NewRow, QueueAddress } from '../../core/queue.ts';
import { accountKey, keyOf, keyOfEscaped, ownLaneKey } from './keys.ts';

export interface WireQueue {
  account: string;
  out: number;
}

/** The columns of the type `new_row`. */
export interface WireRow {
  n: number;
  key: string;
  id: string | undefined;
  lane: string | undefined;
  lane_key: string;
  control: true | undefined;
  target: string | undefined;
  low: true | undefined;
  about: string | undefined;
  payload: string;
  files: string[] | undefined;
}

/** The two halves of a claim's token. Both are absent if the token is malformed. */
export interface SplitToken {
  token?: string;
  lane?: string;
}

/** A UUID, then the key of the lane. */
const TOKEN = /^([\da-f-]{36})([^\0\p{Surrogate}]{0,200})$/u;

export function splitToken(given = ''): SplitToken {
  const match = TOKEN.exec(given);
  return { token: match?.[1], lane: match?.[2] };
}

export function escapeIfGiven(text: string | undefined): string | undefined {
  return text === undefined ? undefined : escapeText(text);
}

/** JSON has no `Infinity`, which stands for no limit. */
export function withoutInfinity<Value>(value: Value): Value | number {
  return value === Infinity ? Number.MAX_SAFE_INTEGER : value;
}

export function encodeQueue(address: QueueAddress): WireQueue {
  return { account: accountKey(address), out: address.direction === 'out' ? 1 : 0 };
}

export function encodeRow(row: NewRow, n: number): WireRow {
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
    low: (row.low && !row.control) || undefined,
    about: row.control ? lane : escapeIfGiven(row.about),
    payload: row.payload,
    files: row.files?.length ? row.files.map((file) => file.id) : undefined,
  };
}

export function timerKey(kind: TimerKind, name: string): string {
  return keyOf(`${kind} ${name}`);
}

/** The columns of the table `timers`. */
export function encodeTimerChange({ kind, name, timer }: TimerChange): object {
  const key = timerKey(kind, name);
  if (!timer) return { key, kind };
  return {
    key,
    kind,
    name: escapeText(name),
    item: keyOf(timer.id),
    id: escapeText(timer.id),
    due_at: withoutInfinity(timer.dueAt),
    rule: escapeIfGiven(timer.rule),
    tags: timer.tags,
    payload: timer.payload,
  };
}

export function encodeErasure(erasure: Erasure): object {
  return {
    key: keyOf(erasure.lane),
    lane: escapeText(erasure.lane),
    destination: keyOf(erasure.destination),
    includesUnmarked: erasure.includesUnmarked,
    keepPrefix: escapeIfGiven(erasure.keepPrefix),
    sharedPrefix: erasure.sharedPrefix,
  };
}
