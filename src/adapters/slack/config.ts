import { z } from 'zod';
import { baseUrlOption, chatShape, msOption, type ChatConfig } from '../../adapter-kit/options.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import { callable, strictOptions } from '../../core/options.ts';
import type { WebSocketOptions } from '../../transports/websocket.ts';

function tokenOption(form: RegExp, error: string): z.ZodString {
  return z.string({ error }).trim().regex(form, error);
}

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
  token: tokenOption(
    /^(xoxe\.)?xoxb-[!-~]+$/,
    'must be the Bot User OAuth Token from "OAuth & Permissions", which begins with xoxb-',
  ).describe("The bot's token, xoxb-…"),
  appToken: tokenOption(
    /^xapp-[!-~]+$/,
    'must be an app-level token from "Basic Information", which begins with xapp-',
  ).describe('An app-level token with connections:write, xapp-…'),
  replyInThread: z
    .boolean()
    .default(false)
    .describe('Makes each message in a channel the start of a thread, where it is answered.'),
  paceMs: msOption(1000, 'The least time between two posts to one channel'),
  settleMs: msOption(10_000, 'How long to keep looking for a send whose answer was lost'),
  ...chatShape,
  baseUrl: baseUrlOption('https://slack.com/api'),
  fetch: callable<typeof fetch>().optional(),
  WebSocket: callable<NonNullable<WebSocketOptions['WebSocket']>>().optional(),
});

export type SlackSettings = z.output<typeof slackConfig>;
export type SlackContext = AdapterContext<SlackSettings>;
