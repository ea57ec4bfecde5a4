/// <reference lib="esnext.disposable" preserve="true" />
import { Subject, type Observable } from 'rxjs';
import { z } from 'zod';
import { ConnectionError, toFailure } from '../../core/connection-failure.ts';
import { connectionShape } from '../../core/connection-options.ts';
import { callable, parseOptions, strictOptions } from '../../core/options.ts';
import type { Frame, Link } from '../../core/transport.ts';
import { isThenable } from '../contain.ts';
import { EndpointHandle, type ActorOptions, type EndpointControls } from './handle.ts';
import { faceShape, type EndpointInput } from './input.ts';
import { FrameReader } from './reader.ts';

/** The options of `createEndpoint`. */
export type EndpointOptions = Omit<EndpointInput, 'replyTo' | 'autoStart' | 'clock'> & ActorOptions;

/** A connection that stays up. */
export interface Endpoint extends EndpointControls, AsyncIterable<Frame>, AsyncDisposable {
  /** Each frame, across reconnects. It replays nothing, so subscribe before starting. */
  readonly messages$: Observable<Frame>;
  /** Resolves once open, or stopped. Rejects if the first attempt fails and is not retried. */
  start(this: void): Promise<void>;
  /** Resolves once the data is written. Rejects unless the endpoint is open: nothing is queued. */
  send(this: void, data: string | Uint8Array): Promise<void>;
}

const endpointOptions = strictOptions({
  ...faceShape,
  ...connectionShape,
  signal: z.instanceof(AbortSignal).optional(),
  cursor: callable().optional(),
  forgetCursor: callable().optional(),
});

class TransportEndpoint extends EndpointHandle implements Endpoint {
  readonly #receive: EndpointOptions['receive'];
  #messages: Subject<Frame> | undefined;
  #readers: Set<FrameReader> | undefined;

  constructor(options: EndpointOptions) {
    super({ ...options, receive: (frame, link) => this.#take(frame, link) }, options);
    this.#receive = options.receive?.bind(options);
  }

  get messages$(): Observable<Frame> {
    return this.view((this.#messages ??= new Subject()));
  }

  readonly start = (): Promise<void> => this.begin();

  readonly send = (data: string | Uint8Array): Promise<void> => this.driver.send(data);

  [Symbol.asyncIterator](): AsyncIterableIterator<Frame> {
    const readers = (this.#readers ??= new Set());
    const reader: FrameReader = new FrameReader(
      () => this.changed(),
      () => readers.delete(reader),
    );
    readers.add(reader);
    return reader;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
    this.#messages?.complete();
    this.completeStreams();
  }

  /** A copy of the last failure without its causes and other members, which may hold credentials. */
  protected failure(): ConnectionError {
    const { code = 'connection_failed', message = '' } = this.status.error ?? {};
    const { reason, verdict } = this.driver.failure ?? {};
    const { status, closeCode, retryAfter } = toFailure(reason);
    return new ConnectionError(code, message, '', {
      status,
      closeCode,
      retryAfter,
      verdict: verdict?.kind === 'fatal' ? { kind: 'fatal' } : verdict,
    });
  }

  /** Ends each loop once the endpoint is at rest and no frame is left to offer. */
  protected override changed(): void {
    if (!this.#readers || this.started || (this.state === 'idle' && !this.hasFailed)) return;
    const { window } = this.driver;
    if (window.queue.length > 0) window.whenSettled(() => this.changed());
    else
      for (const reader of this.#readers)
        reader.end(this.hasFailed ? { error: this.failure() } : undefined);
  }

  #take(frame: Frame, link: Link): void | Promise<unknown> {
    const accepted = this.#receive?.(frame, link);
    this.#messages?.next(frame);
    if (!this.#readers?.size) return accepted;
    const offers: unknown[] = Array.from(this.#readers, (reader) => reader.offer(frame));
    const waits = [accepted, ...offers].filter(isThenable);
    return waits.length > 0 ? Promise.all(waits) : undefined;
  }
}

/**
 * A connection that stays up: it reconnects with backoff, and replaces a peer that has frozen.
 * Nothing happens until `start`. Bad options throw a `TypeError` at once.
 */
export function createEndpoint(options: EndpointOptions): Endpoint {
  parseOptions('createEndpoint', endpointOptions, options);
  return new TransportEndpoint(options);
}
