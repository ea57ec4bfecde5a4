import type { Classifier, ConnectionError } from './connection/failure.ts';
import type { HeartbeatOptions, InboundOptions, ReconnectOptions } from './connection/options.ts';

/** One message from the peer. */
export interface Frame {
  /** Text frames are strings. */
  readonly data: string | Uint8Array;
  /** The event's own id, where the transport has one (SSE, a signed webhook). */
  readonly id?: string | undefined;
  /** The event's name, where the transport has one (SSE, a signed webhook). */
  readonly event?: string | undefined;
  /** For SSE, the last id seen, on this event or an earlier one. It is empty once the server clears it. */
  readonly lastEventId?: string | undefined;
}

/** A piece of an SSE stream that yields no frame: an event over the size limit, or an `id` with no data. */
export interface Skipped extends Pick<Frame, 'id' | 'lastEventId'> {
  /** Why an event was not read. Absent where there was only an id. */
  readonly error?: ConnectionError | undefined;
}

/** What an endpoint gives a transport for one attempt. Once the attempt is over, calls do nothing. */
export interface Dial {
  /** Aborts when the attempt ends. The transport then releases its socket, even one obtained late. */
  readonly signal: AbortSignal;
  /** Where to resume from, if the source can replay. */
  readonly cursor: string | undefined;
  frame(frame: Frame): void;
  /**
   * @internal Like `frame`, for a peer that waits to be acknowledged. Resolves once the frame is accepted, and
   * rejects if it is refused or the attempt ends first.
   */
  offer(frame: Frame): Promise<void>;
  /** @internal Whether `skip` may be given an error. If not, the transport ends the connection with it. */
  readonly maySkip: boolean;
  /** @internal Reports something skipped, in order with the frames. */
  skip(skipped: Skipped): void;
  /** @internal Sets the minimum wait of every later retry, as the peer has asked. */
  delayRetries(waitMs: number): void;
  /** Logs a problem that does not end the connection. */
  warn(what: string, error: unknown): void;
  /** Epoch milliseconds on the endpoint's clock. */
  now(): number;
  /** Reports a sign of life that is not a frame: a pong, or any bytes of a stream. */
  alive(): void;
  /** Reports that the connection has ended. A `ConnectionError` can say whether to try again. */
  closed(reason?: unknown): void;
}

/** The answer to one poll. */
export interface PollAnswer {
  readonly frames: readonly Frame[];
  /** Where to resume once these frames are accepted. */
  readonly cursor: string | undefined;
}

/** An established connection. */
export interface Connection {
  send?(data: string | Uint8Array): Promise<void>;
  /** Asks the peer for a sign of life. */
  ping?(): void;
  /** @internal Makes one poll. It is called again only once every frame of the answer has been accepted. */
  poll?(): Promise<PollAnswer>;
  pause?(): void;
  resume?(): void;
  /**
   * @internal For a transport that must close a silent connection by itself, and then calls `dial.closed`.
   * Without it, the watchdog ends the attempt at once.
   */
  forceClose?(): void;
}

export interface Polling {
  /** Milliseconds after which a poll is given up. */
  readonly timeoutMs: number;
  /** After a poll that returned nothing new, the least milliseconds from its start to the next. */
  readonly minIntervalMs: number;
}

/** Makes one connection per call. It never retries and sets no timer: the endpoint chart does. */
export interface Transport {
  connect(dial: Dial): Promise<Connection>;
  /**
   * @internal The transport is a server, so any number of hosts may run it at once. There is no
   * heartbeat, and a refused frame fails only its own request.
   */
  readonly listens?: boolean;
  /** @internal Its connections are polled, in place of a heartbeat. */
  readonly polling?: Polling;
  /** @internal Its connections can neither ping nor pause. */
  readonly isBrowserSocket?: boolean;
  /** Hides the credentials that this transport was given. */
  redact?(text: string): string;
}

/** One connection, as the code that speaks a protocol over it sees it. */
export interface Link {
  /** Aborts when this connection ends. */
  readonly signal: AbortSignal;
  /** The cursor that this attempt was offered. */
  readonly cursor: string | undefined;
  send(data: string | Uint8Array): Promise<void>;
  /** During the handshake, takes the next frame. Frames not taken are held, then received. */
  next(): Promise<Frame>;
  /** Gives this connection up. The reason is classified like any other failure. */
  drop(reason?: unknown): void;
  /**
   * Says that the peer is connected but cannot serve. Until `resume`, the endpoint is `reconnecting`
   * with this reason and has no connect deadline, while this link is still read and can still send.
   * `recheck` is called each time that a retry would have been made.
   */
  suspend(reason: unknown, recheck?: () => unknown): void;
  /** Ends a suspension. The endpoint is open again once its handshake is done too. */
  resume(): void;
  /** Opens a replacement. This link is still read, and can still send, until it ends. */
  handOver(): void;
  /** Starts beats at an interval that the peer named. The first beat comes after one interval by default. */
  startHeartbeat(intervalMs: number, firstBeatAfterMs?: number): void;
  /** Tells the watchdog that the peer answered. */
  alive(): void;
}

/** The settings of a connection, from an application or an adapter. */
export type ConnectionSettings = {
  transport: Transport;
  /** Runs on every new connection, under the connect deadline. The link is open once it resolves. */
  handshake?: ((link: Link) => void | Promise<void>) | undefined;
  /**
   * Sees each frame as it arrives, even during the handshake or while the window is full. Return
   * `true` to keep the frame from `next` and `receive`: the place for responses and keepalives.
   */
  intercept?: ((frame: Frame, link: Link) => boolean | void) | undefined;
  /**
   * Takes each frame, in order, without waiting for the one before. A returned promise counts
   * against a bounded window; if it rejects, the connection is dropped and later frames with it.
   */
  receive?: ((frame: Frame, link: Link) => void | Promise<unknown>) | undefined;
  /**
   * Like `receive`, and in order with it, for what yields no frame. Without it, an SSE event over the
   * size limit ends the connection, except in the runtime, which sets it aside.
   */
  skip?: ((skipped: Skipped, link: Link) => void | Promise<unknown>) | undefined;
  /** Asks the peer for a sign of life at each tick. By default, the transport's ping. */
  beat?: ((link: Link) => unknown) | undefined;
  /** Decides what a failure means. `undefined` leaves that to the transport. */
  classify?: Classifier | undefined;
  /** `false` turns reconnection off. */
  reconnect?: ReconnectOptions | boolean | undefined;
  /** Default: a beat every 30 seconds, and a new connection after 2 go unanswered. */
  heartbeat?: HeartbeatOptions | undefined;
  /** Default: reading pauses while `receive` works on 1,024 frames or 16 MiB. */
  inbound?: InboundOptions | undefined;
  /** Milliseconds for cursor, address, upgrade and handshake together. Default 20,000; 0 is off. */
  connectTimeoutMs?: number | undefined;
  /** Milliseconds that a connection must last to reset the backoff. Default 5,000; 0 is off. */
  minUptimeMs?: number | undefined;
  /** Milliseconds without data before reconnecting. Pongs and intercepted frames do not count. Default 0: off. */
  dataTimeoutMs?: number | undefined;
  /** Milliseconds that a handed-over link may outlast its replacement's opening. Default 30,000. */
  drainTimeoutMs?: number | undefined;
  /** The handshake fetches what was missed, so a reconnect is no gap. Default `false`. */
  catchesUp?: boolean | undefined;
};
