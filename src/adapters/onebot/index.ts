import { z } from 'zod';
import { defineAdapter, type AdapterDefinition } from '../../adapter-kit/define-adapter.ts';
import { parseFrame, SKIPPED } from '../../adapter-kit/inbound.ts';
import { ConnectionError } from '../../core/connection/failure.ts';
import { parseExactJson } from '../../core/exact-json.ts';
import type { Logger } from '../../core/logger.ts';
import { isPlainObject } from '../../core/plain-object.ts';
import type { Frame, Link } from '../../core/transport.ts';
import { websocket } from '../../transports/index.ts';
import { createClient } from './client.ts';
import { onebotConfig, type OneBotConfig, type OneBotSettings } from './config.ts';
import { createContent } from './content.ts';
import { Inbound } from './inbound.ts';
import { createOutbound } from './outbound.ts';
import { createOwnMessages } from './own-messages.ts';
import { wireId } from './segments.ts';
import { Session, type Packet } from './session.ts';

export type { OneBotActions, OneBotClient } from './client.ts';
export type { OneBotConfig };
export { OneBotError } from './error.ts';
export { isOneBot, type OneBotEvent } from './guard.ts';

/** A OneBot 11 server, such as NapCat, over WebSocket. `turn.client` is a `OneBotClient`. */
export const onebot: AdapterDefinition<OneBotConfig> = defineAdapter<OneBotConfig, OneBotSettings>({
  id: 'onebot',
  capabilities: ['inbound', 'outbound'],
  schema: onebotConfig,
  // Groups and people are numbered apart, so a number may be either.
  kindOf: () => undefined,
  create(context) {
    const { config, ingress, logger } = context;
    const { url, access_token: token, proxy, tls } = config;
    if (!token && !new URL(url).searchParams.has('access_token')) {
      logger.warn('There is no access_token, so whoever reaches the server controls the account');
    }

    let current: Session | undefined;
    let loggedIn: Session | undefined;
    const client = createClient(() => loggedIn);
    const own = createOwnMessages(context);
    const inbound = new Inbound(context, own);

    /** A connection's first frames can come before its handshake begins. */
    function sessionOf(link: Link): Session {
      if (current?.link !== link) current = new Session(link, context, current);
      return current;
    }

    return {
      client,
      message: createOutbound(context, client, own, () => current),
      content: createContent(context, client),
      hears: inbound.hears(),

      transport: websocket({
        url,
        headers: token ? { authorization: `Bearer ${token}` } : {},
        proxy,
        tls,
      }),
      reconnect: { delay: () => config.reconnect_interval },
      heartbeat: { intervalMs: config.heartbeat_interval },
      // Responses share the socket with events. A pause would starve the handlers that await them.
      inbound: { whenFull: 'disconnect' },

      async handshake(link) {
        const session = sessionOf(link);
        const info = loginInfo.safeParse(await session.call('get_login_info'));
        if (!info.success) throw notLoggedIn();
        ingress.scopeTo(info.data.user_id);
        session.selfId = info.data.user_id;
        loggedIn = session;
      },

      // Only the events that start a turn go on to `receive`, and wait for room in the window.
      intercept(frame, link) {
        const packet = parse(frame, logger);
        if (!packet) return true;
        sessionOf(link).receive(packet);
        if (packet.post_type) return !inbound.wants(packet);
        if (!packet.echo && (packet.retcode === 1401 || packet.retcode === 1403))
          link.drop(tokenRefused(packet.retcode));
        return true;
      },
      receive: (frame) => inbound.receive(parse(frame, logger)!),
      stop: () => inbound.clear(),
    };
  },
});

const loginInfo = z.object({ user_id: wireId.refine((id) => id !== '0') });

function parse(frame: Frame, logger: Logger): Packet | undefined {
  const packet = parseFrame(frame, logger, parseExactJson);
  if (isPlainObject(packet)) return packet as Packet;
  if (packet !== SKIPPED) logger.warn('A frame that is not a JSON object was skipped');
  return undefined;
}

/** NapCat accepts the upgrade whatever the token, and refuses a wrong one in its first frame. */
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
