/// <reference lib="esnext.disposable" preserve="true" />
import { Observable, type Subscriber } from 'rxjs';
import type { ConnectionError } from '../../core/connection/failure.ts';
import type { RequestOptions } from '../../core/connection/request.ts';
import { check, object } from '../../core/rules.ts';
import { isThenable } from '../../core/thenable.ts';
import type { Frame, Link } from '../../core/transport.ts';
import { toPolicy } from '../../machines/endpoint/policy.ts';
import { toConnectionError } from './diagnostics.ts';
import { EndpointHandle, type ActorOptions, type EndpointControls } from './handle.ts';
import { endpointShape, type EndpointInput } from './input.ts';
import { FrameReader } from './reader.ts';
import { request } from './requests.ts';

/** The options of `createEndpoint`. */
export type EndpointOptions = Omit<EndpointInput, 'replyTo' | 'autoStart' | 'clock'> & ActorOptions;

/** A connection that stays up. */
export interface Endpoint extends EndpointControls, AsyncIterable<Frame>, AsyncDisposable {
  /** Each frame, across reconnects. It replays nothing, so subscribe before starting. */
  readonly messages$: Observable<Frame>;
  /** Resolves once it has opened or stopped, even if it is reconnecting by now. Rejects if the first attempt fails and is not retried. */
  start(this: void): Promise<void>;
  /** Resolves once the data is written. Rejects unless the endpoint is open: nothing is queued. */
  send(this: void, data: string | Uint8Array): Promise<void>;
  /**
   * Sends the data once, and resolves to the frame for which the option `responseId` returns `id`.
   * Rejects with a `RequestError` unless the endpoint is open, at the timeout, or if the link ends.
   */
  request(this: void, data: string | Uint8Array, options: RequestOptions): Promise<Frame>;
}

const endpointOptions = object(endpointShape);

/** Where a browser lacks the symbol, compilers look for this one. */
const ASYNC_DISPOSE: typeof Symbol.asyncDispose = (Symbol.asyncDispose ??
  Symbol.for('Symbol.asyncDispose')) as never;

class TransportEndpoint extends EndpointHandle implements Endpoint {
  readonly #receive: EndpointOptions['receive'];
  /**
   * Copied on write, so that a subscriber may unsubscribe while a frame is delivered. A `Subject`
   * does the same, but lowers the frame rate. Undefined once the endpoint is disposed of.
   */
  #subscribers: readonly Subscriber<Frame>[] | undefined = [];
  #readers: Set<FrameReader> | undefined;

  constructor(options: EndpointOptions) {
    super({ ...options, receive: (frame, link) => this.#deliver(frame, link) }, options);
    this.#receive = options.receive?.bind(options);
  }

  get messages$(): Observable<Frame> {
    const frames = new Observable<Frame>((subscriber) => {
      if (!this.#subscribers) return subscriber.complete();
      this.#subscribers = this.#subscribers.concat(subscriber);
      return () => (this.#subscribers &&= this.#subscribers.filter((one) => one !== subscriber));
    });
    return this.view(frames);
  }

  readonly start = (): Promise<void> => this.begin();

  readonly send = (data: string | Uint8Array): Promise<void> => this.manager.send(data);

  readonly request = (data: string | Uint8Array, options: RequestOptions): Promise<Frame> =>
    request(this.actor, this.manager, data, options);

  [Symbol.asyncIterator](): AsyncIterableIterator<Frame> {
    const readers = (this.#readers ??= new Set());
    const reader: FrameReader = new FrameReader(
      () => this.onStateChange(),
      () => readers.delete(reader),
    );
    readers.add(reader);
    return reader;
  }

  async [ASYNC_DISPOSE](): Promise<void> {
    await this.stop();
    const subscribers = this.#subscribers ?? [];
    this.#subscribers = undefined;
    for (const subscriber of subscribers) subscriber.complete();
    this.completeStreams();
  }

  protected failure(): ConnectionError {
    const { input, lastFailure } = this.manager;
    return toConnectionError(input, lastFailure?.reason, lastFailure?.verdict);
  }

  /** Ends each `for await` loop once the endpoint has stopped or given up, and no frame is queued. */
  protected override onStateChange(): void {
    if (!this.#readers || this.started || (this.state === 'idle' && !this.hasFailed)) return;
    const { window } = this.manager;
    if (window.queue.length > 0) window.whenSettled(() => this.onStateChange());
    else
      for (const reader of this.#readers)
        reader.end(this.hasFailed ? { error: this.failure() } : undefined);
  }

  #deliver(frame: Frame, link: Link): void | Promise<unknown> {
    const accepted = this.#receive?.(frame, link);
    for (const subscriber of this.#subscribers ?? []) subscriber.next(frame);
    return this.#readers?.size ? offerToAll(this.#readers, frame, accepted) : accepted;
  }
}

/** Resolves once `receive` has accepted the frame and every loop has taken it. */
function offerToAll(
  readers: Iterable<FrameReader>,
  frame: Frame,
  accepted: void | Promise<unknown>,
): void | Promise<unknown> {
  let all = accepted;
  for (const reader of readers) {
    const taken = reader.offer(frame);
    if (taken) all = isThenable(all) ? Promise.all([all, taken]) : taken;
  }
  return all;
}

/**
 * A connection that stays up: it reconnects with backoff, and replaces a peer that has frozen.
 * Nothing happens until `start`. Bad options throw a `TypeError` at once.
 */
export function createEndpoint(options: EndpointOptions): Endpoint {
  check('createEndpoint', endpointOptions, options);
  // The chart would throw only from a later tick.
  toPolicy('createEndpoint', options);
  return new TransportEndpoint(options);
}
