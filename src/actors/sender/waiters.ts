import type { Progress } from '../../messages/intent.ts';

/** How an intent ended, as the send that ended it knew it. */
export interface Ending {
  progress: Progress;
  thrown: unknown;
}

/** `unsettled`: look in the store. */
export type News = Ending | 'withdrawn' | 'unsettled';

export interface Waiter {
  news: Promise<News>;
  release(news?: News): void;
}

interface Entry {
  signal: AbortSignal | undefined;
  release(news?: News): void;
}

/** The callers who are waiting to hear of intents. */
export interface Waiters {
  /** With `to`, the caller wants an answer as soon as that destination must wait. */
  add(id: string, options?: { to?: string; signal?: AbortSignal }): Waiter;
  settle(id: string, news: News): void;
  /** Answers the impatient callers of one destination, or of all. */
  mustWait(to?: string): void;
  isAborted(id: string): boolean;
  ids(): string[];
}

function file(index: Map<string, Set<Entry>>, key: string, entry: Entry): () => void {
  const entries = index.get(key) ?? new Set();
  index.set(key, entries.add(entry));
  return () => {
    if (entries.delete(entry) && entries.size === 0) index.delete(key);
  };
}

export function createWaiters(): Waiters {
  const byId = new Map<string, Set<Entry>>();
  const byDestination = new Map<string, Set<Entry>>();

  return {
    add(id, { to, signal } = {}) {
      let resolve: (news: News) => void;
      const news = new Promise<News>((settle) => (resolve = settle));
      function release(made: News = 'unsettled'): void {
        for (const unfile of filed) unfile?.();
        resolve(made);
      }
      const entry: Entry = { signal, release };
      const filed = [
        file(byId, id, entry),
        to === undefined ? undefined : file(byDestination, to, entry),
      ];
      return { news, release };
    },
    settle: (id, news) => byId.get(id)?.forEach((entry) => entry.release(news)),
    mustWait(to) {
      const groups = to === undefined ? [...byDestination.values()] : [byDestination.get(to)];
      for (const entries of groups) entries?.forEach((entry) => entry.release());
    },
    isAborted: (id) => [...(byId.get(id) ?? [])].some(({ signal }) => signal?.aborted),
    ids: () => [...byId.keys()],
  };
}
