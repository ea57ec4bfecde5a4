/** One message from the peer. */
export interface Frame {
  /** Text frames are strings. */
  readonly data: string | Uint8Array;
  /** The event's own id, where the transport has one (SSE). */
  readonly id?: string;
  /** The event's name, where the transport has one (SSE). */
  readonly event?: string;
}

/** What an endpoint hands a transport for one attempt. Once the attempt is over, calls do nothing. */
export interface Dial {
  /** Aborts when the attempt ends. The transport then releases its socket, even one obtained late. */
  readonly signal: AbortSignal;
  /** Where to resume from, if the source can replay. */
  readonly cursor: string | undefined;
  frame(frame: Frame): void;
  /** The peer showed life without a frame: a pong, or any bytes of a stream. */
  alive(): void;
  closed(reason?: unknown): void;
}

/** An established connection. */
export interface Connection {
  send?(data: string | Uint8Array): Promise<void>;
  /** Asks the peer for a sign of life. */
  ping?(): void;
  pause?(): void;
  resume?(): void;
}

/** Makes one connection a call. It never retries and sets no timer: the endpoint chart does. */
export interface Transport {
  connect(dial: Dial): Promise<Connection>;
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
}

export type ConnectionSettings = {
  transport: Transport;
  /** Runs on every new connection, under the connect deadline. The link is open once it resolves. */
  handshake?(link: Link): void | Promise<void>;
  /**
   * Takes each frame, in order, without waiting for the one before. A returned promise counts
   * against a bounded window; if it rejects, the connection is dropped and later frames with it.
   */
  receive?(frame: Frame, link: Link): void | Promise<unknown>;
};
