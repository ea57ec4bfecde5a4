import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { createIntake } from '../../adapter-kit/inbound.ts';
import type { AdapterContext, AdapterEndpoint } from '../../core/adapter.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Frame, Link, Skipped, Transport } from '../../core/transport.ts';
import { toSkippedMessage } from '../../messages/stream-identity.ts';
import { sse, websocket } from '../../transports/index.ts';
import { feedConfig, isWebSocket, type FeedConfig, type FeedSettings } from './config.ts';
import { checkForBareIds, type RepeatCheck } from './legacy-ids.ts';
import { createReader } from './to-message.ts';

export type { FeedConfig };
export type { FeedEvent } from './to-message.ts';

function create(context: AdapterContext<FeedSettings>): AdapterEndpoint<FeedSettings> {
  const { config, logger } = context;
  const read = createReader(config, logger);
  const intake = createIntake(context, { redelivers: false });
  let isRepeat: RepeatCheck | undefined;
  /** Resolves once every earlier frame has been offered to the inbox. It is needed only with `isRepeat`. */
  let earlier: Promise<unknown> = Promise.resolve();

  function createTransport(): Transport {
    const { url, headers, proxy, tls, protocols, maxFrameBytes } = config;
    const options = { url, headers, proxy, tls, maxFrameBytes };
    if (isWebSocket(url)) return websocket({ ...options, protocols });
    const transport = sse(options);
    return {
      ...transport,
      // This cannot wait for the handshake, during which a short stream could end and lose its frames.
      async connect(dial) {
        isRepeat = await checkForBareIds(context, dial.cursor);
        earlier = Promise.resolve();
        return transport.connect(dial);
      },
    };
  }

  async function subscribe(link: Link): Promise<void> {
    for (const frame of config.send) {
      await link.send(typeof frame === 'string' ? frame : JSON.stringify(frame));
    }
  }

  /** Stores an event with its cursor. With an `error`, it is set aside. */
  function store(
    event: Frame | Skipped,
    message?: InboundMessage,
    error?: unknown,
  ): Promise<boolean> {
    const move = event.lastEventId === undefined ? {} : { cursor: event.lastEventId || null };
    if (!isRepeat) return intake.store(message, move, { error });
    const hasSseId = 'data' in event && message?.eventId !== undefined;
    const checked = Promise.all([hasSseId && isRepeat(message), earlier]);
    earlier = checked;
    return checked.then(([repeats]) =>
      intake.store(repeats ? undefined : message, move, { error }),
    );
  }

  return {
    transport: createTransport(),
    heartbeat: config.heartbeat,
    dataTimeoutMs: config.dataTimeoutMs,
    // A link that ends during a handshake loses its frames, so there is none without a need.
    ...(config.send.length > 0 && { handshake: subscribe }),
    receive(frame) {
      const { message, error } = read(frame);
      return store(frame, message, error);
    },
    skip: (skipped) => store(skipped, skipped.error && toSkippedMessage(skipped), skipped.error),
  };
}

/** Any WebSocket or SSE source, inbound only. Each frame is a message. */
export const feed: AdapterDefinition<FeedConfig> = defineAdapter<FeedConfig, FeedSettings>({
  id: 'feed',
  capabilities: ['inbound'],
  schema: feedConfig,
  anonymous: true,
  create,
});
