/** Turns an exchange's writes into the rounds that the function `settle` applies. */
import type { Effects, SharedChange } from '../../core/effects.ts';
import { escapeText } from '../../core/json.ts';
import type { Settlement, Write } from '../../core/queue.ts';
import { keyOf } from './keys.ts';
import { needErasure, needRow, type Needs } from './needs.ts';
import { encodeQueue, encodeRow, encodeTimerChange, escapeIfGiven, splitToken } from './wire.ts';
import { withoutInfinity, type SplitToken, type WireQueue, type WireRow } from './wire.ts';

type WireWrite = SplitToken & Record<string, unknown>;

/** Writes that can be applied all at once. Each effect names its write by number, from 1. */
interface Round {
  writes: WireWrite[];
  waits?: { n: number; lane: string | undefined; waiting: boolean }[];
  nexts?: WireRow[];
  states?: { n: number; lane: string | undefined; state: string | null }[];
  steps?: { n: number; key: string; value: string }[];
  results?: { n: number; key: string | undefined; keep_until: number; value: string }[];
  outbound?: WireRow[];
  timers?: { n: number; lane: string | undefined; changes: object[] }[];
  /** The last write's. */
  completes?: string[];
  /** The rest belong to a write that has the round to itself. */
  also?: string[];
  forget?: object;
  shared?: object;
  rows?: (WireQueue & { rows: WireRow[] })[];
}

function encodeWrite({ token, lane }: SplitToken, settlement: Settlement): WireWrite {
  const { kind, progress } = settlement;
  const write: WireWrite = { token, lane, kind, progress };
  if (kind === 'complete') write.due_at = withoutInfinity(settlement.pauseUntil);
  if (kind === 'release') {
    write.due_at = withoutInfinity(settlement.dueAt);
    write.refund = settlement.refund;
    write.error = escapeIfGiven(settlement.error);
  }
  if (kind === 'fail') {
    write.reason = escapeText(settlement.reason);
    write.error = escapeText(settlement.message);
  }
  return write;
}

/** If a key is written twice, the later value stands. */
function encodeShared({ reads, writes }: SharedChange): object {
  const values = new Map(writes.map(({ key, value }) => [key, value]));
  return {
    reads: reads.map(({ key, version }) => ({ key: keyOf(key), name: key, version })),
    writes: Array.from(values, ([key, value]) => ({ key: keyOf(key), name: key, value })),
  };
}

function groupByQueue(added: NonNullable<Effects['rows']>, needs: Needs): Round['rows'] {
  const groups = new Map<string, WireQueue & { rows: WireRow[] }>();
  for (const { address, row } of added) {
    const queue = encodeQueue(address);
    const key = `${queue.out}${queue.account}`;
    if (!groups.has(key)) {
      groups.set(key, { ...queue, rows: [] });
      needs.accounts.push(address);
    }
    groups.get(key)!.rows.push(needRow(needs, row, 1));
  }
  for (const { rows, ...queue } of groups.values())
    needs.locks.push({ ...queue, lanes: rows.map((row) => row.lane_key) });
  return [...groups.values()];
}

function alsoOf(settlement: Settlement): string[] | undefined {
  return settlement.kind === 'fail' && settlement.also?.length ? settlement.also : undefined;
}

function needsOwnRound(settlement: Settlement): boolean {
  const { forget, shared, rows } = settlement.effects ?? {};
  return Boolean(forget || shared || rows?.length || alsoOf(settlement));
}

function onlyStoresSteps(settlement: Settlement): boolean {
  if (settlement.kind !== 'hold' || settlement.waiting !== undefined) return false;
  return Object.keys(settlement.effects ?? {}).join() === 'steps';
}

function addWrite(round: Round, write: Write, queue: WireQueue, needs: Needs): void {
  const { settlement } = write;
  const claim = splitToken(write.token);
  const { lane } = claim;
  const n = round.writes.push(encodeWrite(claim, settlement));
  if (settlement.kind === 'hold' && settlement.waiting !== undefined)
    (round.waits ??= []).push({ n, lane, waiting: settlement.waiting });
  if ('next' in settlement && settlement.next)
    (round.nexts ??= []).push(encodeRow(settlement.next, n));
  round.also = alsoOf(settlement)?.map(keyOf);
  if (!settlement.effects) return;

  const { laneState: state, outbound = [], rows, completes, timers } = settlement.effects;
  if (state !== undefined) (round.states ??= []).push({ n, lane, state });
  for (const row of outbound) (round.outbound ??= []).push(needRow(needs, row, n));
  if (rows?.length) round.rows = groupByQueue(rows, needs);
  if (completes?.length) round.completes = completes.map(keyOf);
  if (timers?.length) {
    (round.timers ??= []).push({ n, lane, changes: timers.map(encodeTimerChange) });
    if (timers.some(({ timer }) => timer)) needs.scheduled = [queue];
  }

  const { steps = [], results, shared, forget } = settlement.effects;
  if (settlement.kind === 'hold') {
    for (const { name, value } of steps) (round.steps ??= []).push({ n, key: keyOf(name), value });
  }
  if (results && (settlement.kind === 'complete' || settlement.kind === 'fail')) {
    for (const { id, keepUntil, value } of results) {
      const key = id === undefined ? undefined : keyOf(id);
      (round.results ??= []).push({ n, key, keep_until: withoutInfinity(keepUntil), value });
    }
  }
  if (settlement.kind !== 'complete') return;
  if (shared) [round.shared, needs.usesShared] = [encodeShared(shared), true];
  if (forget) round.forget = needErasure(needs, queue, forget);
}

export function lanesOf(claims: SplitToken[]): string[] {
  return claims.map(({ lane }) => lane).filter((lane) => lane !== undefined);
}

/**
 * Writes take effect in order, so a new round begins where one may depend on an earlier one. A
 * claim's steps share a round, since each update of one row in a transaction is slower than the last.
 */
export function toRounds(writes: Write[], queue: WireQueue, needs: Needs): Round[] {
  const rounds: Round[] = [];
  /** The round's tokens, each with its last write if that only stores steps. */
  const tokens = new Map<string, WireWrite | undefined>();
  let isOpen = false;
  for (const write of writes) {
    const isAlone = needsOwnRound(write.settlement);
    const isStep = onlyStoresSteps(write.settlement);
    const mayJoin = !tokens.has(write.token) || (isStep && tokens.get(write.token));
    if (!isOpen || isAlone || !mayJoin) {
      rounds.push({ writes: [] });
      tokens.clear();
    }
    const round = rounds.at(-1)!;
    addWrite(round, write, queue, needs);
    const [earlier, added] = [tokens.get(write.token), round.writes.at(-1)!];
    // A round can update a row only once.
    if (earlier)
      [added.progress, earlier.progress] = [added.progress ?? earlier.progress, undefined];
    tokens.set(write.token, isStep ? added : undefined);
    isOpen = !isAlone && !round.completes;
  }
  const lanes = rounds.flatMap((round) => lanesOf(round.writes));
  const ids = rounds.flatMap(({ completes = [], also = [] }) => [...completes, ...also]);
  const outboxLanes = rounds.flatMap(({ outbound = [] }) => outbound.map((row) => row.lane_key));
  needs.locks.push({ ...queue, lanes, ids }, { ...queue, out: 1, lanes: outboxLanes });
  return rounds;
}
