import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { defineAdapter } from '../../core/define-adapter.ts';
import type { InboundMessage } from '../../core/message.ts';
import { strictOptions } from '../../core/options.ts';
import type { Frame } from '../../core/transport.ts';
import { sse, websocket } from '../../transports/index.ts';
import { createFieldReader, type FieldReader } from './fields.ts';

const dottedPath = z.string().regex(/^[^.]+(\.[^.]+)*$/, 'must be a dotted path, such as data.id');

const feedConfig = strictOptions({
  name: z.string().optional(),
  url: z
    .url({
      protocol: /^(wss?|https?)$/,
      error: 'must begin with ws://, wss://, http:// or https://',
    })
    .describe('ws:// or wss:// for a WebSocket; http:// or https:// for SSE.'),
  headers: z
    .record(
      z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
      z
        .string()
        .trim()
        .regex(/^[\t -~]*$/, 'must be one line of ASCII'),
    )
    .default({})
    .describe('Sent with each connection.'),
  send: z
    .array(z.union([z.string(), z.looseObject({}), z.array(z.unknown())]), {
      error: 'must be a list of frames',
    })
    .default([])
    .describe('Frames to send on each connection. Text goes as it is, anything else as JSON.'),
  id: dottedPath
    .optional()
    .describe("Where a JSON frame holds its identity. Default: an SSE event's id."),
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
}).refine(({ url, send }) => send.length === 0 || isWebSocket(url), {
  path: ['send'],
  error: 'needs a WebSocket, since SSE only receives. Remove it, or use a ws:// address.',
});

export type FeedConfig = z.output<typeof feedConfig>;

/** `message.raw` of a feed. */
export interface FeedEvent {
  /** An SSE event's name. */
  readonly event?: string;
  /** An SSE event's own id. */
  readonly id?: string;
  /** Set when the frame was binary and not UTF-8, and `message.text` is therefore encoded. */
  readonly encoding?: 'base64';
}

function isWebSocket(url: string): boolean {
  return /^ws/i.test(url);
}

function toMessage({ data, event, id: eventId }: Frame, read: FieldReader): InboundMessage {
  const encoding = typeof data === 'string' || isUtf8(data) ? undefined : 'base64';
  const text = typeof data === 'string' ? data : Buffer.from(data).toString(encoding);
  const [id, lane = 'default'] = read(text);
  const raw: FeedEvent = { event, id: eventId, encoding };
  // A frame that has no identity is never taken for a duplicate.
  return { id: id ?? (eventId || randomUUID()), conversation: { id: lane }, text, raw };
}

/** Any WebSocket or SSE source, inbound only. Each frame is a message. */
export const feed = defineAdapter({
  id: 'feed',
  capabilities: ['inbound'],
  schema: feedConfig,
  create({ config, ingress, logger }) {
    const { url, headers, maxFrameBytes, heartbeat, dataTimeoutMs } = config;
    const read = createFieldReader(config, logger);
    let hasSeenId = false;
    return {
      transport: (isWebSocket(url) ? websocket : sse)({ url, headers, maxFrameBytes }),
      heartbeat,
      dataTimeoutMs,
      async handshake(link) {
        for (const frame of config.send) {
          await link.send(typeof frame === 'string' ? frame : JSON.stringify(frame));
        }
      },
      receive(frame, link) {
        const admitted = ingress.admit(
          toMessage(frame, read),
          frame.id ? { cursor: frame.id } : undefined,
        );
        hasSeenId ||= Boolean(frame.id);
        // Without a cursor, reconnecting would not bring a refused frame back, and would lose more.
        // The runtime counts and logs the refusal.
        return hasSeenId || link.cursor ? admitted : admitted.catch(() => {});
      },
    };
  },
});
