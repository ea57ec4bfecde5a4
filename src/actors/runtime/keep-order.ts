import type { Entry, EntryResult } from '../../core/queue.ts';
import type { Gate } from './gate.ts';

interface OrderedOffers extends Pick<Gate, 'cursor'> {
  /** A promise must not reject. */
  offer(entry: Entry | Promise<Entry>): Promise<EntryResult>;
}

/** Passes calls to the gate in the order they were made, although an entry may not be ready yet. */
export function keepOrder(gate: Pick<Gate, 'offer' | 'cursor'>): OrderedOffers {
  /** Resolves once every call so far has been passed on. Absent if none is waiting. */
  let last: Promise<unknown> | undefined;

  function inOrder<Value, Result>(
    value: Value | Promise<Value>,
    call: (value: Value) => Promise<Result>,
  ): Promise<Result> {
    if (!last && !(value instanceof Promise)) return call(value);
    return new Promise((resolve) => {
      const passed: Promise<unknown> = (last = Promise.all([value, last]).then(([ready]) => {
        if (last === passed) last = undefined;
        resolve(call(ready));
      }));
    });
  }

  const offer = (entry: Entry): Promise<EntryResult> => gate.offer(entry);
  return {
    offer: (entry) => inOrder(entry, offer),
    cursor: (key) => inOrder(key, () => gate.cursor(key)),
  };
}
