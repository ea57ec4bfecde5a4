import { z } from 'zod';
import { chatShape, msOption } from '../../adapter-kit/options.ts';
import type { AdapterContext } from '../../core/adapter.ts';
import { networkShape, type NetworkOptions } from '../../core/network.ts';
import { strictOptions } from '../../core/options.ts';

export const TOPIC = /^[-\w]{1,64}$/;
const HOUR_MS = 3_600_000;

/** The options of `ntfy`. */
export interface NtfyConfig extends NetworkOptions {
  /** The server's address, without a topic. */
  url: string;
  /** The topics to subscribe to. Each is one conversation. */
  topics: readonly string[];
  /** An access token. Default: none, as when it is empty. */
  token?: string | undefined;
  /** Where to begin in a topic that has no stored position. Default `now`. */
  since?: 'now' | 'all' | undefined;
  /** Takes the order of live messages from the server's cache, at one request a burst. Default true. */
  checkOrder?: boolean | undefined;
  /** How long a send whose answer was lost may still land, in milliseconds. Default 2000. */
  settleMs?: number | undefined;
  /** The server's `cache-duration`, in milliseconds. Older sends cannot be read back. Default 12 hours. */
  cacheMs?: number | undefined;
  /** The server's `keepalive-interval`, in milliseconds. Default 45,000. */
  keepaliveMs?: number | undefined;
  /** The least time between two updates of drafts, over all topics, in milliseconds. Default 10,000. */
  draftIntervalMs?: number | undefined;
  /** Longer text is split. One less than the server's `message-size-limit`. Default 4095. */
  maxTextBytes?: number | undefined;
  /** The largest attachment that is fetched, in bytes. Default 25 MiB. */
  maxDownloadBytes?: number | undefined;
}

export const ntfyConfig = strictOptions({
  name: z.string().optional(),
  url: z
    .url({
      protocol: /^https?$/,
      error: "must be the server's address, such as https://ntfy.example.org",
    })
    .describe("The server's address, without a topic."),
  topics: z
    .array(z.string().regex(TOPIC, 'a topic is 1 to 64 letters, digits, "-" or "_"'), {
      error: 'must be a list of topics, such as [alerts, help]',
    })
    .min(1, 'must list at least one topic')
    .transform((topics) => [...new Set(topics)])
    .describe('The topics to hear. Each is one conversation.'),
  token: z
    .string()
    .trim()
    .regex(/^[!-~]*$/, 'must be an access token, without spaces')
    .optional()
    .describe('An access token. Empty means none.'),
  since: z
    .enum(['now', 'all'])
    .default('now')
    .describe('Where to begin in a topic that has no stored position.'),
  checkOrder: z
    .boolean()
    .default(true)
    .describe("Takes the order of live messages from the server's cache, at one request a burst."),
  settleMs: msOption(2000, 'How long a send whose answer was lost may still land'),
  cacheMs: z
    .number()
    .nonnegative()
    .default(12 * HOUR_MS)
    .describe("The server's cache-duration, in milliseconds. Older sends cannot be read back."),
  keepaliveMs: z
    .number()
    .positive()
    .default(45_000)
    .describe("The server's keepalive-interval, in milliseconds."),
  // Each update is a message to ntfy, which by default allows one every 5 s. Half are left for replies.
  draftIntervalMs: msOption(
    10_000,
    'The least time between two updates of drafts, over all topics',
  ),
  // ntfy turns a body of 4,096 bytes or more into an attachment.
  maxTextBytes: z
    .int()
    .min(4)
    .default(4095)
    .describe("Longer text is split. One less than the server's message-size-limit."),
  maxDownloadBytes: chatShape.maxDownloadBytes,
  ...networkShape,
});

export type NtfySettings = z.output<typeof ntfyConfig>;
export type NtfyContext = AdapterContext<NtfySettings>;
