import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { baseUrlOption, chatShape, type ApiConfig } from '../../adapter-kit/options.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import { FETCH_CONFLICT, hasNoFetchConflict, networkShape } from '../../core/network.ts';
import { callable, strictOptions } from '../../core/options.ts';
import {
  hasPortOrMount,
  PORT_OR_MOUNT,
  listenShape,
} from '../../transports/webhook/listen-options.ts';
import type { PlaceOptions } from '../../transports/webhook/listen-options.ts';

/** The kinds of update that can start a turn. */
export const UPDATE_KINDS = [
  'message',
  'edited_message',
  'channel_post',
  'edited_channel_post',
  'callback_query',
] as const;

const webhookSecret = z
  .string()
  .trim()
  .regex(/^[-\w]{1,256}$/, 'must be 1 to 256 letters, digits, "-" or "_"');

/** The options of `telegram`. */
export interface TelegramConfig extends ApiConfig {
  /** The bot's token, from BotFather. */
  token: string;
  /** The kinds of update to receive. Default: all five. */
  updates?: readonly (typeof UPDATE_KINDS)[number][] | undefined;
  /**
   * Whether other bots' messages start turns. Default: they do, until 20 of them have been answered
   * within a minute in a chat where no person spoke. `true` has no such limit.
   */
  hearBots?: boolean | undefined;
  /** The folder of a Bot API server run with `--local`, as an absolute path. Default: no local file is read. */
  localFiles?: string | undefined;
  /** The largest attachment that is fetched, in bytes. Default 25 MiB; Telegram's own server stops at 20 MB. */
  maxDownloadBytes?: number | undefined;
  /** How long Telegram holds each poll, from 1000 to 50,000 milliseconds. Default 30,000. */
  pollWaitMs?: number | undefined;
  /** The least time between two sends. */
  pace?:
    | {
        /** Milliseconds, in one chat. Default 1000. */
        perChatMs?: number | undefined;
        /** Milliseconds, over all chats. Default 34. */
        overallMs?: number | undefined;
      }
    | undefined;
  /** Receives by webhook. Default: by long polling. */
  webhook?:
    | (PlaceOptions & {
        /** What Telegram must send with each update. Of several, the first is registered. */
        secret: string | readonly string[];
        /** The public address to register. Default: nothing is registered. */
        url?: string | undefined;
        /** Updates that Telegram may deliver at once, up to 100. Above 1 they can change order. Default 1. */
        maxConnections?: number | undefined;
      })
    | undefined;
}

export const telegramConfig = strictOptions({
  name: z.string().optional(),
  token: z
    .string({ error: 'must be the token that @BotFather gave the bot' })
    .trim()
    .regex(/^\d+:[-\w]+$/, 'must be the token from @BotFather alone: digits, a colon, then letters')
    .describe("The bot's token, from @BotFather."),
  baseUrl: baseUrlOption('https://api.telegram.org').describe('The Bot API server.'),
  fetch: callable<typeof fetch>().optional(),
  ...networkShape,
  updates: z
    .array(z.enum(UPDATE_KINDS))
    .min(1, 'must list at least one kind')
    .default([...UPDATE_KINDS])
    .describe('The kinds of update to hear.'),
  hearBots: z
    .boolean()
    .optional()
    .describe(
      "Lets other bots' messages start turns. Left out, they do until it looks like a loop.",
    ),
  localFiles: z
    .string()
    .refine(isAbsolute, 'must be an absolute path')
    .optional()
    .describe('The folder of a Bot API server run with --local, whose files may be read.'),
  maxDownloadBytes: chatShape.maxDownloadBytes,
  pollWaitMs: z
    .number()
    .min(1000)
    .max(50_000)
    .default(30_000)
    .describe('How long Telegram holds each poll, in milliseconds.'),
  pace: strictOptions({
    perChatMs: z.number().nonnegative().default(1000),
    overallMs: z.number().nonnegative().default(34),
  })
    .prefault({})
    .describe('The least time between two sends, in milliseconds.'),
  webhook: strictOptions({
    ...listenShape,
    secret: z
      .union([webhookSecret, z.array(webhookSecret).min(1)], {
        error: 'must be 1 to 256 letters, digits, "-" or "_", or a list of such secrets',
      })
      .describe('What Telegram must send with each update. Of several, the first is registered.'),
    url: z
      .url({ protocol: /^https?$/, error: 'must be the public address, such as https://host/path' })
      .optional()
      .describe('The public address to register. Without it, nothing is registered.'),
    maxConnections: z
      .int()
      .min(1)
      .max(100)
      .default(1)
      .describe('Updates that Telegram may deliver at once. Above 1 they can change order.'),
  })
    .refine(hasPortOrMount, PORT_OR_MOUNT)
    .optional()
    .describe('Receive by webhook, in place of long polling.'),
}).refine(hasNoFetchConflict, FETCH_CONFLICT);

export type TelegramSettings = z.output<typeof telegramConfig>;
export type TelegramContext = AdapterContext<TelegramSettings>;

/** A token begins with the bot's public id, which outlives a change of token. */
export function botIdOf({ token }: Pick<TelegramSettings, 'token'>): string {
  return token.split(':')[0]!;
}
