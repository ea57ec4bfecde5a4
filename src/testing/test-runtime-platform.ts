/** Reads what a bundled platform allows from its own adapter, which is made but never connected. */
import { loadEndpoint } from '../actors/runtime/outside/message-adapter.ts';
import type { AdapterEndpoint, AdapterInstance, EndpointPlan } from '../core/adapter.ts';
import type { Hearing, PlatformTraits } from '../core/adapter.ts';
import { silentLogger } from '../core/logger.ts';
import type { ChannelMessageAdapter } from '../core/outbound.ts';
import type { TestPlatform } from './test-runtime-types.ts';

export interface Platform
  extends Pick<PlatformTraits, 'anonymous'>, Pick<AdapterEndpoint, 'history'> {
  readonly hears: readonly Hearing[];
  readonly id: TestPlatform;
  readonly message: ChannelMessageAdapter;
  readonly maxDownloadBytes: number | undefined;
}

/** Each has every ability turned on. */
const PLATFORMS: Record<TestPlatform, () => Promise<AdapterInstance>> = {
  telegram: async () => (await import('../adapters/telegram/index.ts')).telegram({ token: '1:a' }),
  async discord() {
    const { discord } = await import('../adapters/discord/index.ts');
    const intents = ['Guilds', 'GuildMembers', 'GuildMessages', 'GuildMessageReactions'] as const;
    return discord({ token: 'MQ.a.a', intents, events: ['GUILD_UPDATE'], catchUpMs: 1 });
  },
  async slack() {
    const { slack } = await import('../adapters/slack/index.ts');
    return slack({ token: 'xoxb-a', appToken: 'xapp-a', events: ['pin_added'], catchUpMs: 1 });
  },
  async onebot() {
    const { onebot } = await import('../adapters/onebot/index.ts');
    return onebot({ url: 'ws://test.invalid', events: ['notice.notify.poke'] });
  },
  ntfy: async () =>
    (await import('../adapters/ntfy/index.ts')).ntfy({ url: 'http://test.invalid', topics: ['a'] }),
};

export const PLATFORM_IDS = Object.keys(PLATFORMS) as TestPlatform[];

export async function loadPlatform(id: TestPlatform): Promise<Platform> {
  const [plan] = (await (await PLATFORMS[id]()).plan(silentLogger)) as [EndpointPlan];
  const { message, hears = [], history } = await loadEndpoint(plan);
  const maxDownloadBytes = plan.config.maxDownloadBytes as number | undefined;
  return { id, anonymous: plan.anonymous, maxDownloadBytes, message: message!, hears, history };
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
