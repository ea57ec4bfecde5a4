import type { Store } from '../../core/store.ts';
import type { HostFactory } from '../calls.ts';
import { createFront } from '../front.ts';

export function createSqliteStore(createHost: HostFactory): Store {
  return createFront(createHost).store;
}
