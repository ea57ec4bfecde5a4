/** Checks the object that an adapter's `create` returns, and turns it into connection settings and a message adapter. */
import { z } from 'zod';
import type { AdapterEndpoint, AdapterIngress, EndpointPlan } from '../../core/adapter.ts';
import type { ReconnectOptions } from '../../core/connection/options.ts';
import { HawserError, PlatformMessageRejectedError } from '../../core/errors.ts';
import { toLogger, type Logger } from '../../core/logger.ts';
import {
  OptionsError,
  callable,
  checkKeys,
  nonNegative,
  parseOptions,
  strictOptions,
} from '../../core/options.ts';
import type { ChannelMessageAdapter } from '../../core/outbound.ts';
import { isThenable } from '../../core/thenable.ts';
import type { ConnectionSettings, Link, Transport } from '../../core/transport.ts';
import { CONNECTION_SETTINGS, toPolicy } from '../../machines/endpoint/policy.ts';
import { checkMessageAdapter } from '../../messages/message-adapter.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';
import { toSkippedMessage } from '../../messages/stream-identity.ts';
import { isGateRefusal } from './gate.ts';

const FIRST_BACKOFF_MS = 500;

const HOOKS = ['message', 'send', 'content', 'history', 'start', 'open', 'close', 'stop'];
const MEMBERS = [...CONNECTION_SETTINGS, ...HOOKS, 'hears', 'exclusive', 'client'];

const historySchema = strictOptions({
  maxAgeMs: nonNegative,
  paceMs: z.number().nonnegative().optional(),
  read: callable(),
});

export function checkEndpoint(plan: EndpointPlan, created: unknown): AdapterEndpoint {
  if (typeof created !== 'object' || created === null) {
    throw new OptionsError(`${plan.id}: the adapter's create must return an object.`);
  }
  const endpoint: AdapterEndpoint = created;
  checkKeys(`${plan.id}: the adapter's create`, endpoint, MEMBERS, 'scrambled');
  toPolicy(plan.id, endpoint);
  if (endpoint.history !== undefined)
    parseOptions(`${plan.id}: history`, historySchema, endpoint.history);
  if (endpoint.message) checkMessageAdapter(`${plan.id}: message`, endpoint.message);
  else if (plan.capabilities.includes('outbound') && typeof endpoint.send !== 'function') {
    throw new OptionsError(
      `${plan.id}: the adapter declares "outbound", so create must return "send" or "message".`,
    );
  }
  return endpoint;
}

/** Stands in where an endpoint only receives, so that a message left in its outbox is set aside. */
export const NO_SENDING: ChannelMessageAdapter = {
  id: 'none',
  send: {
    text: () => Promise.reject(new PlatformMessageRejectedError('This endpoint only receives.')),
  },
};

/** There is one way out: a plain `send` hook is wrapped into a message adapter. */
export function toMessageAdapter(
  plan: EndpointPlan,
  endpoint: AdapterEndpoint,
): ChannelMessageAdapter | undefined {
  if (!plan.capabilities.includes('outbound')) return undefined;
  if (endpoint.message) return endpoint.message;

  const send: NonNullable<ChannelMessageAdapter['send']['payload']> = async (context) => {
    const { to, threadId, replyToId, idempotencyKey } = context;
    const messageId = await endpoint.send!({
      conversation: context.conversation ?? {
        endpoint: { id: plan.id, adapter: plan.adapter },
        kind: 'channel',
        id: to,
        threadId,
      },
      payload: replyToId === undefined ? context.payload : { ...context.payload, replyToId },
      idempotencyKey,
      signal: context.signal!,
    });
    if (typeof messageId !== 'string' || messageId.trim() === '') {
      throw new HawserError(
        'no_message_id',
        "The adapter's send hook returned no message id.",
        "Return the platform's id as a string.",
      );
    }
    return { receipt: createMessageReceiptFromOutboundResults({ results: [{ messageId }] }) };
  };
  return {
    id: plan.adapter,
    send: {
      payload: send,
      text: (context) => send({ ...context, payload: { text: context.text } }),
      media: (context) =>
        send({ ...context, payload: { text: context.text, mediaUrls: [context.mediaUrl] } }),
    },
  };
}

type Receiver<T> = (item: T, link: Link) => void | Promise<unknown>;

/**
 * A refused frame normally ends the link, but a retired account still needs it for its running
 * turns. So a frame refused by the gate stays unaccepted, and the connection stays up.
 */
function ignoringGateRefusal<T>(take: Receiver<T>): Receiver<T> {
  return (item, link) => {
    const result = take(item, link);
    if (!isThenable(result)) return undefined;
    return Promise.resolve(result).catch((error: unknown) => {
      if (!isGateRefusal(error)) throw error;
      return new Promise(() => {});
    });
  };
}

/** The `skip` of an adapter that has none. The cursor moves past the event when the next one is stored. */
export function setAsideSkipped(ingress: AdapterIngress): ConnectionSettings['skip'] {
  return ignoringGateRefusal((skipped) => {
    return skipped.error && ingress.setAside(toSkippedMessage(skipped), skipped.error);
  });
}

/** A `start` hook counts as part of connecting, so the endpoint chart times and retries it too. */
export function toConnectionSettings(
  endpoint: AdapterEndpoint,
  onStartFailure: (error: unknown) => void,
  onStarted: () => void,
): ConnectionSettings {
  let hasStarted = false;
  const transport: Transport = {
    ...endpoint.transport,
    async connect(dial) {
      try {
        if (!hasStarted) await endpoint.start?.(dial.signal);
      } catch (error) {
        onStartFailure(error);
        throw error;
      }
      if (!hasStarted && endpoint.start) onStarted();
      hasStarted = true;
      return endpoint.transport?.connect(dial) ?? {};
    },
  };
  const given = CONNECTION_SETTINGS.filter((key) => endpoint[key] !== undefined).map((key) => {
    const value: unknown = endpoint[key];
    return [key, typeof value === 'function' ? value.bind(endpoint) : value];
  });
  const { reconnect } = endpoint;
  const backoff: ReconnectOptions = Object(reconnect);
  const { initialIntervalMs = FIRST_BACKOFF_MS, retryFirstConnect = true } = backoff;
  return {
    ...(endpoint.transport ? {} : { heartbeat: { intervalMs: 0 } }),
    // Catching up reports a gap itself, if anything is lost.
    ...(endpoint.history?.maxAgeMs ? { catchesUp: true } : {}),
    ...Object.fromEntries(given),
    ...(endpoint.receive && { receive: ignoringGateRefusal(endpoint.receive.bind(endpoint)) }),
    ...(endpoint.skip && { skip: ignoringGateRefusal(endpoint.skip.bind(endpoint)) }),
    transport,
    reconnect: reconnect !== false && { ...backoff, initialIntervalMs, retryFirstConnect },
  };
}

/** A connection labels its records with `name`. In a runtime's log, that field is `endpoint`. */
export function toConnectionLogger(logger: Logger): Logger {
  return toLogger((level, message, { name, ...fields } = {}) =>
    logger[level](message, { endpoint: name, ...fields }),
  );
}
