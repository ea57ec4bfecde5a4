/** What the WebSocket clients of Node and of browsers share. */
import { ConnectionError } from '../core/connection/failure.ts';
import { optional, positive, rule, type Rule } from '../core/rules.ts';
import type { Dial, Connection, Transport } from '../core/transport.ts';
import { addressShape, evaluate, perAttempt } from './address.ts';
import type { Address, AddressOptions, PerAttempt } from './address.ts';
import { MAX_FRAME_BYTES } from './failures.ts';
import { areProtocols, OFFER_PROTOCOL } from './subprotocols.ts';

export interface SocketOptions extends AddressOptions {
  /** Subprotocols to offer. Default: none. */
  protocols?: PerAttempt<string | string[]> | undefined;
  /** The largest message that is read, in bytes. A larger one ends the connection. Default 16 MiB. */
  maxFrameBytes?: number | undefined;
  /** Bytes that may wait to be written before `send` rejects. Default 16 MiB. */
  maxBufferedBytes?: number | undefined;
  /** The code sent whenever we close: 1000 (default), 3000 to 4999, or outside a browser 1001. */
  closeCode?: number | undefined;
}

export type SocketLimits = Record<'maxFrameBytes' | 'maxBufferedBytes' | 'closeCode', number>;

export const socketShape = {
  ...addressShape,
  protocols: optional(perAttempt('a list of distinct names with no space or comma', areProtocols)),
  maxFrameBytes: optional(positive, MAX_FRAME_BYTES),
  maxBufferedBytes: optional(positive, MAX_FRAME_BYTES),
};

/** Takes an application's own codes, and these of the standard's. */
export function closeCodeRule(...standard: number[]): Rule<number> {
  const isAllowed = (code: number): boolean =>
    standard.includes(code) || (Number.isInteger(code) && code >= 3000 && code <= 4999);
  const description = `${standard.join(', ')}, or from 3000 to 4999`;
  return optional(
    rule<number>(description, (code) => isAllowed(code as number)),
    1000,
  );
}

export const SOCKET_SCHEMES = ['ws:', 'wss:', 'http:', 'https:'];

/** The `readyState` of an open socket. */
export const OPEN = 1;

/** Close codes that may mean a refused subprotocol: "protocol error", and the code of graphql-ws. */
const PROTOCOL_CLOSES = new Set([1002, 4406]);

/** Where one attempt connects to, and what it offers. */
interface Target {
  url: URL;
  headers: Record<string, string>;
  protocols: string[];
}

export function socketTransport(
  address: Address,
  options: SocketOptions,
  open: (target: Target, dial: Dial) => Promise<Connection>,
): Transport {
  let protocols: string[] = [];
  return {
    // Some servers take their token as a subprotocol.
    redact: (text) => address.redact(text, ...protocols),
    async connect(dial) {
      const resolved = await address.resolve(dial);
      protocols = [(await evaluate(options.protocols, dial)) ?? []].flat();
      return open({ ...resolved, protocols }, dial);
    },
  };
}

export function closed(host: string, closeCode: number, reason: string): ConnectionError {
  const why = reason ? `, ${JSON.stringify(reason)}` : '';
  const problem = `The connection to ${host} was closed (code ${closeCode}${why}).`;
  const remedy = PROTOCOL_CLOSES.has(closeCode) ? OFFER_PROTOCOL : '';
  return new ConnectionError('connection_closed', problem, remedy, { closeCode });
}

/** Throws unless the socket can take another message. */
export function checkWritable(
  socket: { readyState: number; bufferedAmount: number },
  host: string,
  maxBufferedBytes: number,
  remedy: string,
): void {
  if (socket.readyState !== OPEN) {
    throw new ConnectionError('not_open', 'The connection is closing.', 'Nothing was sent.');
  }
  if (socket.bufferedAmount >= maxBufferedBytes) {
    throw new ConnectionError(
      'send_buffer_full',
      `${host} is not reading as fast as we write, so nothing was sent.`,
      `${remedy}, or raise maxBufferedBytes.`,
    );
  }
}
