import { HawserError } from '../core/errors.ts';
import { callable, parseOptions, strictOptions } from '../core/options.ts';
import type { Connection, Dial, Frame, Transport } from '../core/transport.ts';

/** The server's end of one connection. */
export interface FakeSocket {
  /** Where the client asked to resume from. */
  readonly cursor: string | undefined;
  /** What the client has sent, in order. */
  readonly sent: readonly (string | Uint8Array)[];
  /** Neither side has ended it. */
  readonly isOpen: boolean;
  /** Aborts when the client releases the connection. */
  readonly signal: AbortSignal;
  /** Sends the client a frame. It waits while the client has paused reading. */
  push(frame: string | Uint8Array | Frame): void;
  /** Ends the connection. It is reported even if the client has moved on, as a late close would be. */
  close(reason?: unknown): void;
  /** Goes silent without closing: from now on, no frame and no pong gets through. */
  freeze(): void;
}

/** The options of `fakeTransport`. */
export interface FakeTransportOptions {
  /** Sees each attempt. Throw to refuse it, or return a promise to hold it. Default: accept. */
  onConnect?: ((socket: FakeSocket) => unknown) | undefined;
  /** Sees each thing that the client sends, and may answer it. */
  onSend?: ((data: string | Uint8Array, socket: FakeSocket) => void) | undefined;
}

/** A transport whose server is the test. */
export interface FakeTransport extends Transport {
  /** One for each attempt, oldest first, refused ones included. */
  readonly sockets: readonly FakeSocket[];
  /** The latest of them. */
  readonly socket: FakeSocket;
}

const schema = strictOptions({
  onConnect: callable<FakeTransportOptions['onConnect']>().optional(),
  onSend: callable<FakeTransportOptions['onSend']>().optional(),
});

function openSocket(dial: Dial, { onSend }: FakeTransportOptions): [FakeSocket, Connection] {
  const sent: (string | Uint8Array)[] = [];
  const unread: Frame[] = [];
  let [isClosed, isFrozen, isPaused] = [false, false, false];

  const socket: FakeSocket = {
    cursor: dial.cursor,
    signal: dial.signal,
    sent,
    get isOpen() {
      return !isClosed && !dial.signal.aborted;
    },
    push(given) {
      if (isFrozen || isClosed) return;
      const frame =
        typeof given === 'string' || given instanceof Uint8Array ? { data: given } : given;
      if (isPaused) unread.push(frame);
      else dial.frame(frame);
    },
    close(reason) {
      isClosed = true;
      dial.closed(reason);
    },
    freeze: () => void (isFrozen = true),
  };
  const connection: Connection = {
    async send(data) {
      sent.push(data);
      if (!isFrozen) onSend?.(data, socket);
    },
    ping() {
      if (!isFrozen) dial.alive();
    },
    pause: () => void (isPaused = true),
    resume() {
      isPaused = false;
      while (!isPaused && unread.length > 0) dial.frame(unread.shift()!);
    },
  };
  return [socket, connection];
}

/**
 * A transport with no network, whose server is the test.
 *
 * @example
 * const transport = fakeTransport();
 * await createEndpoint({ name: 'prices', transport, clock }).start();
 * transport.socket.push('42');
 * transport.socket.close();
 */
export function fakeTransport(options: FakeTransportOptions = {}): FakeTransport {
  const hooks = parseOptions('fakeTransport', schema, options);
  const sockets: FakeSocket[] = [];
  const transport: Omit<FakeTransport, 'socket'> = {
    sockets,
    async connect(dial) {
      const [socket, connection] = openSocket(dial, hooks);
      sockets.push(socket);
      await hooks.onConnect?.(socket);
      return connection;
    },
  };
  // Not enumerable, so that the transport can be copied before anything has connected.
  return Object.defineProperty(transport, 'socket', {
    get() {
      if (sockets.length > 0) return sockets.at(-1);
      throw new HawserError('not_connected', 'Nothing has connected yet.', 'Await start() first.');
    },
  }) as FakeTransport;
}
