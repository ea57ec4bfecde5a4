import type { IngressQueue } from '../../core/ingress-queue.ts';
import { OptionsError } from '../../core/options.ts';
import type { Queue } from '../../core/queue.ts';

export type QueueSource<Payload> =
  IngressQueue<Payload> | (() => IngressQueue<Payload> | Promise<IngressQueue<Payload>>);

export interface LazyQueue {
  /** Throws, or rejects, if the queue cannot be opened. The next use tries again. */
  open(): Queue | Promise<Queue>;
  /** Each call opens the queue first. */
  rows: Queue;
  /** Resolves when no opening is under way. */
  whenOpened(): Promise<unknown>;
}

export function isQueueSource(value: unknown): boolean {
  return typeof value === 'function' || Object(value).rows !== undefined;
}

/** A queue that is opened on first use. */
export function lazyQueue<Payload>(source: QueueSource<Payload>): LazyQueue {
  if (typeof source !== 'function')
    return { open: () => source.rows, rows: source.rows, whenOpened: async () => {} };

  let opened: Queue | undefined;
  let opening: Promise<Queue> | undefined;
  /** Each listener, with its unsubscribe function once the queue is open. */
  const watchers = new Map<() => void, (() => void) | undefined>();

  function setOpened(queue: IngressQueue<Payload>): Queue {
    opened = queue?.rows;
    if (!opened) throw new OptionsError('"queue" must return a queue from store.ingressQueue().');
    for (const listener of watchers.keys()) watchers.set(listener, opened.watch(listener));
    return opened;
  }

  const open = (): Queue | Promise<Queue> => {
    if (opened ?? opening) return opened ?? opening!;
    const result = source();
    return result instanceof Promise
      ? (opening = result.then(setOpened).finally(() => (opening = undefined)))
      : setOpened(result);
  };

  function watch(listener: () => void): () => void {
    watchers.set(listener, opened?.watch(listener));
    return () => {
      watchers.get(listener)?.();
      watchers.delete(listener);
    };
  }

  const rows = new Proxy({} as Queue, {
    get(_, name: Exclude<keyof Queue, 'address'>) {
      if (name === 'watch') return watch;
      if (name === 'isShared') return opened?.isShared;
      return async (request: never) => (opened ?? (await open()))[name](request);
    },
  });
  return { open, rows, whenOpened: async () => opening?.catch(() => {}) };
}
