import type pg from 'pg';
import type { QueueAddress } from '../../core/queue.ts';
import type { Database } from './database.ts';
import { claimableQueues } from './reads.ts';

/** What has changed in an account: one of its queues, or its lease. */
export type Topic = QueueAddress['direction'] | 'lease';

/** Taken at import, so that an application's fake timers cannot stop the polling. */
const { setInterval: startInterval, clearInterval: stopInterval } = globalThis;

/**
 * Reports other hosts' changes, using LISTEN. It also polls, since a transaction pooler delivers no
 * notifications and a broken connection misses some. Returns a function that unsubscribes.
 */
export function listenForChanges(
  db: Database,
  sessionId: string,
  pollMs: number,
  onChange: (account: string, topic: Topic) => void,
): () => void {
  let listener: pg.Client | undefined;
  let isPolling = false;

  function drop(client: pg.Client | undefined): void {
    if (listener === client) listener = undefined;
    client?.end().catch(() => {});
  }

  async function listen(): Promise<void> {
    const client = (listener = db.newClient());
    client.on('error', () => drop(client));
    client.on('notification', ({ payload = '' }) => {
      const [sender, account = '', topic] = payload.split(' ');
      if (sender !== sessionId) onChange(account, topic as Topic);
    });
    try {
      await client.connect();
      await client.query(`LISTEN ${db.schema}`);
      (client as pg.Client & { unref(): void }).unref();
    } catch {
      drop(client);
    }
  }

  async function poll(): Promise<void> {
    if (!listener) void listen();
    if (isPolling) return;
    isPolling = true;
    // The next real call reports whatever is wrong with the database.
    for (const [account, direction] of await claimableQueues(db, pollMs).catch(() => []))
      onChange(account, direction);
    isPolling = false;
  }

  void listen();
  const timer = startInterval(() => void poll(), pollMs).unref();
  return () => {
    stopInterval(timer);
    drop(listener);
  };
}
