import { defineAdapter, type AdapterDefinition } from '../../core/define-adapter.ts';
import { createClient } from './client.ts';
import { telegramConfig, type TelegramConfig, type TelegramSettings } from './config.ts';
import { createContent } from './content.ts';
import { createInbound } from './inbound.ts';
import { createOutbound } from './outbound.ts';
import { byPolling } from './polling.ts';
import { byWebhook } from './webhook.ts';

export type { Update as TelegramUpdate } from '@grammyjs/types';
export type { TelegramClient } from './client.ts';
export type { TelegramConfig };

/** A Telegram bot. `message.raw` is a `TelegramUpdate`, and `turn.client` a `TelegramClient`. */
export const telegram: AdapterDefinition<TelegramConfig> = defineAdapter<
  TelegramConfig,
  TelegramSettings
>({
  id: 'telegram',
  capabilities: ['inbound', 'outbound'],
  schema: telegramConfig,
  create(context) {
    const { config } = context;
    const client = createClient(context);
    // A token begins with the bot's public id, which outlives a change of token.
    context.ingress.scopeTo(config.token.split(':')[0]!);
    return {
      ...(config.webhook ? byWebhook(config.webhook, config.updates, client) : byPolling(context)),
      exclusive: true,
      client,
      receive: createInbound(context, client),
      message: createOutbound(config, client),
      content: createContent(client),
    };
  },
});
