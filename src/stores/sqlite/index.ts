import { nonBlank, parseOptions, strictOptions } from '../../core/options.ts';
import type { Store } from '../../core/store.ts';
import { createStoreClient } from '../client.ts';
import { createRunner } from './runner.ts';

/** The options of `sqliteStore`. */
export interface SqliteStoreOptions {
  /** The file, created if missing, on a local disk. `:memory:` keeps nothing past the process. */
  path: string;
}

const schema = strictOptions({ path: nonBlank });

/**
 * The default store: one SQLite file, synced at every commit. One process at a time runs on it, and
 * any number may look at it or add to it. It opens on first use.
 */
export function sqliteStore(options: SqliteStoreOptions): Store {
  const { path } = parseOptions('sqliteStore', schema, options);
  return createStoreClient((listener) => createRunner(path, listener)).store;
}
