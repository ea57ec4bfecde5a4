import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { createApi } from '../../adapter-kit/http.ts';
import { kindOf } from './channels.ts';
import { createClient } from './client.ts';
import { slackConfig, type SlackConfig, type SlackSettings } from './config.ts';
import { createContent } from './content.ts';
import { createOutbound } from './outbound.ts';
import { createSocketMode } from './socket-mode.ts';

export type { SlackClient } from './client.ts';
export type { SlackConfig };

/** A Slack app in one workspace, over Socket Mode. `turn.client` is a `SlackClient`. */
export const slack: AdapterDefinition<SlackConfig> = defineAdapter<SlackConfig, SlackSettings>({
  id: 'slack',
  capabilities: ['inbound', 'outbound'],
  schema: slackConfig,
  kindOf,
  create(context) {
    const api = createApi('Slack', context);
    const bot = createClient(context, api, 'token');
    const app = createClient(context, api, 'appToken');
    return {
      ...createSocketMode(context, bot, app),
      client: bot,
      message: createOutbound(context, api, bot),
      content: createContent(context.config, api, bot),
    };
  },
});
