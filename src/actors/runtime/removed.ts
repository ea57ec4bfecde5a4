import type { AccountAddress, Counts } from '../../core/queue.ts';
import type { Store } from '../../core/store.ts';
import { toStoredStatus, type RemovedStatus } from './status.ts';

/** What is still stored for endpoints that are no longer configured. While the store fails, the last count stands. */
export interface Removed {
  /** Those that have queued or dead rows, timers or questions. */
  list(isConfigured: (id: string) => boolean): RemovedStatus[];
  countAll(): Promise<void>;
  /** Resolves to whether its queues are known to have no unfinished rows. */
  count(address: AccountAddress): Promise<boolean>;
  /** Counts the listed ones again, since an operator or another host can change their rows. */
  recount(isConfigured: (id: string) => boolean): Promise<void>;
}

export function createRemoved(store: Store): Removed {
  const counted = new Map<string, { address: AccountAddress; status: RemovedStatus }>();

  function note({ channel, accountId }: AccountAddress, inbox: Counts, outbox: Counts): void {
    const id = `${channel}~${accountId}`;
    const status = { id, ...toStoredStatus(inbox, outbox) };
    const rows = inbox.backlog + inbox.failed + outbox.backlog + outbox.failed;
    if (rows + status.timers + status.questions === 0) counted.delete(id);
    else counted.set(id, { address: { channel, accountId }, status });
  }

  function count(address: AccountAddress): Promise<boolean> {
    return Promise.all([
      store.queue({ ...address, direction: 'in' }).count({}),
      store.queue({ ...address, direction: 'out' }).count({}),
    ]).then(
      ([inbox, outbox]) => {
        note(address, inbox, outbox);
        return inbox.backlog + outbox.backlog === 0;
      },
      () => false,
    );
  }

  return {
    count,
    list: (isConfigured) =>
      [...counted.values()].map(({ status }) => status).filter(({ id }) => !isConfigured(id)),
    countAll: () =>
      store.accounts().then(
        (stored) => stored.forEach((account) => note(account, account.inbox, account.outbox)),
        () => {},
      ),
    async recount(isConfigured) {
      const listed = [...counted.values()].filter(({ status }) => !isConfigured(status.id));
      await Promise.all(listed.map(({ address }) => count(address)));
    },
  };
}
