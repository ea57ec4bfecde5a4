import type { Update } from '@grammyjs/types';
import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { createGuard, type PlatformGuard } from '../../adapter-kit/narrow.ts';
import type { Hearing } from '../../core/adapter.ts';
import type { Identity } from './addressee.ts';
import { BotLoops } from './bot-loops.ts';
import { kindOf } from './chat-id.ts';
import { createClient, type TelegramClient } from './client.ts';
import { botIdOf, telegramConfig, type TelegramConfig, type TelegramSettings } from './config.ts';
import type { UpdateKind } from './config.ts';
import { createContent } from './content.ts';
import { createHandshake } from './handshake.ts';
import { createInbound } from './inbound.ts';
import { createOutbound } from './outbound.ts';
import { receiveByPolling } from './polling.ts';
import { Poster } from './post.ts';
import { receiveByWebhook } from './webhook.ts';

export type { Update as TelegramUpdate } from '@grammyjs/types';
export { invoice, type TelegramInvoice } from './invoice.ts';
export type { TelegramClient, TelegramConfig };

/** Whether a message, an event or a turn is on Telegram. It types `raw` as a `TelegramUpdate`, and `client` as a `TelegramClient`. */
export const isTelegram: PlatformGuard<'telegram', Update, TelegramClient> =
  createGuard('telegram');

function hearsOf({ updates }: TelegramSettings): Hearing[] {
  const given = (kind: UpdateKind, ...heard: Hearing[]): Hearing[] =>
    updates.includes(kind) ? heard : [];
  return [
    ...given('message', 'mention', 'attachment', 'join', 'leave', 'platform'),
    ...given('edited_message', 'edit'),
    ...given('message_reaction', 'reaction'),
  ];
}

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
    const me: Identity = { id: Number(botIdOf(config)) };
    context.ingress.scopeTo(botIdOf(config));
    return {
      ...(config.webhook ? receiveByWebhook(config.webhook) : receiveByPolling(context)),
      handshake: createHandshake(context, client, me),
      hears: hearsOf(config),
      exclusive: true,
      client,
      receive: createInbound(context, client, loops, poster, me),
      message: createOutbound(context, client, poster),
      content: createContent(client, config.maxDownloadBytes),
    };
  },
});
