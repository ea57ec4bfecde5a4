import type { Progress } from '../../messages/intent.ts';

/** How an intent ended. `thrown` is the adapter's last error, if this process saw one. */
export interface SendEnd {
  progress: Progress;
  thrown?: unknown;
}

/** After `unsettled`, the caller must read the intent's state from the store. */
export type WaitResult = SendEnd | 'withdrawn' | 'unsettled';

export interface Waiter {
  result: Promise<WaitResult>;
  signal: AbortSignal | undefined;
  release(result?: WaitResult): void;
}

/** The callers who are waiting for intents to end. */
export interface Waiters {
  /** With `to`, the caller wants an answer as soon as that destination must wait. */
  add(id: string, options?: { to?: string; signal?: AbortSignal }): Waiter;
  settle(id: string, result: WaitResult): void;
  /** Answers the callers who gave this `to`, or else all who gave one. */
  mustWait(to?: string): void;
  isAborted(id: string): boolean;
  ids(): string[];
}

function addTo(index: Map<string, Set<Waiter>>, key: string, waiter: Waiter): () => void {
  const waiters = index.get(key) ?? new Set();
  index.set(key, waiters.add(waiter));
  return () => {
    if (waiters.delete(waiter) && waiters.size === 0) index.delete(key);
  };
}

export function createWaiters(): Waiters {
  const byId = new Map<string, Set<Waiter>>();
  const byDestination = new Map<string, Set<Waiter>>();

  return {
    add(id, { to, signal } = {}) {
      let resolve: (result: WaitResult) => void;
      const result = new Promise<WaitResult>((settle) => (resolve = settle));
      function release(value: WaitResult = 'unsettled'): void {
        for (const remove of removers) remove?.();
        resolve(value);
      }
      const waiter: Waiter = { result, signal, release };
      const removers = [
        addTo(byId, id, waiter),
        to === undefined ? undefined : addTo(byDestination, to, waiter),
      ];
      return waiter;
    },
    settle: (id, result) => byId.get(id)?.forEach((waiter) => waiter.release(result)),
    mustWait(to) {
      const groups = to === undefined ? [...byDestination.values()] : [byDestination.get(to)];
      for (const waiters of groups) waiters?.forEach((waiter) => waiter.release());
    },
    isAborted: (id) => [...(byId.get(id) ?? [])].some(({ signal }) => signal?.aborted),
    ids: () => [...byId.keys()],
  };
}
