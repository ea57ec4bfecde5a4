import { z } from 'zod';
import { ConnectionError } from '../../core/connection-failure.ts';
import { defineAdapter, type AdapterDefinition } from '../../core/define-adapter.ts';
import { parseJson } from '../../core/json.ts';
import { isPlainObject } from '../../core/plain-object.ts';
import type { Frame } from '../../core/transport.ts';
import { websocket } from '../../transports/index.ts';
import { createClient, type Login } from './client.ts';
import { onebotConfig, type OneBotConfig, type OneBotSettings } from './config.ts';
import { createContent } from './content.ts';
import { createInbound } from './inbound.ts';
import { createOutbound } from './outbound.ts';
import { wireId } from './segments.ts';
import { openSession, type Packet, type Session } from './session.ts';

export type { OneBotActions, OneBotClient } from './client.ts';
export type { OneBotConfig };
export { OneBotError } from './error.ts';

/** A OneBot 11 server, such as NapCat, over WebSocket. `turn.client` is a `OneBotClient`. */
export const onebot: AdapterDefinition<OneBotConfig> = defineAdapter<OneBotConfig, OneBotSettings>({
  id: 'onebot',
  capabilities: ['inbound', 'outbound'],
  schema: onebotConfig,
  create(context) {
    const { config, ingress, logger } = context;
    const { url, access_token: token } = config;
    if (!token && !new URL(url).searchParams.has('access_token')) {
      logger.warn('There is no access_token, so whoever reaches the server controls the account');
    }

    let session: Session | undefined;
    let login: Login | undefined;
    const client = createClient(() => login);
    const inbound = createInbound(context);
    const wanted = new Set<unknown>(['message', ...config.events]);

    return {
      client,
      message: createOutbound(client, config),
      content: createContent(client),

      transport: websocket({ url, headers: token ? { authorization: `Bearer ${token}` } : {} }),
      reconnect: { delay: () => config.reconnect_interval },
      heartbeat: { intervalMs: config.heartbeat_interval },
      // Responses share the socket with events. A pause would starve the handlers that await them.
      inbound: { whenFull: 'disconnect' },

      async handshake(link) {
        const opened = (session = openSession(link, context));
        const info = loginInfo.safeParse(await opened.call('get_login_info'));
        if (!info.success) throw notLoggedIn();
        ingress.scopeTo(info.data.user_id);
        login = { session: opened, selfId: info.data.user_id };
      },

      // Only the events that start a turn go on to `receive`, and wait for room in the window.
      intercept(frame, link) {
        const packet = parse(frame);
        if (!packet) logger.warn('A frame that is not a JSON object was skipped');
        else if (packet.post_type) return !wanted.has(packet.post_type);
        else if (packet.echo) session?.settle(packet);
        else if (packet.retcode === 1401 || packet.retcode === 1403)
          link.drop(tokenRefused(packet.retcode));
        return true;
      },
      receive: (frame) => inbound.receive(parse(frame)!),
      stop: () => inbound.forget(),
    };
  },
});

const loginInfo = z.object({ user_id: wireId.refine((id) => id !== '0') });

function parse({ data }: Frame): Packet | undefined {
  const packet = parseJson(String(data));
  return isPlainObject(packet) ? (packet as Packet) : undefined;
}

/** NapCat accepts the upgrade whatever the token, and objects in its first frame. */
function tokenRefused(retcode: number): ConnectionError {
  return new ConnectionError(
    'credentials_refused',
    `The OneBot server refused the access token (retcode ${retcode}).`,
    "Set access_token to the token in the server's WebSocket settings.",
    { verdict: { kind: 'fatal' } },
  );
}

function notLoggedIn(): ConnectionError {
  return new ConnectionError(
    'not_logged_in',
    'The OneBot server named no account.',
    'Log it in to QQ.',
  );
}
