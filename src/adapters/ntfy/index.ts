import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { createGuard, type PlatformGuard } from '../../adapter-kit/narrow.ts';
import type { Link } from '../../core/transport.ts';
import { sse } from '../../transports/index.ts';
import { createClient, locateServer, parseItem, type NtfyClient, type NtfyItem } from './client.ts';
import { ntfyConfig, type NtfyConfig, type NtfySettings } from './config.ts';
import { createContent } from './content.ts';
import { createOwnDeletions } from './deletions.ts';
import { createInbound } from './inbound.ts';
import { createOutbound } from './outbound.ts';
import { subscribe, type Subscription } from './subscription.ts';

export type { NtfyClient, NtfyConfig, NtfyItem };

/** Tells whether a message, an event or a turn is on ntfy, and types its `raw` or `client`. */
export const isNtfy: PlatformGuard<'ntfy', NtfyItem, NtfyClient> = createGuard('ntfy');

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
    const deletions = createOwnDeletions(context);
    const inbound = createInbound(context, deletions);
    const subscriptions = new WeakMap<Link, Subscription>();
    let hasWorked = false;

    return {
      client,
      message: createOutbound(context, client, deletions),
      content: createContent(context, server),
      hears: ['edit', 'attachment', 'delete'],
      transport: sse({ url: server.address(topics, '/sse'), headers: server.headers, proxy, tls }),
      // The watchdog trips after one and a half to two keepalive intervals of silence.
      heartbeat: { intervalMs: keepaliveMs / 2, watchdogMisses: 3 },
      catchesUp: true,
      async handshake(link) {
        subscriptions.set(link, await subscribe(context, client, inbound, link));
        hasWorked = true;
      },
      receive: (frame, link) => subscriptions.get(link)?.(parseItem(String(frame.data))),
      // While a server restarts, its proxy may answer anything. Only refused credentials are final.
      classify: ({ status }) =>
        hasWorked && status !== 401 && status !== 403 ? 'retry' : undefined,
    };
  },
});
