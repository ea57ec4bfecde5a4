import { defineAdapter, type AdapterDefinition } from '../../core/define-adapter.ts';
import { sse, websocket } from '../../transports/index.ts';
import { feedConfig, isWebSocket, type FeedConfig, type FeedSettings } from './config.ts';
import { createReader } from './to-message.ts';

export type { FeedConfig };
export type { FeedEvent } from './to-message.ts';

/** Any WebSocket or SSE source, inbound only. Each frame is a message. */
export const feed: AdapterDefinition<FeedConfig> = defineAdapter<FeedConfig, FeedSettings>({
  id: 'feed',
  capabilities: ['inbound'],
  schema: feedConfig,
  create({ config, ingress, logger }) {
    const { url, headers, maxFrameBytes, heartbeat, dataTimeoutMs } = config;
    const read = createReader(config, logger);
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
        const admitted = ingress.admit(read(frame), frame.id ? { cursor: frame.id } : undefined);
        hasSeenId ||= Boolean(frame.id);
        // Without a cursor, reconnecting would not bring a refused frame back, and would lose more.
        // The runtime counts and logs the refusal.
        return hasSeenId || link.cursor ? admitted : admitted.catch(() => {});
      },
    };
  },
});
