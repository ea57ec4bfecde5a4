import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { createApi } from '../../adapter-kit/http.ts';
import { createGuard, type PlatformGuard } from '../../adapter-kit/narrow.ts';
import type { Hearing } from '../../core/adapter.ts';
import { kindOf } from './channels.ts';
import { createClient, type SlackClient } from './client.ts';
import { slackConfig, type SlackConfig, type SlackOptions, type SlackSettings } from './config.ts';
import { createContent } from './content.ts';
import { createOwnDeletions } from './deletions.ts';
import { catchingUp, createHistory } from './history.ts';
import { createInbound } from './inbound.ts';
import { createOutbound } from './outbound.ts';
import type { SlackRaw } from './payloads.ts';
import { createResponses } from './responses.ts';
import { createSocketMode } from './socket-mode.ts';
import { receiveByWebhook } from './webhook.ts';

export type { SlackCommand, SlackInteraction } from './payloads.ts';
export type { SlackClient, SlackConfig, SlackOptions, SlackRaw };

/** Whether a message, an event or a turn is on Slack. Its `raw` is then a `SlackRaw`, and its `client` a `SlackClient`. */
export const isSlack: PlatformGuard<'slack', SlackRaw, SlackClient> = createGuard('slack');

/** The app's manifest must subscribe to each, too. */
function hearsOf({ hearEdits, events }: SlackSettings): Hearing[] {
  const heard: Hearing[] = [
    'mention',
    'interaction',
    'attachment',
    'reaction',
    'delete',
    'join',
    'leave',
  ];
  if (hearEdits) heard.push('edit');
  return events.length > 0 ? [...heard, 'platform'] : heard;
}

const definition = defineAdapter<SlackOptions, SlackSettings>({
  id: 'slack',
  capabilities: ['inbound', 'outbound'],
  schema: slackConfig,
  kindOf,
  create(context) {
    const { config } = context;
    const api = createApi('Slack', context);
    const deletions = createOwnDeletions(context);
    const responses = createResponses(context, api);
    const bot = createClient(context, api, 'token');
    const inbound = createInbound(context, bot, responses, deletions);
    return {
      ...catchingUp(
        context,
        config.webhook
          ? receiveByWebhook(config.webhook, inbound)
          : createSocketMode(context, inbound, createClient(context, api, 'appToken')),
      ),
      // Two endpoints cannot serve one path.
      exclusive: config.webhook !== undefined,
      hears: hearsOf(config),
      client: bot,
      history: createHistory(context, bot, inbound),
      message: createOutbound(context, api, bot, responses, deletions),
      content: createContent(config, api, bot),
    };
  },
});

/** A Slack app in one workspace, over Socket Mode or HTTP. `turn.client` is a `SlackClient`. */
export const slack: AdapterDefinition<SlackOptions> & AdapterDefinition<SlackConfig> =
  // It takes every `SlackConfig`, but a schema's type cannot be narrowed without a cast.
  definition as AdapterDefinition<SlackOptions> & AdapterDefinition<SlackConfig>;
