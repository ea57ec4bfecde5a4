import type { QueueAddress, QueueOperations, RequestOf } from '../core/queue.ts';

/** Each `Queue` object has its own handle, so that it can avoid waking its own watchers. */
export interface WatchHandle {
  watch: (listener: () => void) => () => void;
  /** Wakes the watchers that may have something new to claim because of this call. */
  wakeAfter(name: keyof QueueOperations, request: object): void;
}

export interface Watchers {
  handle(address: QueueAddress): WatchHandle;
  wake(address: QueueAddress): void;
  wakeAll(): void;
}

interface Watcher {
  handle: WatchHandle;
  listener: () => void;
}

/** A discard brings nothing to claim, but it changes the counts that a watcher keeps. */
const WAKING = new Set<keyof QueueOperations>(['append', 'resubmit', 'withdraw', 'discard']);

function keyOf({ channel, accountId, direction }: QueueAddress): string {
  return JSON.stringify([channel, accountId, direction]);
}

/** The listeners in this process that wait for a queue to change. */
export function createWatchers(): Watchers {
  const byQueue = new Map<string, Set<Watcher>>();

  function wake(key: string, except?: WatchHandle): void {
    for (const { handle, listener } of byQueue.get(key) ?? []) if (handle !== except) listener();
  }

  return {
    wake: (address) => wake(keyOf(address)),
    wakeAll: () => byQueue.forEach((_, key) => wake(key)),
    handle(address) {
      const key = keyOf(address);
      const outbox = keyOf({ ...address, direction: 'out' });
      const handle: WatchHandle = {
        watch(listener) {
          const watcher = { handle, listener };
          const watchers = byQueue.get(key) ?? new Set();
          byQueue.set(key, watchers.add(watcher));
          return () => {
            if (watchers.delete(watcher) && watchers.size === 0) byQueue.delete(key);
          };
        },
        wakeAfter(name, request) {
          if (WAKING.has(name)) wake(key);
          if (name !== 'exchange') return;
          const { writes } = request as RequestOf<'exchange'>;
          // An exchange claims after it writes, so its caller needs no waking.
          if (writes.length > 0) wake(key, handle);
          if (writes.some(({ settlement }) => settlement.effects?.outbound?.length)) wake(outbox);
        },
      };
      return handle;
    },
  };
}
