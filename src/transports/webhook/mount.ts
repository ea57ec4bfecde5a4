import type { IncomingMessage, ServerResponse } from 'node:http';
import { ConnectionError } from '../../core/connection/failure.ts';
import { answerFetch, answerNode } from './handlers.ts';
import { unavailable, type Receiver } from './request.ts';

/** Request handlers for a server of your own. They answer 503 while no endpoint is open. */
export interface WebhookMount {
  /** For `node:http`, Express and Fastify. */
  readonly node: (request: IncomingMessage, response: ServerResponse) => void;
  /** For Hono, and whatever else speaks `Request` and `Response`. */
  readonly fetch: (request: Request) => Promise<Response>;
}

/** Keyed by the handler, which stays the same when a config that holds its mount is copied. */
const slots = new WeakMap<WebhookMount['fetch'], { receiver?: Receiver }>();

/** Makes handlers to put on a route. Give the result to a webhook as its `mount`. */
export function createWebhookMount(): WebhookMount {
  const slot: { receiver?: Receiver } = {};
  const receive: Receiver = async (incoming) =>
    slot.receiver ? slot.receiver(incoming) : unavailable('The endpoint is not open.');
  const mount: WebhookMount = {
    node: (request, response) =>
      void answerNode(receive, request, response).catch(() => response.destroy()),
    fetch: (request) => answerFetch(receive, request),
  };
  slots.set(mount.fetch, slot);
  return mount;
}

export function isMount(value: unknown): value is WebhookMount {
  return slots.has(Object(value).fetch);
}

/** Serves `mount` until `signal` aborts. */
export function attach(mount: WebhookMount, receiver: Receiver, signal: AbortSignal): void {
  const slot = slots.get(mount.fetch)!;
  if (slot.receiver) {
    throw new ConnectionError(
      'address_in_use',
      'Another endpoint already serves this mount.',
      'Give each endpoint a createWebhookMount() of its own.',
    );
  }
  slot.receiver = receiver;
  signal.addEventListener('abort', () => (slot.receiver = undefined));
}
