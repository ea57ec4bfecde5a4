import { z } from 'zod';
import { chatShape } from '../../adapter-kit/options.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import { networkShape, type NetworkOptions } from '../../core/network.ts';
import { strictOptions } from '../../core/options.ts';

type EventName = 'notice' | 'request' | `${'notice' | 'request'}.${string}`;

const EVENT_NAME =
  'must be a name such as notice.notify.poke, notice.group_upload or request.friend';
const eventType = z.enum(['notice', 'request']);
/** A name ends with the type of a notice or request. Only `notify` has a further part. */
const eventName = z.templateLiteral([eventType, '.', z.string().regex(/^(?:notify\.)?\w+$/)]);

/** The options of `onebot`, named as OneBot servers name them. */
export interface OneBotConfig extends NetworkOptions {
  /** How to connect. Default `ws`, which dials a WebSocket server, and is the only way. */
  connection?: 'ws' | undefined;
  /** The server's address, which must carry both calls and events. */
  url: string;
  /** The server's token. Default: none, with a warning. */
  access_token?: string | undefined;
  /** The wait before each new attempt, in milliseconds. Default 5000. */
  reconnect_interval?: number | undefined;
  /** The time between pings, in milliseconds. Default 30,000; 0 is off. */
  heartbeat_interval?: number | undefined;
  /**
   * The notices and requests that reach `onEvent` as `platform` events, such as `notice.notify.poke`
   * or `request.friend`. A bare `notice` or `request` gives them all to `onMessage` instead. Default: none.
   */
  events?: readonly EventName[] | undefined;
  /** Longer replies are split, counting UTF-16 units. Default: never. */
  max_text_length?: number | undefined;
  /** The largest attachment that is fetched, in bytes. Default 25 MiB. */
  maxDownloadBytes?: number | undefined;
}

export const onebotConfig = strictOptions({
  name: z.string().optional(),
  connection: z
    .literal('ws', 'must be "ws": turn on the WebSocket server of your OneBot implementation')
    .default('ws')
    .describe('How to connect. Hawser dials a WebSocket server.'),
  url: z
    .url({ protocol: /^wss?$/, error: 'must be a WebSocket address, such as ws://127.0.0.1:6700' })
    .refine(
      (url) => !/^\w+:\/\/[^/]+\/(api|event)\/?(\?|$)/.test(url),
      'must carry both calls and events. Remove /api or /event from it.',
    )
    .describe("The server's address."),
  access_token: z
    .string()
    .trim()
    .regex(/^[ -~]*$/, 'must be one line of ASCII')
    .optional()
    .describe("The server's token. Empty means none."),
  reconnect_interval: z
    .number()
    .positive()
    .default(5000)
    .describe('The wait before each new attempt, in milliseconds.'),
  heartbeat_interval: z
    .number()
    .nonnegative()
    .default(30_000)
    .describe('The time between pings, in milliseconds. 0 is off.'),
  events: z
    .array(z.union([eventType, eventName], EVENT_NAME))
    .default([])
    .describe(
      'The notices and requests for onEvent, such as notice.notify.poke. A bare notice or request gives them all to onMessage.',
    ),
  max_text_length: z
    .int()
    .min(4)
    .optional()
    .describe('Longer replies are split, counting UTF-16 units. Default: never.'),
  maxDownloadBytes: chatShape.maxDownloadBytes,
  ...networkShape,
});

export type OneBotSettings = z.output<typeof onebotConfig>;
export type OneBotContext = AdapterContext<OneBotSettings>;
