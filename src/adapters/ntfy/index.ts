import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import type { Link } from '../../core/transport.ts';
import { sse } from '../../transports/index.ts';
import { createClient, locateServer, parseItem } from './client.ts';
import { ntfyConfig, type NtfyConfig, type NtfySettings } from './config.ts';
import { createOutbound } from './outbound.ts';
import { subscribe, type Subscription } from './subscription.ts';

export type { NtfyClient, NtfyItem } from './client.ts';
export type { NtfyConfig };

/** An ntfy server. Each topic is a conversation, and `turn.client` is an `NtfyClient`. */
export const ntfy: AdapterDefinition<NtfyConfig> = defineAdapter<NtfyConfig, NtfySettings>({
  id: 'ntfy',
  capabilities: ['inbound', 'outbound'],
  schema: ntfyConfig,
  anonymous: true,
  create(context) {
    const { topics, keepaliveMs, proxy, tls } = context.config;
    const server = locateServer(context.config);
    const client = createClient(server, () => context.now());
    const subscriptions = new WeakMap<Link, Subscription>();
    let hasWorked = false;

    return {
      client,
      message: createOutbound(context, client),
      transport: sse({ url: server.address(topics, '/sse'), headers: server.headers, proxy, tls }),
      // The watchdog trips after one and a half to two keepalive intervals of silence.
      heartbeat: { intervalMs: keepaliveMs / 2, watchdogMisses: 3 },
      catchesUp: true,
      async handshake(link) {
        subscriptions.set(link, await subscribe(context, client, link));
        hasWorked = true;
      },
      receive: (frame, link) => subscriptions.get(link)?.(parseItem(String(frame.data))),
      // While a server restarts, its proxy may answer anything. Only refused credentials are final.
      classify: ({ status }) =>
        hasWorked && status !== 401 && status !== 403 ? 'retry' : undefined,
    };
  },
});
