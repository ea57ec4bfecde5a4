/** Socket Mode. It has no cursor: Slack repeats an envelope until it is acknowledged, a few times. */
import { parseFrame, SKIPPED, wrongProtocol } from '../../adapter-kit/inbound.ts';
import { ConnectionError, type Classifier } from '../../core/connection/failure.ts';
import type { ConnectionSettings, Frame, Link } from '../../core/transport.ts';
import { websocket } from '../../transports/websocket.ts';
import { classifyCall, type SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import type { Inbound } from './inbound.ts';

/** One frame of Socket Mode. */
interface Envelope {
  type: string;
  envelope_id?: string;
  reason?: string;
  num_connections?: number;
  payload?: unknown;
}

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

/** A socket's address works once and briefly, so the next may work where this one was refused. */
const classify: Classifier = (failure) =>
  classifyCall(failure) ?? (failure.status === undefined ? undefined : 'retry');

export function createSocketMode(
  context: SlackContext,
  inbound: Inbound,
  app: SlackClient,
): ConnectionSettings {
  const { config, logger } = context;
  const { proxy, tls, WebSocket } = config;
  const envelopeOf = new WeakMap<Frame, Envelope>();
  let hasConnected = false;

  async function openAddress({ signal }: { signal: AbortSignal }): Promise<string> {
    await inbound.identify(signal);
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
      const { type, envelope_id, payload } = envelopeOf.get(frame)!;
      await inbound.receive(payload ?? { type });
      // If the link has gone, Slack's repeat is dropped as a duplicate, and acknowledged then.
      if (envelope_id) await link.send(JSON.stringify({ envelope_id })).catch(() => {});
    },
  };
}
