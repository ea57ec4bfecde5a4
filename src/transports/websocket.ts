import { WebSocket, type ClientOptions } from 'ws';
import { z } from 'zod';
import { ConnectionError } from '../core/connection-failure.ts';
import { codeOf } from '../core/errors.ts';
import { callable, parseOptions, positive, strictOptions } from '../core/options.ts';
import type { Connection, Dial, Transport } from '../core/transport.ts';
import { Address, addressShape, evaluate, perAttempt } from './address.ts';
import type { AddressOptions, PerAttempt } from './address.ts';
import { broken, MAX_FRAME_BYTES, oversized, refusal, unreachable } from './failures.ts';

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
  /** Replaces the `ws` constructor; subclass it to add a proxy agent or TLS settings. */
  WebSocket?:
    (new (url: string, protocols: string[], options: ClientOptions) => WebSocket) | undefined;
}

const websocketOptions = strictOptions({
  ...addressShape,
  protocols: perAttempt(z.union([z.string(), z.array(z.string())]), 'a list of names').optional(),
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

type Limits = Record<'maxFrameBytes' | 'maxBufferedBytes' | 'closeCode', number>;

/** `ws` reads its limit as a 32-bit integer. */
const MAX_PAYLOAD = 2 ** 31 - 1;

/** A WebSocket client. Text frames arrive as strings, binary ones as bytes. */
export function websocket(options: WebSocketOptions): Transport {
  const limits: Limits = parseOptions('websocket', websocketOptions, options);
  const address = new Address('websocket', options, ['ws:', 'wss:', 'http:', 'https:']);
  let protocols: string[] = [];
  return {
    // Some servers take their token as a subprotocol.
    redact: (text) => address.redact(text, ...protocols),
    async connect(dial) {
      const { url, headers } = await address.resolve(dial);
      protocols = [(await evaluate(options.protocols, dial)) ?? []].flat();
      dial.signal.throwIfAborted();
      const socket = new (options.WebSocket ?? WebSocket)(url.href, protocols, {
        headers,
        maxPayload: Math.min(Math.ceil(limits.maxFrameBytes), MAX_PAYLOAD),
        perMessageDeflate: false,
      });
      return new SocketConnection(socket, url.host, limits).open(dial);
    },
  };
}

class SocketConnection implements Connection {
  readonly #socket: WebSocket;
  readonly #host: string;
  readonly #limits: Limits;

  constructor(socket: WebSocket, host: string, limits: Limits) {
    this.#socket = socket;
    this.#host = host;
    this.#limits = limits;
  }

  open(dial: Dial): Promise<Connection> {
    const socket = this.#socket;
    const host = this.#host;
    return new Promise((resolve, reject) => {
      let describe = unreachable;
      const fail = (error: ConnectionError): void => {
        reject(error);
        dial.closed(error);
      };
      const alive = (): void => dial.alive();
      dial.signal.addEventListener('abort', () => {
        // The close frame is a courtesy. Waiting for its answer would let a frozen peer hold us.
        if (socket.readyState === WebSocket.OPEN) socket.close(this.#limits.closeCode);
        socket.terminate();
      });
      socket.once('upgrade', ({ socket: wire }) =>
        // A large frame on a slow link is life long before it is complete.
        socket.once('open', () => wire.on('data', alive)),
      );
      socket.once('open', () => {
        describe = broken;
        resolve(this);
      });
      socket.once('unexpected-response', (_request, { statusCode = 0, headers }) =>
        fail(refusal(host, statusCode, headers['retry-after'])),
      );
      socket.on('message', (data: Buffer, isBinary) =>
        dial.frame({ data: isBinary ? data : data.toString() }),
      );
      socket.on('ping', alive).on('pong', alive);
      socket.on('error', (error) =>
        fail(
          codeOf(error) === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH'
            ? oversized(host, this.#limits.maxFrameBytes)
            : describe(host, error),
        ),
      );
      socket.on('close', (closeCode, reason) => {
        const why = reason.length > 0 ? `, ${JSON.stringify(reason.toString())}` : '';
        const problem = `The connection to ${host} was closed (code ${closeCode}${why}).`;
        fail(new ConnectionError('connection_closed', problem, '', { closeCode }));
      });
    });
  }

  send(data: string | Uint8Array): Promise<void> {
    const socket = this.#socket;
    return new Promise((resolve, reject) => {
      if (socket.readyState !== WebSocket.OPEN) {
        throw new ConnectionError('not_open', 'The connection is closing.', 'Nothing was sent.');
      }
      if (socket.bufferedAmount >= this.#limits.maxBufferedBytes) {
        throw new ConnectionError(
          'send_buffer_full',
          `${this.#host} is not reading as fast as we write, so nothing was sent.`,
          'Await each send, or raise maxBufferedBytes.',
        );
      }
      socket.send(data, (error) => (error ? reject(broken(this.#host, error)) : resolve()));
    });
  }

  ping(): void {
    this.#socket.ping();
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }
}
