/** Socket Mode. It has no cursor: Slack repeats an envelope until it is acknowledged, a few times. */
import { UnavailableError } from '../../adapter-kit/http-failure.ts';
import { createIntake, parseFrame, SKIPPED, wrongProtocol } from '../../adapter-kit/inbound.ts';
import { isRefusal } from '../../adapter-kit/refusals.ts';
import { ConnectionError, type Classifier } from '../../core/connection/failure.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ConnectionSettings, Frame, Link } from '../../core/transport.ts';
import { websocket } from '../../transports/websocket.ts';
import { BAD_TOKEN, type SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import { createReader, type Envelope, type Identity } from './inbound.ts';

const PROTOCOL = "Slack's Socket Mode";
/** A frozen link is replaced within 30 s, before Slack's second try at the envelopes lost on it. */
const PING_INTERVAL_MS = 10_000;

function toDisconnectError(reason: string | undefined): ConnectionError {
  if (reason === 'link_disabled') {
    return new ConnectionError(
      'socket_mode_off',
      'Socket Mode is turned off for this app.',
      'Turn it on under "Socket Mode" in the app\'s settings, and start again.',
      { verdict: { kind: 'fatal' } },
    );
  }
  return reason === 'too_many_websockets'
    ? new ConnectionError(
        'too_many_connections',
        'The app has all 10 of the connections that Slack allows.',
        'Stop the other programs that use it.',
      )
    : new ConnectionError('connection_closed', `Slack ended the connection (${reason}).`, '');
}

const classify: Classifier = ({ error, status }) => {
  if (isRefusal(error, { reason: [...BAD_TOKEN, 'missing_scope'] })) return 'fatal';
  if (error instanceof PlatformMessageRejectedError || error instanceof UnavailableError)
    return { kind: 'retry', afterMs: error.retryAfterMs };
  // A socket's address works once and briefly, so the next may work where this one was refused.
  return status === undefined ? undefined : 'retry';
};

export function createSocketMode(
  context: SlackContext,
  bot: SlackClient,
  app: SlackClient,
): ConnectionSettings {
  const { config, ingress, logger } = context;
  const { proxy, tls, WebSocket } = config;
  const intake = createIntake(context, { redelivers: true });
  const read = createReader(context, intake);
  const envelopeOf = new WeakMap<Frame, Envelope>();
  let self: Identity | undefined;
  let hasConnected = false;

  async function identify(signal: AbortSignal): Promise<Identity> {
    type Answer = Identity & { response_metadata: { scopes?: string[] } };
    const identity = await bot.call<Answer>('auth.test', {}, signal);
    ingress.scopeTo(`${identity.team_id}/${identity.user_id}`);
    const { scopes } = identity.response_metadata;
    if (scopes?.every((scope) => !/:history$|^app_mentions:read$/.test(scope))) {
      logger.warn(
        'The token has no scope that lets the bot hear messages. Add channels:history, im:history or app_mentions:read under "OAuth & Permissions", and reinstall the app.',
      );
    }
    return identity;
  }

  async function openAddress({ signal }: { signal: AbortSignal }): Promise<string> {
    self ??= await identify(signal);
    return (await app.call<{ url: string }>('apps.connections.open', {}, signal)).url;
  }

  /** A handover must not wait behind envelopes that are being stored. */
  function intercept(frame: Frame, link: Link): boolean {
    const envelope = parseFrame(frame, logger) as Envelope | typeof SKIPPED | undefined;
    if (envelope === SKIPPED) return true;
    if (typeof envelope?.type !== 'string') throw wrongProtocol(PROTOCOL);
    envelopeOf.set(frame, envelope);
    const { type, reason } = envelope;
    if (type !== 'disconnect') return false;
    if (reason === 'warning' || reason === 'refresh_requested') link.handOver();
    else link.drop(toDisconnectError(reason));
    return true;
  }

  return {
    transport: websocket({ url: openAddress, proxy, tls, WebSocket }),
    heartbeat: { intervalMs: PING_INTERVAL_MS },
    intercept,
    classify,
    async handshake(link) {
      const { type, num_connections: connections = 1 } = envelopeOf.get(await link.next())!;
      if (type !== 'hello') throw wrongProtocol(PROTOCOL);
      // A later hello also counts the link that is being handed over.
      if (!hasConnected && connections > 1) {
        logger.warn(
          'The app has other connections, and Slack gives each event to only one. Stop any other program that uses this app.',
          { connections },
        );
      }
      hasConnected = true;
    },
    async receive(frame, link) {
      const envelope = envelopeOf.get(frame)!;
      const { envelope_id } = envelope;
      const message = intake.read(() => read(envelope, self!));
      if (message) await intake.store(message);
      // If the link has gone, Slack's repeat is dropped as a duplicate, and acknowledged then.
      if (envelope_id) await link.send(JSON.stringify({ envelope_id })).catch(() => {});
    },
  };
}
