import { GatewayDispatchEvents } from 'discord-api-types/v10';
import { z } from 'zod';
import { baseUrlOption, chatShape, msOption, type ChatConfig } from '../../adapter-kit/options.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import { callable, strictOptions, suggest } from '../../core/options.ts';
import type { WebSocketOptions } from '../../transports/websocket.ts';
import { DEFAULT_INTENTS, INTENTS, type Intent } from './intents.ts';
import { modalsOption, type DiscordModal } from './modals.ts';

type EventName = Exclude<`${GatewayDispatchEvents}`, 'READY' | 'RESUMED'>;

const EVENTS = Object.values<string>(GatewayDispatchEvents).filter(
  (name) => name !== 'READY' && name !== 'RESUMED',
) as EventName[];

const COMMAND_NAME = /^[-_'\p{L}\p{N}\p{sc=Deva}\p{sc=Thai}]{1,32}$/u;
const DESCRIBE_IT = 'must be a description of 1 to 100 characters';

const commandsOption = z
  .record(
    z.string().refine((name) => COMMAND_NAME.test(name) && name === name.toLowerCase()),
    z.string({ error: DESCRIBE_IT }).trim().min(1, DESCRIBE_IT).max(100, DESCRIBE_IT),
    {
      error: ({ code }) =>
        code === 'invalid_key'
          ? 'is no name for a command. Use up to 32 lower-case letters, digits, "-" and "_", with no slash.'
          : 'must be names with their descriptions, such as { start: "Show the menu" }',
    },
  )
  .refine((all) => Object.keys(all).length <= 100, 'must have at most 100 commands');

/** A token begins with the bot's public id in base64, which outlives a change of token. */
export function botIdOf(token: string): string {
  return Buffer.from(token.split('.', 1)[0]!, 'base64').toString();
}

/** The options of `discord`. */
export interface DiscordConfig extends ChatConfig {
  /** The bot's token, from the application's Bot page. */
  token: string;
  /**
   * What the gateway sends. Default: Guilds, GuildMessages, DirectMessages, MessageContent,
   * GuildMessageReactions and DirectMessageReactions.
   */
  intents?: readonly Intent[] | undefined;
  /**
   * Slash commands to register, as each name with its description. Commands that were registered
   * elsewhere are left alone. Default: nothing is registered or removed.
   */
  commands?: Record<string, string> | undefined;
  /**
   * Forms, each under the command (`/feedback`) or the button's value that opens it in place of a
   * turn. What is submitted reaches `onEvent` as a `platform` event. Default: none.
   */
  modals?: Record<string, DiscordModal> | undefined;
  /** Further dispatches that reach `onEvent` as `platform` events, such as `GUILD_BAN_ADD`. Default: none. */
  events?: readonly EventName[] | undefined;
  /** How long Discord is trusted to drop a repeated send, in milliseconds. Default 120,000. */
  nonceWindowMs?: number | undefined;
  /**
   * How far back to read history for messages that were missed between two sessions, in milliseconds.
   * Default 0: they are not read.
   */
  catchUpMs?: number | undefined;
  /** Replaces the `ws` constructor. It is given the `agent` that `proxy` and `tls` call for. */
  WebSocket?: WebSocketOptions['WebSocket'] | undefined;
}

export const discordConfig = strictOptions({
  name: z.string().optional(),
  token: z
    .string({ error: "must be the token from the application's Bot page" })
    .trim()
    .overwrite((token) => token.replace(/^Bot\s+/i, ''))
    .refine(
      (token) => /^[\w=-]+\.[\w-]+\.[\w-]+$/.test(token) && /^\d+$/.test(botIdOf(token)),
      "must be the token from the application's Bot page, in three parts joined by dots, not the client secret or public key",
    )
    .describe("The bot's token."),
  intents: z
    .array(
      z.enum(INTENTS, { error: ({ input }) => `is no intent. ${suggest(String(input), INTENTS)}` }),
    )
    // The list itself, so that the gateway can tell it from one that was given.
    .default(() => DEFAULT_INTENTS)
    .describe('What the gateway sends. MessageContent must be enabled on the Bot page.'),
  commands: commandsOption
    .optional()
    .describe('Slash commands to register, as each name with its description.'),
  modals: modalsOption
    .optional()
    .describe("Forms, each under the command (/name) or the button's value that opens it."),
  events: z
    .array(
      z.enum(EVENTS, { error: ({ input }) => `is no event. ${suggest(String(input), EVENTS)}` }),
    )
    .default([])
    .describe('Further dispatches that reach onEvent as platform events.'),
  nonceWindowMs: msOption(120_000, 'How long Discord is trusted to drop a repeated send'),
  catchUpMs: msOption(0, 'How far back to read history for messages that were missed'),
  ...chatShape,
  baseUrl: baseUrlOption('https://discord.com/api'),
  fetch: callable<typeof fetch>().optional(),
  WebSocket: callable<NonNullable<WebSocketOptions['WebSocket']>>().optional(),
});

export type DiscordSettings = z.output<typeof discordConfig>;
export type DiscordContext = AdapterContext<DiscordSettings>;
