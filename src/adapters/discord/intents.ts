/** The intents, which choose what the gateway sends. */
import { GatewayIntentBits } from 'discord-api-types/v10';

export type Intent = keyof typeof GatewayIntentBits;

export const INTENTS = Object.keys(GatewayIntentBits).filter((key) => !/^\d/.test(key)) as Intent[];

/** The default of release 0.1.0, whose sessions are still resumed. */
export const EARLIER_DEFAULT_INTENTS: readonly Intent[] = [
  'Guilds',
  'GuildMessages',
  'DirectMessages',
  'MessageContent',
];

export const DEFAULT_INTENTS: Intent[] = [
  ...EARLIER_DEFAULT_INTENTS,
  'GuildMessageReactions',
  'DirectMessageReactions',
];

/** Discord sends an event that matches only to a session with one of these intents. */
const NEEDS: readonly [RegExp, ...Intent[]][] = [
  [/^GUILD_MEMBER_/, 'GuildMembers'],
  [/^GUILD_(AUDIT_LOG|BAN)_/, 'GuildModeration'],
  [/^GUILD_(EMOJIS|STICKERS|SOUNDBOARD)_/, 'GuildExpressions'],
  [/INTEGRATION/, 'GuildIntegrations'],
  [/^WEBHOOKS_/, 'GuildWebhooks'],
  [/^INVITE_/, 'GuildInvites'],
  [/^VOICE_(STATE|CHANNEL_EFFECT)_/, 'GuildVoiceStates'],
  [/^PRESENCE_/, 'GuildPresences'],
  [/^TYPING_/, 'GuildMessageTyping', 'DirectMessageTyping'],
  [/^GUILD_SCHEDULED_EVENT_/, 'GuildScheduledEvents'],
  [/^AUTO_MODERATION_RULE_/, 'AutoModerationConfiguration'],
  [/^AUTO_MODERATION_ACTION_/, 'AutoModerationExecution'],
  [/^MESSAGE_POLL_/, 'GuildMessagePolls', 'DirectMessagePolls'],
  [/^MESSAGE_REACTION_/, 'GuildMessageReactions', 'DirectMessageReactions'],
  [/^MESSAGE_/, 'GuildMessages', 'DirectMessages'],
  [/^CHANNEL_PINS_/, 'Guilds', 'DirectMessages'],
  [/^(GUILD_(ROLE_)?(CREATE|UPDATE|DELETE)$|CHANNEL_|THREAD_|STAGE_)/, 'Guilds'],
];

export function toBits(intents: readonly Intent[]): number {
  return intents.reduce((all, name) => all | GatewayIntentBits[name], 0);
}

/** The intent that must be added before this event can arrive, if any. */
export function findMissingIntent(event: string, intents: readonly Intent[]): Intent | undefined {
  const [, ...enough] = NEEDS.find(([pattern]) => pattern.test(event)) ?? [];
  return toBits(enough) & toBits(intents) ? undefined : enough[0];
}
