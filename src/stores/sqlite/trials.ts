/**
 * Finds the item that kills the process, while holding the others back as little as possible.
 *
 * Suspects start one after another, each with a short head start, beside ordinary items. A crash
 * counts only against an item that ran alone, so a suspect that is in another shared crash is
 * isolated the next time: no ordinary item starts while the running ones end, nor while it runs.
 * Each of those two waits has a limit, which doubles whenever it proves too short.
 */
import type { Lane } from './lane.ts';
import type { QueueScope } from './queue-scope.ts';

/** An item that was running in this many crashes may be their cause. */
export const SUSPECT_CRASHES = 2;
export const FIRST_ISOLATION_MS = 2000;
const HEAD_START_MS = 1000;
/** When there are many suspects, their head starts share this time. */
const ALL_HEAD_STARTS_MS = 20_000;
/** After an isolated trial, ordinary items get this long to start. */
const REST_MS = 500;

/** Where a process's trials stand. It has one at a time, for all its inboxes. */
export interface Trial {
  phase: 'shared' | 'clearing' | 'isolated' | 'resting';
  queue: number;
  token?: string;
  since: number;
  until: number;
}

/** The inbox claims that run in the process whose tokens begin with `?1`. */
export const RUNNING = `
  instr(token, ?1) = 1 AND excuse IS NOT 'waiting'
  AND queue IN (SELECT queue FROM queues WHERE direction = 'in')`;

const IS_ANY_RUNNING = `SELECT 1 FROM heads WHERE ${RUNNING}`;
const IS_ON_TRIAL = `SELECT 1 FROM heads WHERE state = 'on trial' AND token = ? AND excuse IS NOT 'waiting'`;
const ISOLATION = 'SELECT isolation_ms FROM heads WHERE queue = ? AND seq = ?';
const SUSPECTS = `SELECT count(*) FROM heads WHERE queue = +? AND state = 'suspect'`;

/** Whether a trial keeps ordinary items from starting. */
export function isIsolating({ memory: { trial }, direction }: QueueScope): boolean {
  return direction === 'in' && (trial?.phase === 'clearing' || trial?.phase === 'isolated');
}

/**
 * Ends a trial that is over, and begins that of `suspect` if it is due.
 * `take` claims the suspect and returns the token, or nothing if there is no room for it.
 */
export function advanceTrial(
  scope: QueueScope,
  now: number,
  suspect: Lane | undefined,
  take: (suspect: Lane) => string | undefined,
): void {
  const { db, queue, memory } = scope;
  const { trial } = memory;
  const lasts = (extraMs = 0): boolean => now >= trial!.since && now < trial!.until + extraMs;

  function begin(phase: Trial['phase'], ms: number, token?: string): void {
    memory.trial = { phase, queue, token, since: now, until: now + ms };
  }

  if (trial?.token !== undefined && lasts() && db.get(IS_ON_TRIAL, trial.token)) return;
  if (trial?.phase === 'isolated') return begin('resting', REST_MS);
  if (trial?.phase === 'resting' && lasts()) return;
  // Another inbox gets a moment to begin the trial for which it has cleared the way.
  if (trial?.phase === 'clearing' && trial.queue !== queue && lasts(REST_MS)) return;

  const isClearing = trial?.phase === 'clearing' && trial.queue === queue;
  const isolationMs = suspect ? db.value<number>(ISOLATION, queue, suspect.head)! : 0;
  if (isolationMs > 0 && db.get(IS_ANY_RUNNING, scope.tokens.owner)) {
    if (!isClearing) return begin('clearing', isolationMs);
    if (lasts()) return;
  }
  const token = suspect && take(suspect);
  if (token === undefined) memory.trial = undefined;
  else if (isolationMs > 0) begin('isolated', isolationMs, token);
  else {
    const shareMs = ALL_HEAD_STARTS_MS / (db.value<number>(SUSPECTS, queue)! + 1);
    begin('shared', Math.min(HEAD_START_MS, shareMs), token);
  }
}
