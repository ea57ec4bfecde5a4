import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { createApi } from '../../adapter-kit/http.ts';
import { Recent } from '../../adapter-kit/recent.ts';
import type { Hearing } from '../../core/adapter.ts';
import { createAnswers } from './answers.ts';
import { createClient, redactRoutes } from './client.ts';
import { botIdOf, discordConfig, type DiscordConfig, type DiscordSettings } from './config.ts';
import { createContent } from './content.ts';
import { createGateway } from './gateway.ts';
import { createHistory } from './history.ts';
import { createInbound } from './inbound.ts';
import { Interactions } from './interactions.ts';
import { createOutbound } from './outbound.ts';

export type { DiscordClient, DiscordRequest } from './client.ts';
export { isDiscord } from './guard.ts';
export type { DiscordModal } from './modals.ts';
export type { DiscordConfig };

/** How long the report of the bot's own deletion is waited for. A resume can bring it late. */
const OWN_DELETION_MS = 10 * 60_000;

function hearsOf({ hearEdits, intents, events, modals }: DiscordSettings): Hearing[] {
  const heard: Hearing[] = ['mention', 'interaction', 'attachment', 'delete', 'join'];
  if (hearEdits) heard.push('edit');
  if (intents.includes('GuildMessageReactions')) heard.push('reaction');
  if (intents.includes('GuildMembers')) heard.push('leave');
  return events.length > 0 || modals ? [...heard, 'platform'] : heard;
}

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
    const api = { ...createApi('Discord', context), redact: redactRoutes };
    const client = createClient(context, api);
    const interactions = new Interactions(context, client);
    const deleted = new Recent<true>(OWN_DELETION_MS, context);
    const inbound = createInbound(context, interactions, deleted);
    const answers = createAnswers(context, client, interactions, deleted);
    context.ingress.scopeTo(botIdOf(config.token));
    return {
      ...createGateway(context, client, inbound),
      // Two connections would take the one stored session from each other.
      exclusive: true,
      hears: hearsOf(config),
      client,
      history: createHistory(context, client, inbound),
      message: createOutbound(context, client, answers),
      content: createContent(api, client, config),
    };
  },
});
