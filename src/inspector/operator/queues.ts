import { OptionsError, suggest } from '../../core/options.ts';
import type { Queue } from '../../core/queue.ts';
import type { QueueSummary, Store, StoredAccount } from '../../core/store.ts';
import { endpointOf, type Overview } from './overview.ts';

/** Names one endpoint's inbox or outbox. */
export interface QueueRef {
  endpoint: string;
  direction: 'in' | 'out';
}

/** An inbox or outbox, with its summary from the last read of the store. */
export interface QueueInfo extends QueueRef {
  rows: Queue;
  summary: QueueSummary;
}

/** One read of every queue's summary, which the further reads of a page or a command share. */
export interface StoreView {
  overview: Overview;
  queues: QueueInfo[];
}

export type QueueFilter = Partial<QueueRef>;

/** One page of a list that runs across several queues. */
export interface Range {
  skip: number;
  limit: number;
}

/** `expected` are endpoints that the filter may name although the store has no record of them. */
export function selectQueues(
  store: Store,
  accounts: StoredAccount[],
  expected: readonly string[],
  { endpoint, direction }: QueueFilter,
): QueueInfo[] {
  const known = [...new Set([...expected, ...accounts.map(endpointOf)])];
  if (endpoint !== undefined && !known.includes(endpoint)) {
    const advice = known.length > 0 ? suggest(endpoint, known) : 'The store is empty.';
    throw new OptionsError(`There is no endpoint "${endpoint}". ${advice}`);
  }
  return accounts
    .filter((account) => endpoint === undefined || endpointOf(account) === endpoint)
    .flatMap(({ inbox, outbox, ...address }) =>
      (direction ? [direction] : (['in', 'out'] as const)).map((each) => ({
        endpoint: endpointOf(address),
        direction: each,
        rows: store.queue({ ...address, direction: each }),
        summary: each === 'in' ? inbox : outbox,
      })),
    );
}
