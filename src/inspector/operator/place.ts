import { OptionsError, suggest } from '../../core/options.ts';
import type { Queue } from '../../core/queue.ts';
import type { QueueSummary, Store, StoredAccount } from '../../core/store.ts';
import type { LetterRef } from './letter.ts';
import { endpointOf } from './overview.ts';

/** One endpoint's inbox or outbox. */
export interface Place extends Omit<LetterRef, 'id'> {
  queue: Queue;
  summary: QueueSummary;
}

export interface PlaceFilter {
  endpoint?: string | undefined;
  direction?: 'in' | 'out' | undefined;
}

/** A part of a list that runs across several queues. */
export interface Range {
  skip: number;
  limit: number;
}

/** `expected` are endpoints that may be named although the store has never heard of them. */
export function placesOf(
  store: Store,
  accounts: StoredAccount[],
  expected: readonly string[],
  { endpoint, direction }: PlaceFilter,
): Place[] {
  const known = [...new Set([...expected, ...accounts.map(endpointOf)])];
  if (endpoint !== undefined && !known.includes(endpoint)) {
    const advice = known.length > 0 ? suggest(endpoint, known) : 'The store is empty.';
    throw new OptionsError(`There is no endpoint "${endpoint}". ${advice}`);
  }
  return accounts
    .filter((account) => endpoint === undefined || endpointOf(account) === endpoint)
    .flatMap(({ inbox, outbox, ...address }) =>
      (direction ? [direction] : (['in', 'out'] as const)).map((way) => ({
        endpoint: endpointOf(address),
        direction: way,
        queue: store.queue({ ...address, direction: way }),
        summary: way === 'in' ? inbox : outbox,
      })),
    );
}
