import { z } from 'zod';
import { networkShape } from '../../core/network.ts';
import { callable, strictOptions } from '../../core/options.ts';
import { baseUrlOption, chatShape, type ChatConfig } from '../../adapter-kit/chat-options.ts';
import type { WebSocketOptions } from '../../transports/websocket.ts';

const BOT_TOKEN =
  'must be the Bot User OAuth Token from "OAuth & Permissions", which begins with xoxb-';
const APP_TOKEN = 'must be an app-level token from "Basic Information", which begins with xapp-';

/** The options of `slack`. */
export interface SlackConfig extends ChatConfig {
  /** The bot's token, `xoxb-…`. */
  token: string;
  /** An app-level token with `connections:write`, `xapp-…`. */
  appToken: string;
  /** Makes each message in a channel the start of a thread, where it is answered. Default false. */
  replyInThread?: boolean | undefined;
  /**
   * The least time between two posts to one channel, in milliseconds. Default 1000. Edits are 1.2
   * times this apart across the workspace.
   */
  paceMs?: number | undefined;
  /** How long to keep looking for a send whose answer was lost, in milliseconds. Default 10,000. */
  settleMs?: number | undefined;
  /** Replaces the `ws` constructor. It is given the `agent` that `proxy` and `tls` call for. */
  WebSocket?: WebSocketOptions['WebSocket'] | undefined;
}

export const slackConfig = strictOptions({
  name: z.string().optional(),
  token: z
    .string({ error: BOT_TOKEN })
    .trim()
    .regex(/^(xoxe\.)?xoxb-[!-~]+$/, BOT_TOKEN)
    .describe("The bot's token, xoxb-…"),
  appToken: z
    .string({ error: APP_TOKEN })
    .trim()
    .regex(/^xapp-[!-~]+$/, APP_TOKEN)
    .describe('An app-level token with connections:write, xapp-…'),
  replyInThread: z
    .boolean()
    .default(false)
    .describe('Makes each message in a channel the start of a thread, where it is answered.'),
  paceMs: z
    .number()
    .nonnegative()
    .default(1000)
    .describe('The least time between two posts to one channel, in milliseconds.'),
  settleMs: z
    .number()
    .nonnegative()
    .default(10_000)
    .describe('How long to keep looking for a send whose answer was lost, in milliseconds.'),
  ...chatShape,
  ...networkShape,
  baseUrl: baseUrlOption('https://slack.com/api'),
  fetch: callable<typeof fetch>().optional(),
  WebSocket: callable<NonNullable<WebSocketOptions['WebSocket']>>().optional(),
});

export type SlackSettings = z.output<typeof slackConfig>;
