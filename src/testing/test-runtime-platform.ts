/** Reads what a bundled platform allows from its own adapter, which is made but never connected. */
import type { AdapterContext, AdapterIngress, AdapterInstance } from '../core/adapter.ts';
import type { PlatformTraits } from '../core/adapter.ts';
import { silentLogger } from '../core/logger.ts';
import type { ChannelMessageAdapter } from '../core/outbound.ts';
import type { TestPlatform } from './test-runtime-types.ts';

export interface Platform extends Pick<PlatformTraits, 'anonymous'> {
  readonly id: TestPlatform;
  readonly message: ChannelMessageAdapter;
  readonly maxDownloadBytes: number | undefined;
}

/** Each has the least config that its schema takes. */
const PLATFORMS: Record<TestPlatform, () => Promise<AdapterInstance>> = {
  telegram: async () => (await import('../adapters/telegram/index.ts')).telegram({ token: '1:a' }),
  discord: async () => (await import('../adapters/discord/index.ts')).discord({ token: 'MQ.a.a' }),
  slack: async () =>
    (await import('../adapters/slack/index.ts')).slack({ token: 'xoxb-a', appToken: 'xapp-a' }),
  onebot: async () =>
    (await import('../adapters/onebot/index.ts')).onebot({ url: 'ws://test.invalid' }),
  ntfy: async () =>
    (await import('../adapters/ntfy/index.ts')).ntfy({ url: 'http://test.invalid', topics: ['a'] }),
};

export const PLATFORM_IDS = Object.keys(PLATFORMS) as TestPlatform[];

export async function loadPlatform(id: TestPlatform): Promise<Platform> {
  const [plan] = await (await PLATFORMS[id]()).plan(silentLogger);
  const { name, config, anonymous } = plan!;
  const context: AdapterContext = {
    id: plan!.id,
    name,
    config,
    signal: AbortSignal.abort(),
    ingress: new Proxy({} as AdapterIngress, { get: () => () => {} }),
    logger: silentLogger,
    now: () => 0,
    monotonic: () => 0,
    within: () => new Promise(() => {}),
  };
  const { message } = await plan!.create(context);
  const maxDownloadBytes = config.maxDownloadBytes as number | undefined;
  return { id, anonymous, maxDownloadBytes, message: message! };
}

/** The calls of `own` that `real` also has, with the limits and rules of `real`, but not its pace. */
export function limitTo(
  real: ChannelMessageAdapter,
  own: ChannelMessageAdapter,
): ChannelMessageAdapter {
  const { pace: _, editPace: __, ...limits } = real.limits ?? {};
  const sends = Object.entries(own.send).filter(([kind]) => kind in real.send);
  return {
    id: own.id,
    send: Object.fromEntries(sends) as ChannelMessageAdapter['send'],
    edit: real.edit && own.edit?.bind(own),
    delete: real.delete && own.delete?.bind(own),
    actions: real.actions?.react && {
      ...own.actions,
      canReact: real.actions.canReact?.bind(real.actions),
    },
    buttons: real.buttons &&
      own.buttons && {
        ...real.buttons,
        remove: real.buttons.remove && own.buttons.remove?.bind(own.buttons),
      },
    markdown: real.markdown,
    limits,
    live: real.live?.capabilities?.draftPreview ? own.live : undefined,
    durableFinal: own.durableFinal,
  };
}
