import type { Correlator } from '../../core/connection/correlation.ts';
import { memberOf } from '../../core/errors.ts';
import type { MonotonicClock } from '../../core/monotonic.ts';
import { isThenable } from '../../core/thenable.ts';
import type { Connection, Dial, Frame, Link, Skipped } from '../../core/transport.ts';
import type { ConnectionPolicy } from '../../machines/endpoint/policy.ts';
import type { EndpointFact } from '../../machines/endpoint/types.ts';
import { notifyError } from './diagnostics.ts';
import { errors } from './errors.ts';
import { Fifo } from './fifo.ts';
import type { EndpointInput } from './input.ts';
import { inNewTask } from './new-task.ts';
import type { FrameSource, ReceiveWindow } from './window.ts';

/** What an attempt needs from the `ConnectionManager` that made it. */
export interface AttemptOwner {
  readonly input: EndpointInput;
  readonly policy: ConnectionPolicy;
  readonly window: ReceiveWindow;
  readonly current: Attempt | undefined;
  readonly clock: Pick<MonotonicClock, 'now' | 'monotonic'>;
  /** The minimum wait before a retry, as the peer last requested. */
  minWaitMs: number;
  notify(fact: EndpointFact): void;
  /** The cursor to resume from. A promise if there is anything to wait for. */
  readCursor(signal: AbortSignal): string | undefined | Promise<string | undefined>;
  receive(frame: Frame, link: Link): unknown;
  noteReady(attempt: Attempt): void;
  noteSuspended(attempt: Attempt, reason: unknown): void;
  /** The attempt ended for any reason other than the chart's `hangUp`. */
  noteLost(attempt: Attempt, reason: unknown): void;
}

export interface Waiter<Value = Frame> {
  resolve(value: Value): void;
  reject(reason: unknown): void;
}

/** Stands in the frame queue for what a transport skipped, so that the cursor moves in order. */
class SkipMarker implements Frame {
  readonly data = '';
  readonly lastEventId: string | undefined;
  readonly skipped: Skipped;

  constructor(skipped: Skipped) {
    this.lastEventId = skipped.lastEventId;
    this.skipped = skipped;
  }
}

/** One connection, from dialling to its end. It reports its end at most once, and nothing after that. */
export class Attempt implements FrameSource {
  readonly number: number;
  readonly link: Link;
  connection: Connection | undefined;
  /** The cursor that the transport was asked to resume from. */
  cursor: string | undefined;
  /** The handshake is done. */
  isReady = false;
  /** Set while the peer cannot serve. */
  suspension: { recheck: (() => unknown) | undefined } | undefined;
  isOver = false;
  isPaused = false;
  refused = false;
  /** The peer has shown a sign of life since the last heartbeat tick. */
  sawActivity = false;
  /** When data last arrived. It is tracked only if `dataTimeoutMs` is set. */
  dataAt = 0;
  /** The requests that await a response on this link. It is created by the first. */
  requests: Correlator<Frame> | undefined;

  readonly #owner: AttemptOwner;
  readonly #abort = new AbortController();
  /** Frames that arrived before the link was open. Undefined once they are in the window. */
  #early: Fifo<Frame> | undefined = new Fifo();
  /** The handshake's pending calls of `link.next`. */
  #waiters: Waiter[] | undefined;

