// Each bundled adapter's config type is written by hand, for its doc comments. Its schema must agree.
import { expectTypeOf } from 'expect-type';
import type { z } from 'zod';
import type { DiscordConfig, discordConfig } from '../../dist/adapters/discord/config.js';
import type { FeedConfig, feedConfig } from '../../dist/adapters/feed/config.js';
import type { NtfyConfig, ntfyConfig } from '../../dist/adapters/ntfy/config.js';
import type { OneBotConfig, onebotConfig } from '../../dist/adapters/onebot/config.js';
import type { SlackOptions, slackConfig } from '../../dist/adapters/slack/config.js';
import type { TelegramConfig, telegramConfig } from '../../dist/adapters/telegram/config.js';
import type { WebhookConfig, webhookConfig } from '../../dist/adapters/webhook/config.js';

/** Every key, nested ones too, with whether it may be left out. */
type Outline<Type> = {
  [Key in keyof Type]-?: [
    isOptional: object extends Pick<Type, Key> ? true : false,
    within: NonNullable<Type[Key]> extends readonly unknown[] | string
      ? never
      : Outline<NonNullable<Type[Key]>>,
  ];
};
type Given<Schema> = Outline<Omit<z.input<Schema>, 'name'>>;

expectTypeOf<Outline<DiscordConfig>>().toEqualTypeOf<Given<typeof discordConfig>>();
expectTypeOf<Outline<FeedConfig>>().toEqualTypeOf<Given<typeof feedConfig>>();
expectTypeOf<Outline<NtfyConfig>>().toEqualTypeOf<Given<typeof ntfyConfig>>();
expectTypeOf<Outline<OneBotConfig>>().toEqualTypeOf<Given<typeof onebotConfig>>();
expectTypeOf<Outline<SlackOptions>>().toEqualTypeOf<Given<typeof slackConfig>>();
expectTypeOf<Outline<TelegramConfig>>().toEqualTypeOf<Given<typeof telegramConfig>>();
expectTypeOf<Outline<WebhookConfig>>().toEqualTypeOf<Given<typeof webhookConfig>>();
