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

function addTo(index: Map<string, Set<Waiter>>, key: string, waiter: Waiter): () => void {
  const waiters = index.get(key) ?? new Set();
  index.set(key, waiters.add(waiter));
  return () => {
    if (waiters.delete(waiter) && waiters.size === 0) index.delete(key);
  };
}

/** The callers who are waiting for intents to end. */
export class Waiters {
  readonly #byId = new Map<string, Set<Waiter>>();
  readonly #byDestination = new Map<string, Set<Waiter>>();

  /** With `to`, the caller wants an answer as soon as that destination must wait. */
  add(id: string, { to, signal }: { to?: string; signal?: AbortSignal } = {}): Waiter {
    let resolve: (result: WaitResult) => void;
    const result = new Promise<WaitResult>((settle) => (resolve = settle));
    function release(value: WaitResult = 'unsettled'): void {
      for (const remove of removers) remove();
      resolve(value);
    }
    const waiter: Waiter = { result, signal, release };
    const removers = [addTo(this.#byId, id, waiter)];
    if (to !== undefined) removers.push(addTo(this.#byDestination, to, waiter));
    return waiter;
  }

  settle(id: string, result: WaitResult): void {
    this.#byId.get(id)?.forEach((waiter) => waiter.release(result));
  }

  /** Answers the callers who gave this `to`, or else all who gave one. */
  mustWait(to?: string): void {
    const groups =
      to === undefined ? [...this.#byDestination.values()] : [this.#byDestination.get(to)];
    for (const waiters of groups) waiters?.forEach((waiter) => waiter.release());
  }

  isAborted(id: string): boolean {
    return [...(this.#byId.get(id) ?? [])].some(({ signal }) => signal?.aborted);
  }

  ids(): string[] {
    return [...this.#byId.keys()];
  }
}
