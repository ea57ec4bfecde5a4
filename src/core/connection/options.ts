/** The options of a connection, as an application writes them. */

/** How long to wait between attempts, and when to give up. */
export interface ReconnectOptions {
  /** Milliseconds before the first retry. Default 5,000. */
  initialIntervalMs?: number | undefined;
  /** How much each failed retry lengthens the wait. Default 2. */
  multiplier?: number | undefined;
  /** The longest wait, in milliseconds, before jitter. Default 60,000. */
  maxIntervalMs?: number | undefined;
  /** Up to this many random milliseconds are added to each wait. Default 250. */
  jitterMs?: number | undefined;
  /** Waits a random fraction of the interval, in place of adding `jitterMs`. Default `false`. */
  fullJitter?: boolean | undefined;
  /** Failed retries in a row before giving up. Default `Infinity`. */
  maxAttempts?: number | undefined;
  /** Retries a first attempt that failed for a transient reason. Default `false`. */
  retryFirstConnect?: boolean | undefined;
  /** The longest `Retry-After`, or SSE `retry`, that is honoured, in milliseconds. Default one hour; 0 is off. */
  maxRetryAfterMs?: number | undefined;
  /** How long an address that has worked is retried after an answer such as 404, in milliseconds. Default 10 minutes. */
  graceMs?: number | undefined;
  /** Milliseconds to wait after this many failed retries, in place of interval and jitter. */
  delay?: ((retries: number) => number) | undefined;
}

/** How a frozen peer is detected. A browser's WebSocket cannot ping, so it is watched only if this or `beat` is given. */
export interface HeartbeatOptions {
  /** Milliseconds between beats. Default 30,000; 0 is off. */
  intervalMs?: number | undefined;
  /** Beats that may go unanswered before the connection is replaced. Default 2; 0 is off. */
  watchdogMisses?: number | undefined;
  /** What answers a beat: any `traffic` (default), or only an `explicit` call of `link.alive`. */
  life?: 'traffic' | 'explicit' | undefined;
}

/** Limits on the frames that have arrived and are not yet accepted. None is dropped silently. */
export interface InboundOptions {
  /** Frames that `receive` may be working on at once. Default 1,024. */
  maxFrames?: number | undefined;
  /** Their total size; text counts one byte a character. Default 16 MiB. */
  maxBytes?: number | undefined;
  /** With the window full: `pause` (default), or read on and `disconnect` if the queue fills too, as a browser's WebSocket must. */
  whenFull?: 'pause' | 'disconnect' | undefined;
  /** Frames that may wait behind a full window. Default 65,536. */
  maxQueuedFrames?: number | undefined;
  /** Their total size. Default 64 MiB. */
  maxQueuedBytes?: number | undefined;
}
