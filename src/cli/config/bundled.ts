import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Starter } from '../../adapter-kit/starter.ts';
import type { AdapterInstance } from '../../core/adapter.ts';

/** What the command needs of an adapter's definition, whatever its config. */
export interface AnyAdapter {
  (config: never): AdapterInstance;
  readonly schema: StandardSchemaV1 | undefined;
}

interface Bundled {
  /** Its folder in `src/adapters`, whose `index.ts` exports the adapter under the same name. */
  folder: string;
  starter(): Promise<{ starter: Starter }>;
}

/** The adapters that a config can name without a `module`. */
export const bundledAdapters: Record<string, Bundled> = {
  discord: { folder: 'discord', starter: () => import('../../adapters/discord/starter.ts') },
  feed: { folder: 'feed', starter: () => import('../../adapters/feed/starter.ts') },
  napcat: { folder: 'onebot', starter: () => import('../../adapters/onebot/starter.ts') },
  ntfy: { folder: 'ntfy', starter: () => import('../../adapters/ntfy/starter.ts') },
  slack: { folder: 'slack', starter: () => import('../../adapters/slack/starter.ts') },
  onebot: { folder: 'onebot', starter: () => import('../../adapters/onebot/starter.ts') },
  telegram: { folder: 'telegram', starter: () => import('../../adapters/telegram/starter.ts') },
  webhook: { folder: 'webhook', starter: () => import('../../adapters/webhook/starter.ts') },
};

export async function loadAdapter({ folder }: Bundled): Promise<AnyAdapter> {
  return (await import(`../../adapters/${folder}/index.ts`))[folder];
}