  constructor(owner: AttemptOwner, number: number) {
    this.#owner = owner;
    this.number = number;
    this.link = new AttemptLink(this, owner, this.#abort.signal);
  }

  async run(): Promise<void> {
    if (this.isOver) return;
    const { input } = this.#owner;
    try {
      const cursor = this.#owner.readCursor(this.#abort.signal);
      this.cursor = cursor instanceof Promise ? await cursor : cursor;
      if (this.isOver) return;
      this.connection = await input.transport.connect(this.dial());
      if (this.isOver) return;
      this.applyBackpressure();
      if (input.handshake) await input.handshake(this.link);
      if (this.isOver) return;
      this.isReady = true;
      if (!this.suspension) this.#owner.noteReady(this);
      // Lets code that awaits `start` subscribe before the first frame is delivered.
      this.afterPromises(() => this.#flushEarly());
    } catch (error) {
      this.drop(error);
    }
  }

  /** Calls back once the promise callbacks now pending have run. */
  protected afterPromises(callback: () => void): void {
    inNewTask(callback);
  }

  protected dial(): Dial {
    // `NodeAttempt` adds `offer`, which only Node's transports call.
    return {
      signal: this.#abort.signal,
      cursor: this.cursor,
      frame: (frame) => this.read(frame),
      maySkip: this.#owner.input.skip !== undefined,
      skip: (skipped) => {
        if (!this.isOver) this.#enqueue(new SkipMarker(skipped));
      },
      delayRetries: (waitMs) => void (this.#owner.minWaitMs = waitMs),
      warn: (what, error) => notifyError(this.#owner.input, what, error),
      now: () => this.#owner.clock.now(),
      alive: () => this.#noteTraffic(),
      closed: (reason) => this.drop(reason),
    } satisfies Omit<Dial, 'offer'> as Dial;
  }

  /** Only `NodeAttempt` has these three. */
  noteAlive?(at: number): void;
  poll?(): Promise<void>;
  dropUnanswered?(): void;

  dropSilent(): void {
    this.drop(errors.peerSilent());
  }

  /** Ends the attempt as a failure. */
  drop(reason: unknown): void {
    if (this.isOver) return;
    // Frames from an unfinished handshake may be meaningless, so they are discarded.
    if (this.isReady || !this.#owner.input.handshake) this.#flushEarly();
    if (this.isOver) return;
    this.end();
    this.#owner.noteLost(this, reason ?? errors.closed());
  }

  /** Ends the attempt and releases its socket, without notifying the chart. */
  end(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.#early = undefined;
    this.#abort.abort();
    for (const waiter of this.#waiters?.splice(0) ?? []) waiter.reject(errors.closed());
  }

  receive(frame: Frame): unknown {
    if (frame instanceof SkipMarker) return this.#owner.input.skip?.(frame.skipped, this.link);
    return this.#owner.receive(frame, this.link);
  }

  refuse(error: unknown): void {
    if (this.refused) return;
    this.refused = true;
    if (!this.isOver) return this.drop(error);
    // An abort through `link.signal` is expected once the link has ended.
    if ([error, memberOf(error, 'cause')].includes(this.#abort.signal.reason)) return;
    notifyError(this.#owner.input, 'a frame of an ended connection was refused', error);
  }

  async send(data: string | Uint8Array): Promise<void> {
    if (this.isOver || !this.connection) throw errors.notOpen();
    if (!this.connection.send) throw errors.readOnly();
    return this.connection.send(data);
  }

  next(): Promise<Frame> {
    const taken = new Promise<Frame>((resolve, reject) => {
      let frame: Frame | undefined;
      while ((frame = this.#early?.shift()) instanceof SkipMarker)
        this.#owner.window.push(frame, this);
      if (frame) resolve(frame);
      else if (this.isOver) reject(errors.closed());
      else (this.#waiters ??= []).push({ resolve, reject });
    });
    // A handshake may ask for a frame, then fail for another reason before it awaits the answer.
    taken.then(
      (frame) => this.acknowledge(frame),
      () => {},
    );
    this.applyBackpressure();
    return taken;
  }

  /** Pauses or resumes reading, depending on whether there is room for more frames. */
  applyBackpressure(): void {
    const { window, policy } = this.#owner;
    const { maxFrames, maxBytes, whenFull } = policy.inbound;
    const early = this.#early;
    const hasNoRoom = early ? early.length >= maxFrames || early.bytes >= maxBytes : window.isFull;
    // `receive` may be what waits for a response, so reading goes on into the queue.
    const isFull = hasNoRoom && !this.requests?.isWaiting();
    if (isFull === this.isPaused || whenFull !== 'pause') return;
    if (this.isOver || !this.connection?.pause) return;
    this.isPaused = isFull;
    // Time spent paused must not count as the peer's silence.
    this.sawActivity = true;
    if (policy.dataTimeoutMs > 0) this.dataAt = this.#owner.clock.monotonic();
    try {
      if (isFull) this.connection.pause();
      else this.connection.resume?.();
    } catch (error) {
      this.drop(error);
    }
  }

  #noteTraffic(): void {
    if (this.#owner.policy.heartbeat.life === 'traffic') this.sawActivity = true;
  }

  /** A frame that `intercept` or the handshake consumes counts as accepted. */
  protected acknowledge(_frame: Frame): void {}

  protected read(frame: Frame): void {
    if (this.isOver) return;
    const { input, policy } = this.#owner;
    this.#noteTraffic();
    try {
      const answer: unknown = input.intercept?.(frame, this.link);
      if (isThenable(answer)) Promise.resolve(answer).catch((error: unknown) => this.drop(error));
      if (answer === true || this.isOver) return this.acknowledge(frame);
    } catch (error) {
      return this.drop(error);
    }
    if (policy.dataTimeoutMs > 0) this.dataAt = this.#owner.clock.monotonic();
    if (this.requests?.isWaiting() && this.#isResponse(frame)) return this.acknowledge(frame);
    const waiter = this.isReady ? undefined : this.#waiters?.shift();
    if (waiter) return waiter.resolve(frame);
    this.#enqueue(frame);
  }

  #isResponse(frame: Frame): boolean {
    const { input } = this.#owner;
    try {
      return this.requests!.resolve(input.responseId!(frame), frame);
    } catch (error) {
      notifyError(input, 'responseId threw, so the frame is received as usual', error);
      return false;
    }
  }

  #enqueue(frame: Frame): void {
    const { window } = this.#owner;
    if (this.#early) this.#early.push(frame, frame.data.length);
    else window.push(frame, this);
    if (this.#early || !window.isSettled) this.#enforceLimits();
  }

  #enforceLimits(): void {
    const { policy, window } = this.#owner;
    const waiting = this.#early ?? window.queue;
    this.applyBackpressure();
    const { maxQueuedFrames, maxQueuedBytes } = policy.inbound;
    if (
      waiting.length > maxQueuedFrames ||
      (waiting.length > 1 && waiting.bytes > maxQueuedBytes)
    ) {
      this.drop(errors.overflow(waiting.length));
    }
  }

  #flushEarly(): void {
    // Receiving a frame may end the attempt, which discards the rest.
    for (let frame; (frame = this.#early?.shift());) this.#owner.window.push(frame, this);
    this.#early = undefined;
    this.applyBackpressure();
  }
}

/** The class that attempts are made of. `node-host.ts` replaces it. */
export const attempts = { Class: Attempt };

/** The API of an attempt for protocol code, which must not reach the attempt's other members. */
class AttemptLink implements Link {
  readonly signal: AbortSignal;
  readonly #attempt: Attempt;
  readonly #owner: AttemptOwner;

  constructor(attempt: Attempt, owner: AttemptOwner, signal: AbortSignal) {
    this.signal = signal;
    this.#attempt = attempt;
    this.#owner = owner;
  }

  get cursor(): string | undefined {
    return this.#attempt.cursor;
  }

  send(data: string | Uint8Array): Promise<void> {
    return this.#attempt.send(data);
  }

  next(): Promise<Frame> {
    return this.#attempt.next();
  }

  drop(reason?: unknown): void {
    this.#attempt.drop(reason);
  }

  alive(): void {
    this.#attempt.sawActivity = true;
  }

  suspend(reason: unknown, recheck?: () => unknown): void {
    if (!this.#isCurrent || this.#attempt.suspension) return;
    this.#attempt.suspension = { recheck };
    this.#owner.noteSuspended(this.#attempt, reason);
  }

  resume(): void {
    if (!this.#isCurrent || !this.#attempt.suspension) return;
    this.#attempt.suspension = undefined;
    if (this.#attempt.isReady) this.#owner.noteReady(this.#attempt);
  }

  handOver(): void {
    if (!this.#isCurrent) return;
    if (!this.#attempt.isReady) return this.#attempt.drop(errors.earlyHandover());
    this.#owner.notify({ type: 'link.retiring', attempt: this.#attempt.number });
  }

  startHeartbeat(intervalMs: number, firstBeatAfterMs?: number): void {
    if (!this.#isCurrent) return;
    this.#owner.notify({ type: 'heartbeat.start', intervalMs, firstBeatAfterMs });
  }

  get #isCurrent(): boolean {
    return this.#owner.current === this.#attempt && !this.#attempt.isOver;
  }
}
