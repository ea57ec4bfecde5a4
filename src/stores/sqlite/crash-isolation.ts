/**
 * Crash isolation: finds the inbox item that kills the process, while delaying the others as little
 * as possible. Both stores follow this scheme, and the words in quotes are those of their SQL.
 *
 * A sweep that is given `blame` counts a crash against each claim that it recovers:
 * - If the claim was the only one running in its process, the attempt counts towards `maxAttempts`.
 * - Otherwise the attempt is "excused", which means not counted, and "excuse" holds the reason. The
 *   claim was only 'waiting' for an answer, or it 'shared' the process with other claims, or it was
 *   a trial that a later trial had 'overtaken'.
 * - An item that was running in two crashes is a "suspect", and is no longer claimed the usual way.
 *
 * A "trial" is one run of a suspect. Trials start one at a time, and have these phases:
 * - 'shared': the suspect runs beside ordinary items, with a short head start on the next suspect.
 *   If the process crashes again while others run too, this suspect's next trial is isolated.
 * - 'clearing': before an isolated trial, no ordinary item starts while the running ones end.
 * - 'isolated': the suspect runs and no ordinary item starts, so a crash counts against it.
 * - 'resting': after an isolated trial, ordinary items get time to start before the next trial.
 *
 * 'clearing' and 'isolated' each last at most the item's "isolation_ms", which doubles whenever one
 * of its trials still ends in a shared crash.
 */
import type { Lane } from './lane.ts';
import type { QueueScope, Trial } from './queue-scope.ts';

/** An item that was running in this many crashes becomes a suspect. */
export const SUSPECT_CRASHES = 2;
export const FIRST_ISOLATION_MS = 2000;
const HEAD_START_MS = 1000;
/** When there are many suspects, their head starts share this time. */
const ALL_HEAD_STARTS_MS = 20_000;
/** The length of the 'resting' phase. */
const REST_MS = 500;

/** An SQL condition for the inbox claims that are running in the process whose tokens begin with `?1`. */
export const RUNNING = `
  instr(token, ?1) = 1 AND excuse IS NOT 'waiting'
  AND queue IN (SELECT queue FROM hawser_queues WHERE direction = 'in')`;

const IS_ANY_RUNNING = `SELECT 1 FROM hawser_heads WHERE ${RUNNING}`;
const IS_ON_TRIAL = `SELECT 1 FROM hawser_heads WHERE state = 'on trial' AND token = ? AND excuse IS NOT 'waiting'`;
const READ_ISOLATION_MS = 'SELECT isolation_ms FROM hawser_heads WHERE queue = ? AND seq = ?';
const COUNT_SUSPECTS = `SELECT count(*) FROM hawser_heads WHERE queue = +? AND state = 'suspect'`;

/** Whether a trial keeps ordinary items from starting. */
export function isIsolating({ cache: { trial }, direction }: QueueScope): boolean {
  return direction === 'in' && (trial?.phase === 'clearing' || trial?.phase === 'isolated');
}

/**
 * Ends the current phase if it is over, and begins the trial of `suspect` if it is due. `take`
 * claims the suspect and returns the token, or nothing if there is no room for it.
 */
export function advanceTrial(
  scope: QueueScope,
  now: number,
  suspect: Lane | undefined,
  take: (suspect: Lane) => string | undefined,
): void {
  const { db, queue, cache } = scope;
  const { trial } = cache;
  const isInPhase = (extraMs = 0): boolean => now >= trial!.since && now < trial!.until + extraMs;

  function begin(phase: Trial['phase'], ms: number, token?: string): void {
    cache.trial = { phase, queue, token, since: now, until: now + ms };
  }

  if (trial?.token !== undefined && isInPhase() && db.get(IS_ON_TRIAL, trial.token)) return;
  if (trial?.phase === 'isolated') return begin('resting', REST_MS);
  if (trial?.phase === 'resting' && isInPhase()) return;
  // If another inbox began the 'clearing' phase, it gets a moment to start its own trial.
  if (trial?.phase === 'clearing' && trial.queue !== queue && isInPhase(REST_MS)) return;

  const isClearing = trial?.phase === 'clearing' && trial.queue === queue;
  const isolationMs = suspect ? db.value<number>(READ_ISOLATION_MS, queue, suspect.head)! : 0;
  if (isolationMs > 0 && db.get(IS_ANY_RUNNING, scope.tokens.owner)) {
    if (!isClearing) return begin('clearing', isolationMs);
    if (isInPhase()) return;
  }
  const token = suspect && take(suspect);
  if (token === undefined) cache.trial = undefined;
  else if (isolationMs > 0) begin('isolated', isolationMs, token);
  else {
    const shareMs = ALL_HEAD_STARTS_MS / (db.value<number>(COUNT_SUSPECTS, queue)! + 1);
    begin('shared', Math.min(HEAD_START_MS, shareMs), token);
  }
}
