import { isUtf8 } from 'node:buffer';
import type { ClientOptions, WebSocket } from 'ws';
import { ConnectionError } from '../core/connection/failure.ts';
import { codeOf } from '../core/errors.ts';
import { check, hook, object } from '../core/rules.ts';
import type { Connection, Dial, Transport } from '../core/transport.ts';
import { Address } from './address.ts';
import { broken, oversized, refusal, unreachable } from './failures.ts';
import { checkHeader, networkRules } from './network/options.ts';
import { createRouter } from './network/routes.ts';
import { noSocket, wsClient } from './network/ws-client.ts';
import { checkWritable, closeCodeRule, closed, OPEN, SOCKET_SCHEMES } from './socket.ts';
import { socketShape, socketTransport, type SocketLimits, type SocketOptions } from './socket.ts';
import { checkProtocols, OFFER_PROTOCOL, wrongProtocol } from './subprotocols.ts';

/** The options of `websocket`. */
export interface WebSocketOptions extends SocketOptions {
  /** Replaces the `ws` constructor. It is given the `agent` that `proxy` and `tls` call for. */
  WebSocket?:
    (new (url: string, protocols: string[], options: ClientOptions) => WebSocket) | undefined;
}

const websocketOptions = object({
  ...socketShape,
  ...networkRules,
  closeCode: closeCodeRule(1000, 1001),
  WebSocket: hook,
});

/** `ws` reads its limit as a 32-bit integer. */
const MAX_PAYLOAD = 2 ** 31 - 1;

/** The close code for a text frame that is not UTF-8. */
const INVALID_TEXT = 1007;

/** Statuses of a failed upgrade that may mean a refused subprotocol. */
const PROTOCOL_STATUSES = new Set([400, 406, 426]);

/** A WebSocket client. Text frames arrive as strings, binary ones as bytes. */
export function websocket(options: WebSocketOptions): Transport {
  const settings = check('websocket', websocketOptions, options);
  const route = createRouter(settings);
  const address = new Address('websocket', options, SOCKET_SCHEMES, checkHeader);
  const Client = options.WebSocket ?? wsClient();
  return socketTransport(address, options, async ({ url, headers, protocols }, dial) => {
    checkProtocols(protocols);
    const routeOptions = await route(url, dial.signal);
    dial.signal.throwIfAborted();
    const socket = new Client(url.href, protocols, {
      ...routeOptions,
      headers,
      maxPayload: Math.min(Math.ceil(settings.maxFrameBytes), MAX_PAYLOAD),
      perMessageDeflate: false,
      // Decoding finds bad text anyway, so `read` checks only what it has to.
      skipUTF8Validation: true,
    });
    return openConnection(socket, url.host, protocols, settings, dial);
  });
}

function withProtocolHint(error: ConnectionError): ConnectionError {
  return new ConnectionError(error.code, error.message, OFFER_PROTOCOL, error);
}

/** Resolves once the socket is open. Everything that it receives goes to `dial`. */
function openConnection(
  socket: WebSocket,
  host: string,
  offered: string[],
  { maxFrameBytes, maxBufferedBytes, closeCode }: SocketLimits,
  dial: Dial,
): Promise<Connection> {
  /** Undefined once the socket is open. */
  let rejectOpen: ((error: ConnectionError) => void) | undefined;

  function fail(error: ConnectionError): void {
    rejectOpen?.(error);
    dial.closed(error);
  }

  /** The close frame is a courtesy. Waiting for its answer would let a frozen peer hold us. */
  function hangUp(code: number): void {
    if (socket.readyState === OPEN) socket.close(code);
    socket.terminate();
  }

  function read(bytes: Buffer, isBinary: boolean): void {
    if (isBinary) return dial.frame({ data: bytes });
    const data = bytes.toString();
    // Bad bytes decode to U+FFFD, which good text may hold too.
    if (!data.includes('\uFFFD') || isUtf8(bytes)) return dial.frame({ data });
    hangUp(INVALID_TEXT);
    fail(broken(host, 'a text frame is not UTF-8'));
  }

  function explain(error: Error): ConnectionError {
    if (codeOf(error) === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH')
      return oversized(host, maxFrameBytes);
    if (!rejectOpen) return broken(host, error);
    const problem = unreachable(host, error);
    // Some servers just hang up on an upgrade that they do not like.
    return error.message === 'socket hang up' ? withProtocolHint(problem) : problem;
  }

  function send(data: string | Uint8Array): Promise<void> {
    return new Promise((resolve, reject) => {
      checkWritable(socket, host, maxBufferedBytes, 'Await each send');
      socket.send(data, (error) => (error ? reject(broken(host, error)) : resolve()));
    });
  }

  dial.signal.addEventListener('abort', () => hangUp(closeCode));
  socket
    .on('message', read)
    .on('error', (error) => fail(explain(error)))
    .on('close', (code, reason) => fail(closed(host, code, reason.toString())))
    .on('upgrade', ({ headers, socket: wire }) => {
      if (!wire) return fail(noSocket());
      const problem = wrongProtocol(host, offered, headers['sec-websocket-protocol']);
      if (problem) fail(problem);
      // Any bytes are a sign of life: a ping, a pong, or a large frame long before it is complete.
      socket.once('open', () => wire.on('data', () => dial.alive()));
    })
    .on('unexpected-response', (_request, { statusCode = 0, headers }) => {
      const problem = refusal(host, statusCode, headers['retry-after']);
      fail(PROTOCOL_STATUSES.has(statusCode) ? withProtocolHint(problem) : problem);
    });

  return new Promise((resolve, reject) => {
    rejectOpen = reject;
    socket.once('open', () => {
      rejectOpen = undefined;
      resolve({
        send,
        ping: () => socket.ping(),
        pause: () => socket.pause(),
        resume: () => socket.resume(),
      });
    });
  });
}
