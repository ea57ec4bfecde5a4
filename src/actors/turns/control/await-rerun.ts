/** After a restart or a conflict, a control event is postponed until the turn that it may be meant for is running again. */
import type { Lane } from '../../../core/queue.ts';
import type { TurnHost } from '../host.ts';

/** How often a postponed event checks again, in milliseconds. */
const RECHECK_MS = 250;

interface Wait {
  /** The id of the event whose turn is awaited. */
  id: string;
  /** The monotonic time of the next check. */
  checkAt: number;
}

/** For each account, the lanes whose control events are postponed. */
const waitingLanes = new WeakMap<TurnHost, Map<string, Wait>>();

export function isAwaitingRerun(host: TurnHost, lane: string): boolean {
  return waitingLanes.get(host)?.has(lane) === true;
}

/** How long a control event must wait. Those of one lane wait for the same moment, and so keep their order. */
export async function waitForRerunMs(
  host: TurnHost,
  lane: string,
  isRunning: () => boolean,
): Promise<number> {
  const waiting = waitingLanes.get(host) ?? new Map<string, Wait>();
  waitingLanes.set(host, waiting);
  const [stored] = isRunning() ? [] : await host.inbox.lanes({ lane, limit: 1 });
  const now = host.monotonic();
  const wait = waiting.get(lane);
  const leftMs = (wait?.checkAt ?? now) - now;
  if (leftMs > 0) return leftMs;
  if (!stored || isRunning() || !isInterrupted(stored, host.now(), wait)) {
    waiting.delete(lane);
    return 0;
  }
  waiting.set(lane, { id: stored.head.id, checkAt: now + RECHECK_MS });
  return RECHECK_MS;
}

function isInterrupted({ state, head, awaits }: Lane, now: number, wait?: Wait): boolean {
  if (awaits) return true;
  // The rerun has its claim, and may read the store before its handler starts.
  if (state === 'claimed' && head.id === wait?.id) return true;
  // A turn that waits for its retry, or for the rest of a burst, was not interrupted.
  if (state === 'waiting' && head.dueAt! > now) return false;
  return head.progress !== undefined || (state !== 'claimed' && head.lastAttemptAt !== undefined);
}
