import type { Store } from '../../core/store.ts';
import { createFront } from '../front.ts';
import { createDatabase } from './database.ts';
import { createEngine } from './engine.ts';
import { toSettings, type PostgresStoreOptions } from './options.ts';
import type { SharingCall } from './requests.ts';
import { createSharing, type PostgresSharing } from './sharing.ts';

export type { PostgresStoreOptions };

/**
 * The store for several hosts: a schema in PostgreSQL 13 or later, through the package pg. Any
 * number of runtimes may run on it at once. It connects, and creates its schema, on first use.
 */
export function postgresStore(options: PostgresStoreOptions): Store {
  const settings = toSettings(options);
  const db = createDatabase(settings);
  const front = createFront<SharingCall>(
    (listener) => createEngine(db, settings, listener, (account) => sharing.leaseFreed(account)),
    { isShared: true },
  );
  const sharing: PostgresSharing = createSharing(front, settings.leaseMs);
  const unsaid = [...db.warnings];
  return {
    ...front.store,
    sharing,
    acquire(onWarning) {
      if (onWarning) for (const warning of unsaid.splice(0)) onWarning(warning);
      return front.store.acquire(onWarning);
    },
  };
}
