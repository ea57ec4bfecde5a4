import { isUtf8 } from 'node:buffer';
import type { ClientOptions, WebSocket } from 'ws';
import { z } from 'zod';
import { ConnectionError } from '../core/connection/failure.ts';
import { codeOf } from '../core/errors.ts';
import { callable, parseOptions, positive, strictOptions } from '../core/options.ts';
import type { Connection, Dial, Transport } from '../core/transport.ts';
import { Address, addressShape, evaluate, perAttempt } from './address.ts';
import type { AddressOptions, PerAttempt } from './address.ts';
import { broken, MAX_FRAME_BYTES, oversized, refusal, unreachable } from './failures.ts';
import { createRouter } from './network/routes.ts';
import { noSocket, wsClient } from './network/ws-client.ts';
import { checkProtocols, OFFER_PROTOCOL, protocolsOption, wrongProtocol } from './subprotocols.ts';

/** The options of `websocket`. */
export interface WebSocketOptions extends AddressOptions {
  /** Subprotocols to offer. Default: none. */
  protocols?: PerAttempt<string | string[]> | undefined;
  /** The largest message that is read, in bytes. A larger one ends the connection. Default 16 MiB. */
  maxFrameBytes?: number | undefined;
  /** Bytes that may wait to be written before `send` rejects. Default 16 MiB. */
  maxBufferedBytes?: number | undefined;
  /** The code sent whenever we close: 1000 (default), 1001, or 3000 to 4999. */
  closeCode?: number | undefined;
  /** Replaces the `ws` constructor. It is given the `agent` that `proxy` and `tls` call for. */
  WebSocket?:
    (new (url: string, protocols: string[], options: ClientOptions) => WebSocket) | undefined;
}

const websocketOptions = strictOptions({
  ...addressShape,
  protocols: perAttempt(
    protocolsOption,
    'a list of distinct names with no space or comma',
  ).optional(),
  maxFrameBytes: positive.default(MAX_FRAME_BYTES),
  maxBufferedBytes: positive.default(MAX_FRAME_BYTES),
  closeCode: z
    .int()
    .refine(
      (code) => code === 1000 || code === 1001 || (code >= 3000 && code <= 4999),
      'must be 1000, 1001, or from 3000 to 4999',
    )
    .default(1000),
  WebSocket: callable().optional(),
});

/** `ws` reads its limit as a 32-bit integer. */
const MAX_PAYLOAD = 2 ** 31 - 1;

/** The `readyState` of an open socket. */
const OPEN = 1;

/** The close code for a text frame that is not UTF-8. */
const INVALID_TEXT = 1007;

/** Close codes that may mean a refused subprotocol: "protocol error", and the code of graphql-ws. */
const PROTOCOL_CLOSES = new Set([1002, 4406]);

/** Statuses of a failed upgrade that may mean the same. */
const PROTOCOL_STATUSES = new Set([400, 406, 426]);

/** A WebSocket client. Text frames arrive as strings, binary ones as bytes. */
export function websocket(options: WebSocketOptions): Transport {
  const settings = parseOptions('websocket', websocketOptions, options);
  const route = createRouter(settings);
  const address = new Address('websocket', options, ['ws:', 'wss:', 'http:', 'https:']);
  const Client = options.WebSocket ?? wsClient();
  let protocols: string[] = [];
  return {
    // Some servers take their token as a subprotocol.
    redact: (text) => address.redact(text, ...protocols),
    async connect(dial) {
      const { url, headers } = await address.resolve(dial);
      protocols = [(await evaluate(options.protocols, dial)) ?? []].flat();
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
    },
  };
}

function closed(host: string, closeCode: number, reason: string): ConnectionError {
  const why = reason ? `, ${JSON.stringify(reason)}` : '';
  const problem = `The connection to ${host} was closed (code ${closeCode}${why}).`;
  const remedy = PROTOCOL_CLOSES.has(closeCode) ? OFFER_PROTOCOL : '';
  return new ConnectionError('connection_closed', problem, remedy, { closeCode });
}

function withProtocolHint(error: ConnectionError): ConnectionError {
  return new ConnectionError(error.code, error.message, OFFER_PROTOCOL, error);
}

/** Resolves once the socket is open. Everything that it receives goes to `dial`. */
function openConnection(
  socket: WebSocket,
  host: string,
  offered: string[],
  { maxFrameBytes, maxBufferedBytes, closeCode }: z.output<typeof websocketOptions>,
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
      if (socket.readyState !== OPEN) {
        throw new ConnectionError('not_open', 'The connection is closing.', 'Nothing was sent.');
      }
      if (socket.bufferedAmount >= maxBufferedBytes) {
        throw new ConnectionError(
          'send_buffer_full',
          `${host} is not reading as fast as we write, so nothing was sent.`,
          'Await each send, or raise maxBufferedBytes.',
        );
      }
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
