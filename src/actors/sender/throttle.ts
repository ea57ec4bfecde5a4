import type { Queue } from '../../core/queue.ts';
import type { QueueEnvironment } from '../queue/environment.ts';
import type { Pacing } from './pacing.ts';

/** When the limit ends by the wall clock, and how long it was. */
const UNTIL_CURSOR = 'throttledUntil';
const LENGTH_CURSOR = 'throttleMs';

/** A rate limit on a whole account. It is stored, so that the next process or host waits too. */
export interface Throttle {
  /** What is left of it, in milliseconds. */
  leftMs: () => number;
  /** Makes it last at least this much longer. False if it already does. */
  extend(waitMs: number): boolean;
  /** Applies the stored limit, and resolves to what is left. */
  load(): Promise<number>;
}

export function createThrottle(
  queue: Queue,
  environment: QueueEnvironment,
  pacing: Pacing,
): Throttle {
  const leftMs = (): number => Math.max(0, pacing.throttledUntil - environment.monotonic());

  function store(waitMs: number): void {
    const now = environment.now();
    const entries = [
      { cursor: { key: UNTIL_CURSOR, value: String(now + waitMs) } },
      { cursor: { key: LENGTH_CURSOR, value: String(waitMs) } },
    ];
    queue.append({ now, entries }).catch((error: unknown) => environment.noteWrite({ error }));
  }

  async function storedMs(): Promise<number> {
    const waitMs = Number((await queue.cursor({ key: UNTIL_CURSOR })) ?? 0) - environment.now();
    if (waitMs <= 0) return 0;
    // More can be left than was asked only if the wall clock has been set back.
    const lengthMs = Number((await queue.cursor({ key: LENGTH_CURSOR })) ?? Infinity);
    if (waitMs > lengthMs) store(lengthMs);
    return Math.min(waitMs, lengthMs);
  }

  function lengthen(waitMs: number): boolean {
    if (waitMs <= leftMs()) return false;
    pacing.throttledUntil = environment.monotonic() + waitMs;
    return true;
  }

  return {
    leftMs,
    extend(waitMs) {
      if (!lengthen(waitMs)) return false;
      store(waitMs);
      return true;
    },
    async load() {
      lengthen(await storedMs());
      return leftMs();
    },
  };
}
