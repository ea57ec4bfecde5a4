import type { Store } from '../core/store.ts';
import { postgresStore, type PostgresStoreOptions } from '../stores/postgres/index.ts';
import { sqliteStore } from '../stores/sqlite/index.ts';

/** The absolute path of a SQLite file, or a PostgreSQL store's options. */
export type StoreConfig = string | (PostgresStoreOptions & { url: string });

export function openStore(store: StoreConfig): Store {
  return typeof store === 'string' ? sqliteStore({ path: store }) : postgresStore(store);
}

/** For a log. It holds no credentials. */
export function nameOf(store: StoreConfig): string {
  return typeof store === 'string' ? store : store.url.split('?')[0]!.replace(/\/\/.*@/, '//');
}
