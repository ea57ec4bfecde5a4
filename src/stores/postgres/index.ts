import type { Store } from '../../core/store.ts';
import { createStoreClient } from '../client.ts';
import { createDatabase } from './database.ts';
import type { SharingCall } from './encode.ts';
import { createEngine } from './engine.ts';
import { toSettings, type PostgresStoreOptions } from './options.ts';
import { createSharing, type PostgresSharing } from './sharing.ts';

export type { PostgresStoreOptions };

/**
 * The store for several hosts: a schema in PostgreSQL 13 or later, through the package pg. Any
 * number of runtimes may run on it at once. It connects, and creates its schema, on first use.
 */
export function postgresStore(options: PostgresStoreOptions): Store {
  const settings = toSettings(options);
  const db = createDatabase(settings);
  const client = createStoreClient<SharingCall>(
    (listener) => createEngine(db, settings, listener, (account) => sharing.leaseFreed(account)),
    { isShared: true },
  );
  const sharing: PostgresSharing = createSharing(client, settings.leaseMs);
  const pendingWarnings = [...db.warnings];
  return {
    ...client.store,
    sharing,
    acquire(onWarning) {
      if (onWarning) for (const warning of pendingWarnings.splice(0)) onWarning(warning);
      return client.store.acquire(onWarning);
    },
  };
}
