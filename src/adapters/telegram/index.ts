import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { BotLoops } from './bot-loops.ts';
import { kindOf } from './chat-id.ts';
import { createClient } from './client.ts';
import { botIdOf, telegramConfig, type TelegramConfig, type TelegramSettings } from './config.ts';
import { createContent } from './content.ts';
import { createInbound } from './inbound.ts';
import { createOutbound } from './outbound.ts';
import { receiveByPolling } from './polling.ts';
import { Poster } from './post.ts';
import { receiveByWebhook } from './webhook.ts';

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
  kindOf,
  create(context) {
    const { config } = context;
    const loops = new BotLoops(context);
    const poster = new Poster();
    const client = createClient(context, (chat) => loops.recordSend(chat));
    context.ingress.scopeTo(botIdOf(config));
    return {
      ...(config.webhook
        ? receiveByWebhook(config.webhook, config.updates, client)
        : receiveByPolling(context)),
      exclusive: true,
      client,
      receive: createInbound(context, client, loops, poster),
      message: createOutbound(context, client, poster),
      content: createContent(client, config.maxDownloadBytes),
    };
  },
});
