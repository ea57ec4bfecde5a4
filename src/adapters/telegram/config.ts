import { isAbsolute } from 'node:path';
import type { Update } from '@grammyjs/types';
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

const DEFAULT_UPDATES = [
  'message',
  'edited_message',
  'channel_post',
  'edited_channel_post',
  'callback_query',
  'message_reaction',
  'my_chat_member',
  'chat_member',
  'shipping_query',
  'pre_checkout_query',
] as const;

/** Every kind of update. */
const UPDATE_KINDS = [
  ...DEFAULT_UPDATES,
  'business_connection',
  'business_message',
  'edited_business_message',
  'deleted_business_messages',
  'guest_message',
  'stopped_message_generation',
  'message_reaction_count',
  'inline_query',
  'chosen_inline_result',
  'purchased_paid_media',
  'poll',
  'poll_answer',
  'chat_join_request',
  'chat_boost',
  'removed_chat_boost',
  'managed_bot',
  'subscription',
] as const;

export type UpdateKind = Exclude<keyof Update, 'update_id'>;

/** This fails to compile if the Bot API's types have a kind that the list lacks, or the reverse. */
const updateKind = z.enum(UPDATE_KINDS) satisfies z.ZodEnum<{ [Kind in UpdateKind]: Kind }> &
  z.ZodType<UpdateKind>;

const DESCRIPTION = 'must be a description of 1 to 256 characters';

const commands = z
  .record(
    z.string().regex(/^[a-z\d_]{1,32}$/),
    z
      .string(DESCRIPTION)
      .trim()
      .regex(/^[\s\S]{1,256}$/u, DESCRIPTION),
    {
      error: ({ code }) =>
        code === 'invalid_key'
          ? 'is not the name of a command. Use 1 to 32 of a-z, 0-9 and "_", with no slash.'
          : 'must be names with their descriptions, such as { start: "Show the menu" }',
    },
  )
  .refine((given) => Object.keys(given).length <= 100, 'must have at most 100 commands');

const webhookSecret = z
  .string()
  .trim()
  .regex(/^[-\w]{1,256}$/, 'must be 1 to 256 letters, digits, "-" or "_"');

/** The options of `telegram`. */
export interface TelegramConfig extends ApiConfig {
  /** The bot's token, from BotFather. */
  token: string;
  /**
   * The kinds of update to receive. Default: messages, channel posts and their edits, presses,
   * reactions, changes of membership, and the two queries of a payment.
   */
  updates?: readonly (typeof UPDATE_KINDS)[number][] | undefined;
  /** The bot's menu of commands, as `{ start: 'Show the menu' }`. Default: the menu is left as it is. */
  commands?: Record<string, string> | undefined;
  /** Answers each press once it is stored. With `false`, the handler calls `answerCallbackQuery`. Default true. */
  answerPresses?: boolean | undefined;
  /** The payment provider's token, from BotFather. Default: invoices can be in Telegram Stars only. */
  providerToken?: string | undefined;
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
    .array(updateKind)
    .min(1, 'must list at least one kind')
    .default([...DEFAULT_UPDATES])
    .describe('The kinds of update to hear.'),
  commands: commands
    .optional()
    .describe("The bot's menu of commands: each name with its description."),
  answerPresses: z
    .boolean()
    .default(true)
    .describe('Answers each press once it is stored. If false, the handler must.'),
  providerToken: z
    .string()
    .trim()
    .min(1, 'must be the token that @BotFather gave for the payment provider')
    .optional()
    .describe("The payment provider's token, for invoices that are not in Telegram Stars."),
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
