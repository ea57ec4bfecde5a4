import type { HeartbeatOptions } from '../../core/connection/options.ts';
import { OptionsError } from '../../core/option-errors.ts';
import { check, object } from '../../core/rules.ts';
import type { Connection, Dial } from '../../core/transport.ts';
import { connectionShape } from '../../machines/endpoint/policy.ts';
import { contain } from '../contain.ts';
import { errors } from './errors.ts';
import { EndpointHandle, type ActorOptions, type EndpointControls } from './handle.ts';
import { commonShape, type EndpointInput } from './input.ts';

/** One attempt, as its connect function sees it. Once the attempt is over, calls do nothing. */
export interface ConnectHandle {
  /** Aborts when the attempt ends. Release a socket that you obtain after that yourself. */
  readonly signal: AbortSignal;
  /** The socket has closed. The reason is what `classify` sees. */
  notifyClosed(this: void, reason?: unknown): void;
  /** Registers a function that destroys the socket. When the watchdog calls it, `notifyClosed` must follow. */
  onForceClose(this: void, forceClose: () => unknown): void;
}

/** Resolves once the connection is usable, and rejects otherwise. */
export type ConnectFunction = (handle: ConnectHandle) => unknown;

/** As for `createEndpoint`, but the watchdog, both deadlines and `Retry-After` are off by default. */
export interface EndpointLifecycleOptions
  extends
    ActorOptions,
    Pick<EndpointInput, 'name' | 'reconnect' | 'connectTimeoutMs' | 'minUptimeMs' | 'classify'>,
    Pick<EndpointInput, 'logger' | 'random' | 'redact'> {
  /** Default: a beat every 30 seconds once it is started, and no watchdog. */
  heartbeat?: Omit<HeartbeatOptions, 'life'> | undefined;
}

/** Reconnection and a watchdog around a socket of your own. */
export interface EndpointLifecycle extends EndpointControls {
  /** Resolves once open, or stopped. Rejects with the error of a failed first attempt. */
  start(this: void, connect: ConnectFunction): Promise<void>;
  /** Calls `beat` every `intervalMs`, by default `heartbeat.intervalMs`, until the connection ends. */
  startHeartbeat(this: void, beat: () => unknown, intervalMs?: number): void;
  /** Ends the beats and the watchdog. It may be repeated. */
  stopHeartbeat(this: void): void;
  /** Reports a sign of life: call it for each pong and each message. */
  notifyHeartbeatAck(this: void): void;
}

const { reconnect, heartbeat, connectTimeoutMs, minUptimeMs, classify } = connectionShape;
const lifecycleOptions = object({
  ...commonShape,
  reconnect,
  heartbeat,
  connectTimeoutMs,
  minUptimeMs,
  classify,
});

/** Presents one call of a connect function as a transport's connection. */
async function connectWith(connect: ConnectFunction, dial: Dial): Promise<Connection> {
  let forceClose: (() => unknown) | undefined;
  const runForceClose = (onError: () => void): void => {
    const once = forceClose;
    forceClose = undefined;
    contain(() => once?.(), onError);
  };
  dial.signal.addEventListener('abort', () => runForceClose(() => {}));
  await connect({
    signal: dial.signal,
    notifyClosed(reason) {
      forceClose = undefined;
      dial.closed(reason);
    },
    onForceClose(close) {
      if (!dial.signal.aborted) forceClose = close;
    },
  });
  // Without a working force-close function, nobody would ever report this socket closed.
  const reportClosed = (): void => dial.closed(errors.peerSilent());
  return { forceClose: () => (forceClose ? runForceClose(reportClosed) : reportClosed()) };
}

class Lifecycle extends EndpointHandle implements EndpointLifecycle {
  readonly #intervalMs: number;
  #connect: ConnectFunction = () => {};
  #beat: () => unknown = () => {};

  constructor(options: EndpointLifecycleOptions, intervalMs: number) {
    const given = typeof options.reconnect === 'object' ? options.reconnect : {};
    super(
      {
        ...options,
        transport: { connect: (dial) => connectWith(this.#connect, dial) },
        beat: () => this.#beat.call(undefined),
        reconnect: options.reconnect !== false && {
          ...given,
          maxRetryAfterMs: given.maxRetryAfterMs ?? 0,
        },
        // Nothing beats until `startHeartbeat`.
        heartbeat: { intervalMs: 0, watchdogMisses: options.heartbeat?.watchdogMisses ?? 0 },
        connectTimeoutMs: options.connectTimeoutMs ?? 0,
        minUptimeMs: options.minUptimeMs ?? 0,
      },
      options,
    );
    this.#intervalMs = intervalMs;
  }

  readonly start = (connect: ConnectFunction): Promise<void> => {
    if (typeof connect !== 'function') {
      return Promise.reject(new OptionsError('start: give it the function that connects.'));
    }
    if (!this.started) this.#connect = connect;
    return this.begin();
  };

  readonly startHeartbeat = (beat: () => unknown, intervalMs = this.#intervalMs): void => {
    if (!this.started) return;
    this.#beat = beat;
    this.manager.notify({ type: 'heartbeat.start', intervalMs });
  };

  readonly stopHeartbeat = (): void => {
    this.manager.notify({ type: 'heartbeat.stop' });
  };

  readonly notifyHeartbeatAck = (): void => {
    this.manager.current?.link.alive();
  };

  protected failure(): unknown {
    return this.manager.lastFailure?.reason;
  }
}

/** Reconnection, heartbeat and stop races for a socket of your own. Bad options throw at once. */
export function createEndpointLifecycle(options: EndpointLifecycleOptions): EndpointLifecycle {
  const parsed = check('createEndpointLifecycle', lifecycleOptions, options);
  return new Lifecycle(options, parsed.heartbeat.intervalMs);
}
