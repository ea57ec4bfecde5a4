import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { createApi } from '../../adapter-kit/http.ts';
import { createClient } from './client.ts';
import { botIdOf, discordConfig, type DiscordConfig, type DiscordSettings } from './config.ts';
import { createContent } from './content.ts';
import { createGateway } from './gateway.ts';
import { createOutbound } from './outbound.ts';

export type { DiscordClient, DiscordRequest } from './client.ts';
export type { DiscordConfig };

/** A Discord bot. Each channel or thread is a conversation, and `turn.client` a `DiscordClient`. */
export const discord: AdapterDefinition<DiscordConfig> = defineAdapter<
  DiscordConfig,
  DiscordSettings
>({
  id: 'discord',
  capabilities: ['inbound', 'outbound'],
  schema: discordConfig,
  // A direct chat's id looks like any other channel's.
  kindOf: () => undefined,
  create(context) {
    const { config } = context;
    const api = createApi('Discord', context);
    const client = createClient(context, api);
    context.ingress.scopeTo(botIdOf(config.token));
    return {
      ...createGateway(context, client),
      // Two connections would take the one stored session from each other.
      exclusive: true,
      client,
      message: createOutbound(context, client),
      content: createContent(api, client, config.maxDownloadBytes),
    };
  },
});
