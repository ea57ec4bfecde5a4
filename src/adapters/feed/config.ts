import { z } from 'zod';
import { headersOption } from '../../adapter-kit/options.ts';
import type { HeartbeatOptions } from '../../core/connection/options.ts';
import { networkShape, type NetworkOptions } from '../../core/network.ts';
import { strictOptions } from '../../core/options.ts';
import { PROTOCOL_NAME } from '../../transports/subprotocols.ts';

const dottedPath = z.string().regex(/^[^.]+(\.[^.]+)*$/, 'must be a dotted path, such as data.id');

const protocol = z.string().regex(PROTOCOL_NAME, 'must be one name, with no space or comma');

const protocolsOption = z.union(
  [
    protocol,
    z.array(protocol).refine((all) => new Set(all).size === all.length, 'must name each once'),
  ],
  'must be a name with no space or comma, or a list of such names',
);

/** The options of `feed`. */
export interface FeedConfig extends NetworkOptions {
  /** `ws://` or `wss://` for a WebSocket; `http://` or `https://` for SSE. */
  url: string;
  /** Sent with each connection. Default: none. */
  headers?: Record<string, string> | undefined;
  /** WebSocket subprotocols to offer, such as `graphql-transport-ws`. Default: none. */
  protocols?: string | readonly string[] | undefined;
  /** Frames to send on each connection. Text goes as it is, anything else as JSON. Default: none. */
  send?: readonly (string | object)[] | undefined;
  /** A dotted path to a JSON frame's identity, such as `data.id`. Default: an SSE event's id and content. */
  id?: string | undefined;
  /** A dotted path to a JSON frame's conversation. Default: one for all. */
  lane?: string | undefined;
  /** The largest frame, in bytes. Default 16 MiB. */
  maxFrameBytes?: number | undefined;
  /** Reconnects after this long without a frame, in milliseconds. Default: never. */
  dataTimeoutMs?: number | undefined;
  /** The watchdog that replaces a frozen source. Default: a check every 30 seconds, and 2 misses. */
  heartbeat?: Omit<HeartbeatOptions, 'life'> | undefined;
}

export const feedConfig = strictOptions({
  name: z.string().optional(),
  url: z
    .url({
      protocol: /^(wss?|https?)$/,
      error: 'must begin with ws://, wss://, http:// or https://',
    })
    .describe('ws:// or wss:// for a WebSocket; http:// or https:// for SSE.'),
  headers: headersOption.default({}).describe('Sent with each connection.'),
  protocols: protocolsOption.optional().describe('WebSocket subprotocols to offer.'),
  ...networkShape,
  send: z
    .array(z.union([z.string(), z.looseObject({}), z.array(z.unknown())]), {
      error: 'must be a list of frames',
    })
    .default([])
    .describe('Frames to send on each connection. Text goes as it is, anything else as JSON.'),
  id: dottedPath
    .optional()
    .describe("Where a JSON frame holds its identity. Default: an SSE event's id and content."),
  lane: dottedPath.optional().describe('Where a JSON frame names its conversation.'),
  maxFrameBytes: z.int().positive().optional().describe('The largest frame. Default 16 MiB.'),
  dataTimeoutMs: z
    .number()
    .nonnegative()
    .optional()
    .describe('Reconnects after this long without a frame, in milliseconds. Default: never.'),
  heartbeat: strictOptions({
    intervalMs: z
      .number()
      .positive()
      .optional()
      .describe('The time between checks, in milliseconds.'),
    watchdogMisses: z
      .int()
      .nonnegative()
      .optional()
      .describe('Silent checks to bear. 0 is no limit.'),
  }).optional(),
})
  .refine(({ url, send }) => send.length === 0 || isWebSocket(url), {
    path: ['send'],
    error: 'needs a WebSocket, since SSE only receives. Remove it, or use a ws:// address.',
  })
  .refine(({ url, protocols }) => protocols === undefined || isWebSocket(url), {
    path: ['protocols'],
    error: 'needs a WebSocket, since SSE has no subprotocols. Remove it, or use a ws:// address.',
  });

export type FeedSettings = z.output<typeof feedConfig>;

export function isWebSocket(url: string): boolean {
  return /^ws/i.test(url);
}
