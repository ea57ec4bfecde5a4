import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Starter } from '../../adapter-kit/starter.ts';
import type { AdapterInstance } from '../../core/adapter.ts';

/** What the command needs of an adapter's definition, whatever its config. */
export interface AnyAdapter {
  (config: never): AdapterInstance;
  readonly schema: StandardSchemaV1 | undefined;
}

interface Bundled {
  adapter: AnyAdapter & { readonly id: string };
}

/** The adapters for which `hawser init` can write a bot. */
export const bundledPlatforms: Record<string, () => Promise<Bundled & { starter: Starter }>> = {
  discord: () => import('../../adapters/discord/starter.ts'),
  feed: () => import('../../adapters/feed/starter.ts'),
  napcat: () => import('../../adapters/onebot/starter.ts'),
  ntfy: () => import('../../adapters/ntfy/starter.ts'),
  slack: () => import('../../adapters/slack/starter.ts'),
  onebot: () => import('../../adapters/onebot/starter.ts'),
  telegram: () => import('../../adapters/telegram/starter.ts'),
  webhook: () => import('../../adapters/webhook/starter.ts'),
};

/** The adapters that a config can name without a `module`. Each is loaded only when it is named. */
export const bundledAdapters: Record<string, () => Promise<Bundled>> = {
  ...bundledPlatforms,
  local: async () => ({ adapter: (await import('../../adapters/local/index.ts')).local }),
};

/** The names that `hawser init` offers. `napcat` is another name for `onebot`. */
export const PLATFORMS: string[] = Object.keys(bundledPlatforms)
  .filter((name) => name !== 'napcat')
  .sort();
