import type { AccountAddress, Counts, Store } from '../../core/store.ts';
import { toQueueStatus, type RemovedStatus } from './status.ts';

/** What is still stored for endpoints that are no longer configured. While the store fails, the last count stands. */
export interface Removed {
  /** Those that have queued or dead rows. */
  list(isConfigured: (id: string) => boolean): RemovedStatus[];
  countAll(): Promise<void>;
  count(address: AccountAddress): Promise<void>;
}

export function createRemoved(store: Store): Removed {
  const counted = new Map<string, RemovedStatus>();

  function note({ channel, accountId }: AccountAddress, inbox: Counts, outbox: Counts): void {
    const id = `${channel}~${accountId}`;
    if ([inbox, outbox].every(({ backlog, failed }) => backlog + failed === 0)) counted.delete(id);
    else counted.set(id, { id, inbox: toQueueStatus(inbox), outbox: toQueueStatus(outbox) });
  }

  return {
    list: (isConfigured) => [...counted.values()].filter(({ id }) => !isConfigured(id)),
    countAll: () =>
      store.accounts().then(
        (stored) => stored.forEach((account) => note(account, account.inbox, account.outbox)),
        () => {},
      ),
    count: (address) =>
      Promise.all([
        store.queue({ ...address, direction: 'in' }).count({}),
        store.queue({ ...address, direction: 'out' }).count({}),
      ]).then(
        ([inbox, outbox]) => note(address, inbox, outbox),
        () => {},
      ),
  };
}
