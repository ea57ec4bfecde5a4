import { GatewayIntentBits } from 'discord-api-types/v10';
import { z } from 'zod';
import { baseUrlOption, chatShape, msOption, type ChatConfig } from '../../adapter-kit/options.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import { callable, strictOptions, suggest } from '../../core/options.ts';
import type { WebSocketOptions } from '../../transports/websocket.ts';

type Intent = keyof typeof GatewayIntentBits;

const INTENTS = Object.keys(GatewayIntentBits).filter((key) => !/^\d/.test(key)) as Intent[];

/** A token begins with the bot's public id in base64, which outlives a change of token. */
export function botIdOf(token: string): string {
  return Buffer.from(token.split('.', 1)[0]!, 'base64').toString();
}

/** The options of `discord`. */
export interface DiscordConfig extends ChatConfig {
  /** The bot's token, from the application's Bot page. */
  token: string;
  /** What the gateway sends. Default: Guilds, GuildMessages, DirectMessages and MessageContent. */
  intents?: readonly Intent[] | undefined;
  /** How long Discord is trusted to drop a repeated send, in milliseconds. Default 120,000. */
  nonceWindowMs?: number | undefined;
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
    .default(['Guilds', 'GuildMessages', 'DirectMessages', 'MessageContent'])
    .describe('What the gateway sends. MessageContent must be enabled on the Bot page.'),
  nonceWindowMs: msOption(120_000, 'How long Discord is trusted to drop a repeated send'),
  ...chatShape,
  baseUrl: baseUrlOption('https://discord.com/api'),
  fetch: callable<typeof fetch>().optional(),
  WebSocket: callable<NonNullable<WebSocketOptions['WebSocket']>>().optional(),
});

export type DiscordSettings = z.output<typeof discordConfig>;
export type DiscordContext = AdapterContext<DiscordSettings>;
