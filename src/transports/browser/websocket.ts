import { ConnectionError } from '../../core/connection/failure.ts';
import { check, object } from '../../core/rules.ts';
import type { Connection, Dial, Transport } from '../../core/transport.ts';
import { Address } from '../address.ts';
import { oversized } from '../failures.ts';
import { checkWritable, closeCodeRule, closed, SOCKET_SCHEMES } from '../socket.ts';
import { socketShape, socketTransport, type SocketLimits, type SocketOptions } from '../socket.ts';
import { networkRules, notInBrowsers, unreachable } from './limits.ts';

/** The options of `websocket`. A browser refuses `headers`, `proxy`, `tls` and `WebSocket`. */
export interface WebSocketOptions extends SocketOptions {
  /** Replaces the `ws` constructor. It is given the `agent` that `proxy` and `tls` call for. */
  WebSocket?: (new (url: string, protocols: string[], options: never) => object) | undefined;
}

/** The part of a browser's `WebSocket` that is used. Node's types do not declare it. */
interface PageSocket {
  readonly readyState: number;
  readonly bufferedAmount: number;
  binaryType: string;
  onopen: () => void;
  onmessage: (event: { data: string | ArrayBuffer }) => void;
  onerror: () => void;
  onclose: (event: { code: number; reason: string }) => void;
  send(data: string | Uint8Array): void;
  close(code: number): void;
}

declare const WebSocket: new (url: string, protocols: string[]) => PageSocket;

const SEND_A_TOKEN = 'Send a token in a cookie, the query, "protocols" or the handshake.';

const websocketOptions = object({
  ...socketShape,
  ...networkRules,
  headers: notInBrowsers(SEND_A_TOKEN),
  closeCode: closeCodeRule(1000),
  WebSocket: networkRules.proxy,
});

/** A WebSocket client. Text frames arrive as strings, binary ones as bytes. In a browser it cannot ping or pause. */
export function websocket(options: WebSocketOptions): Transport {
  const settings = check('websocket', websocketOptions, options);
  const address = new Address('websocket', options, SOCKET_SCHEMES, () => SEND_A_TOKEN);
  const transport = socketTransport(address, options, ({ url, protocols }, dial) => {
    dial.signal.throwIfAborted();
    return openConnection(createSocket(url, protocols), url.host, settings, dial);
  });
  return { ...transport, isBrowserSocket: true };
}

function createSocket(url: URL, protocols: string[]): PageSocket {
  try {
    return new WebSocket(url.href.replace(/^http/, 'ws'), protocols);
  } catch {
    throw new ConnectionError(
      'invalid_address',
      `The browser will not connect to ${url.host}.`,
      'Use wss:// from an https page, and check "protocols".',
      { verdict: { kind: 'fatal' } },
    );
  }
}

function isLarger(data: string | Uint8Array, maxBytes: number): boolean {
  // A unit of a string takes three bytes at most.
  return data.length * 3 > maxBytes && new Blob([data as string]).size > maxBytes;
}

/** Resolves once the socket is open. Everything that it receives goes to `dial`. */
function openConnection(
  socket: PageSocket,
  host: string,
  { maxFrameBytes, maxBufferedBytes, closeCode }: SocketLimits,
  dial: Dial,
): Promise<Connection> {
  async function send(data: string | Uint8Array): Promise<void> {
    checkWritable(socket, host, maxBufferedBytes, 'Send less');
    socket.send(data);
  }

  // Nothing waits for the peer's answer, so a frozen one cannot hold us.
  dial.signal.addEventListener('abort', () => socket.close(closeCode));
  socket.binaryType = 'arraybuffer';
  socket.onmessage = (event) => {
    const data = typeof event.data === 'string' ? event.data : new Uint8Array(event.data);
    if (isLarger(data, maxFrameBytes)) dial.closed(oversized(host, maxFrameBytes));
    else dial.frame({ data });
  };
  return new Promise((resolve, reject) => {
    // A socket that the page's policy blocks may fire only `error`.
    socket.onerror = socket.onclose = () => reject(unreachable(host, 'the credentials'));
    socket.onopen = () => {
      socket.onclose = ({ code, reason }) => dial.closed(closed(host, code, reason));
      resolve({ send });
    };
  });
}
