import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import type { Transport } from '../../core/transport.ts';
import { sse, websocket } from '../../transports/index.ts';
import { feedConfig, isWebSocket, type FeedConfig, type FeedSettings } from './config.ts';
import { createReceiver, type Receiver } from './receiver.ts';

export type { FeedConfig };
export type { FeedEvent } from './to-message.ts';

/** Prepares the receiver before each connection. A short stream could end during a handshake, and lose its frames. */
function withPrepare(transport: Transport, receiver: Receiver): Transport {
  return {
    ...transport,
    connect: (dial) => receiver.prepare(dial.cursor).then(() => transport.connect(dial)),
  };
}

/** Any WebSocket or SSE source, inbound only. Each frame is a message. */
export const feed: AdapterDefinition<FeedConfig> = defineAdapter<FeedConfig, FeedSettings>({
  id: 'feed',
  capabilities: ['inbound'],
  schema: feedConfig,
  create(context) {
    const { url, headers, proxy, tls, protocols, maxFrameBytes, ...config } = context.config;
    const options = { url, headers, proxy, tls, maxFrameBytes };
    const receiver = createReceiver(context);
    return {
      transport: isWebSocket(url)
        ? websocket({ ...options, protocols })
        : withPrepare(sse(options), receiver),
      heartbeat: config.heartbeat,
      dataTimeoutMs: config.dataTimeoutMs,
      async handshake(link) {
        for (const frame of config.send) {
          await link.send(typeof frame === 'string' ? frame : JSON.stringify(frame));
        }
      },
      receive: receiver.receive,
      skip: receiver.skip,
    };
  },
});
