/** After a restart, a control event is held until the turn that it may be meant for is running again. */
import type { Lane } from '../../../core/queue.ts';
import type { TurnHost } from '../host.ts';

/** How often a held event checks again, in milliseconds. */
const HOLD_MS = 250;

/** For each account, the lanes whose control events are held, with the monotonic time of the next check. */
const heldLanes = new WeakMap<TurnHost, Map<string, number>>();

export function isHeld(host: TurnHost, lane: string): boolean {
  return heldLanes.get(host)?.has(lane) === true;
}

/** How long a control event must wait. Those of one lane wait for the same moment, and so keep their order. */
export async function holdForRerun(
  host: TurnHost,
  lane: string,
  isRunning: () => boolean,
): Promise<number> {
  const held = heldLanes.get(host) ?? new Map<string, number>();
  heldLanes.set(host, held);
  const [stored] = isRunning() ? [] : await host.inbox.lanes({ lane, limit: 1 });
  const now = host.monotonic();
  const leftMs = (held.get(lane) ?? now) - now;
  if (leftMs > 0) return leftMs;
  if (!stored || isRunning() || !isInterrupted(stored, host.now())) {
    held.delete(lane);
    return 0;
  }
  held.set(lane, now + HOLD_MS);
  return HOLD_MS;
}

function isInterrupted({ state, head }: Lane, now: number): boolean {
  // A turn that waits for its retry, or for the rest of a burst, was not interrupted.
  if (state === 'waiting' && head.dueAt! > now) return false;
  return head.progress !== undefined || (state !== 'claimed' && head.lastAttemptAt !== undefined);
}
