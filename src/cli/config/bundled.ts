import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { AdapterInstance } from '../../core/adapter.ts';

/** What the command needs of an adapter's definition, whatever its config. */
export interface AnyAdapter {
  (config: never): AdapterInstance;
  readonly schema: StandardSchemaV1 | undefined;
}

/** The adapters that a config can name without a `module`. */
export const bundledAdapters: Record<string, () => Promise<AnyAdapter>> = {
  discord: async () => (await import('../../adapters/discord/index.ts')).discord,
  feed: async () => (await import('../../adapters/feed/index.ts')).feed,
  napcat: async () => (await import('../../adapters/onebot/index.ts')).onebot,
  ntfy: async () => (await import('../../adapters/ntfy/index.ts')).ntfy,
  slack: async () => (await import('../../adapters/slack/index.ts')).slack,
  onebot: async () => (await import('../../adapters/onebot/index.ts')).onebot,
  telegram: async () => (await import('../../adapters/telegram/index.ts')).telegram,
  webhook: async () => (await import('../../adapters/webhook/index.ts')).webhook,
};
