import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { defineAdapter, type AdapterDefinition } from '../../core/define-adapter.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Frame } from '../../core/transport.ts';
import { sse, websocket } from '../../transports/index.ts';
import { feedConfig, isWebSocket, type FeedConfig, type FeedSettings } from './config.ts';
import { createFieldReader, type FieldReader } from './fields.ts';

export type { FeedConfig };

/** `message.raw` of a feed. */
export interface FeedEvent {
  /** An SSE event's name. */
  readonly event?: string;
  /** An SSE event's own id. */
  readonly id?: string;
  /** Set when the frame was binary and not UTF-8, and `message.text` is therefore encoded. */
  readonly encoding?: 'base64';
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
export const feed: AdapterDefinition<FeedConfig> = defineAdapter<FeedConfig, FeedSettings>({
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
