import { z } from 'zod';
import { baseUrlOption, chatShape, msOption, type ChatConfig } from '../../adapter-kit/options.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import { callable, strictOptions } from '../../core/options.ts';
import { hasPortOrMount, listenShape } from '../../transports/webhook/listen-options.ts';
import { PORT_OR_MOUNT, type PlaceOptions } from '../../transports/webhook/listen-options.ts';
import type { WebSocketOptions } from '../../transports/websocket.ts';

function tokenOption(form: RegExp, error: string): z.ZodString {
  return z.string({ error }).trim().regex(form, error);
}

const APP_TOKEN = 'must be an app-level token from "Basic Information", which begins with xapp-';
const SIGNING_SECRET = 'must be the Signing Secret from "Basic Information"';

const signingSecret = z
  .string()
  .trim()
  .regex(/^(?!xox|xapp-)[!-~]+$/, SIGNING_SECRET);

/** The options of `slack`. */
export interface SlackOptions extends ChatConfig {
  /** The bot's token, `xoxb-…`. */
  token: string;
  /** For Socket Mode, an app-level token with `connections:write`, `xapp-…`. Give either this or `webhook`. */
  appToken?: string | undefined;
  /** Receives events, interactions and slash commands over HTTP. Default: over Socket Mode. */
  webhook?:
    | (PlaceOptions & {
        /** The app's signing secret. Give several while one replaces another. */
        secret: string | readonly string[];
      })
    | undefined;
  /**
   * Slash commands by name, with their descriptions. Only the app's manifest can declare them, so
   * the adapter logs the entries that it needs if the app has none. Default: none.
   */
  commands?: Record<string, string> | undefined;
  /**
   * What else reaches `onEvent`, as `platform` events: types of events or interactions, or subtypes
   * of messages, such as `app_home_opened`, `view_submission` or `channel_topic`. Default: none.
   */
  events?: readonly string[] | undefined;
  /** Makes each message in a channel the start of a thread, where it is answered. Default false. */
  replyInThread?: boolean | undefined;
  /**
   * The least time between two posts to one channel, in milliseconds. Default 1000. Edits are 1.2
   * times this apart across the workspace.
   */
  paceMs?: number | undefined;
  /** How long to keep looking for a send whose answer was lost, in milliseconds. Default 10,000. */
  settleMs?: number | undefined;
  /**
   * How far back to read history for messages that were missed without a connection, in milliseconds.
   * Default 0: they are not read.
   */
  catchUpMs?: number | undefined;
  /**
   * Which messages in channels the app is subscribed to, so that catching up admits no others:
   * `mentions` if it has only `app_mention`. It does not filter live events. Default `all`.
   */
  hears?: 'all' | 'mentions' | undefined;
  /** Replaces the `ws` constructor. It is given the `agent` that `proxy` and `tls` call for. */
  WebSocket?: WebSocketOptions['WebSocket'] | undefined;
}

/** The options of `slack` over Socket Mode. */
export interface SlackConfig extends SlackOptions {
  /** An app-level token with `connections:write`, `xapp-…`. */
  appToken: string;
}

export const slackConfig = strictOptions({
  name: z.string().optional(),
  token: tokenOption(
    /^(xoxe\.)?xoxb-[!-~]+$/,
    'must be the Bot User OAuth Token from "OAuth & Permissions", which begins with xoxb-',
  ).describe("The bot's token, xoxb-…"),
  appToken: tokenOption(/^xapp-[!-~]+$/, APP_TOKEN)
    .optional()
    .describe('For Socket Mode, an app-level token with connections:write, xapp-…'),
  webhook: strictOptions({
    ...listenShape,
    secret: z
      .union([signingSecret, z.array(signingSecret).min(1)], { error: SIGNING_SECRET })
      .describe("The app's signing secret, or several while one replaces another."),
  })
    .refine(hasPortOrMount, PORT_OR_MOUNT)
    .optional()
    .describe('Receive over HTTP, in place of Socket Mode.'),
  commands: z
    .record(z.string().regex(/^[\p{Ll}\p{Lo}\p{N}_-]{1,32}$/u), z.string().trim().min(1), {
      error: ({ code }) =>
        code === 'invalid_key'
          ? 'is not the name of a command. Write up to 32 small letters, digits, "-" or "_", with no slash.'
          : 'must be names with their descriptions, such as { start: "Show the menu" }',
    })
    .optional()
    .describe("Slash commands by name, with their descriptions. The app's manifest declares them."),
  events: z
    .array(z.string().regex(/^[a-z][a-z\d_.]*$/, 'must be a type, such as app_home_opened'))
    .default([])
    .describe('Other types of events and interactions that reach onEvent.'),
  replyInThread: z
    .boolean()
    .default(false)
    .describe('Makes each message in a channel the start of a thread, where it is answered.'),
  paceMs: msOption(1000, 'The least time between two posts to one channel'),
  settleMs: msOption(10_000, 'How long to keep looking for a send whose answer was lost'),
  catchUpMs: msOption(0, 'How far back to read history for messages that were missed'),
  hears: z
    .enum(['all', 'mentions'])
    .default('all')
    .describe(
      'Which messages in channels the app is subscribed to, so that catching up admits no others.',
    ),
  ...chatShape,
  baseUrl: baseUrlOption('https://slack.com/api'),
  fetch: callable<typeof fetch>().optional(),
  WebSocket: callable<NonNullable<WebSocketOptions['WebSocket']>>().optional(),
})
  .refine(({ appToken, webhook }) => appToken !== undefined || webhook !== undefined, {
    path: ['appToken'],
    message: `${APP_TOKEN}. To receive over HTTP instead, set "webhook".`,
  })
  .refine(({ appToken, webhook }) => appToken === undefined || webhook === undefined, {
    path: ['appToken'],
    message: 'is for Socket Mode, which "webhook" replaces. Leave one of them out.',
  });

export type SlackSettings = z.output<typeof slackConfig>;
export type SlackContext = AdapterContext<SlackSettings>;
