/** The HTTP servers of webhooks that listen by themselves. Those on one port share a server. */
import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { isDeepStrictEqual } from 'node:util';
import { ConnectionError } from '../../core/connection/failure.ts';
import { codeOf, messageOf } from '../../core/errors.ts';
import { checkKeyPair, readPems, type TlsOptions } from '../../core/network.ts';
import { answerNode } from './handlers.ts';
import type { PlaceOptions } from './listen-options.ts';
import { WebhookRefusal, type Receiver } from './request.ts';

/** A caller has this long to send its whole request. */
const REQUEST_TIMEOUT_MS = 30_000;

type ListenOptions = PlaceOptions & { host: string; port: number; path: string };

interface Listener {
  readonly server: Server;
  readonly tls: TlsOptions | undefined;
  readonly routes: Map<string, Receiver>;
  readonly listening: Promise<unknown>;
  readonly answers: Set<Promise<unknown>>;
}

const listeners = new Map<string, Listener>();

const notFound: Receiver = async () =>
  new WebhookRefusal('not_found', 'There is no webhook at this path.', 'Check the url.', 404);

function routeOf(target: string): string {
  return target.split('?')[0]!.replace(/\/$/, '');
}

function serve(tls: TlsOptions | undefined, listener: RequestListener): Server {
  const limits = {
    requestTimeout: REQUEST_TIMEOUT_MS,
    connectionsCheckingInterval: REQUEST_TIMEOUT_MS / 6,
  };
  if (!tls) return createServer(limits, listener);
  let pems = readPems(tls);
  const options = { ...limits, ...pems, requestCert: pems.ca !== undefined };
  const server = createSecureServer({ ...options, handshakeTimeout: REQUEST_TIMEOUT_MS }, listener);
  return server.prependListener('connection', () => {
    try {
      const renewed = readPems(tls);
      if (isDeepStrictEqual(renewed, pems)) return;
      checkKeyPair(renewed);
      server.setSecureContext(renewed);
      pems = renewed;
    } catch {
      // A renewal replaces one file after the other. The old pair serves until the new one matches.
    }
  });
}

function open({ host, port, tls }: ListenOptions): Listener {
  const routes = new Map<string, Receiver>();
  const answers = new Set<Promise<unknown>>();
  const server = serve(tls, (request, response) => {
    const receiver = routes.get(routeOf(request.url ?? '')) ?? notFound;
    const answer: Promise<unknown> = answerNode(receiver, request, response)
      .catch(() => response.destroy())
      .finally(() => answers.delete(answer));
    answers.add(answer);
  });
  // A failed accept, as when descriptors run out, costs one caller and leaves the server listening.
  server.on('error', () => {});
  const listening = once(server.listen(port, host), 'listening');
  return { server, tls, routes, answers, listening };
}

/** Frees the port at once. Callers that were waiting get their 503 before they are cut off. */
function close({ server, answers }: Listener): void {
  server.close();
  void Promise.all(answers).then(() => server.closeAllConnections());
}

function cannotListen(address: string, error: unknown): ConnectionError {
  const problem = `Cannot listen on ${address} (${messageOf(error)}).`;
  return codeOf(error) === 'EADDRINUSE'
    ? new ConnectionError('address_in_use', problem, 'Stop what holds the port, or choose another.')
    : new ConnectionError(
        'cannot_listen',
        problem,
        'Check that the host is an address of this machine, and that the port needs no privilege.',
      );
}

/** Serves one path until `signal` aborts. */
export async function listen(
  options: ListenOptions,
  receiver: Receiver,
  signal: AbortSignal,
): Promise<void> {
  const address = `${options.host}:${options.port}`;
  const route = routeOf(options.path);
  const listener = listeners.get(address) ?? open(options);
  if (listener.routes.has(route)) {
    throw new ConnectionError(
      'address_in_use',
      `Another endpoint already listens at this path of ${address}.`,
      'Give each endpoint a path of its own.',
    );
  }
  if (!isDeepStrictEqual(listener.tls, options.tls)) {
    throw new ConnectionError(
      'address_in_use',
      `Another endpoint listens on ${address} with other "tls" settings.`,
      'Give both the same settings, or each a port of its own.',
    );
  }
  listeners.set(address, listener);
  listener.routes.set(route, receiver);
  signal.addEventListener('abort', () => {
    listener.routes.delete(route);
    if (listener.routes.size > 0) return;
    listeners.delete(address);
    if (listener.server.listening) close(listener);
    else listener.server.once('listening', () => close(listener));
  });
  await listener.listening.catch((error: unknown) => {
    throw cannotListen(address, error);
  });
}
