import type { EndpointFact } from '../../machines/endpoint/events.ts';
import type { ConnectionPolicy } from '../../machines/endpoint/policy.ts';
import { memberOf } from '../../core/errors.ts';
import type { MonotonicClock } from '../../core/monotonic.ts';
import { isThenable } from '../../core/thenable.ts';
import type { Connection, Dial, Frame, Link, Skipped } from '../../core/transport.ts';
import { containListeners } from '../contain.ts';
import { reportError } from './diagnostics.ts';
import { faults } from './faults.ts';
import type { EndpointInput } from './input.ts';
import { LinkFace } from './link.ts';
import { Queue } from './queue.ts';
import { Skip } from './skip.ts';
import type { FrameSource, ReceiveWindow } from './window.ts';

/** What an attempt needs of the endpoint that made it. */
export interface AttemptOwner {
  readonly input: EndpointInput;
  readonly policy: ConnectionPolicy;
  readonly window: ReceiveWindow;
  readonly current: Attempt | undefined;
  readonly clock: Pick<MonotonicClock, 'now' | 'monotonic'>;
  /** The least wait before a retry, as the peer last named it. */
  leastWaitMs: number;
  tell(fact: EndpointFact): void;
  /** The cursor to resume from. A promise if there is anything to wait for. */
  readCursor(signal: AbortSignal): string | undefined | Promise<string | undefined>;
  receive(frame: Frame, link: Link): unknown;
  noteReady(attempt: Attempt): void;
  noteSuspended(attempt: Attempt, reason: unknown): void;
  /** The attempt ended, and not because the chart hung up. */
  lose(attempt: Attempt, reason: unknown): void;
}

interface Taker<Value = Frame> {
  resolve(value: Value): void;
  reject(reason: unknown): void;
}

/** One connection, from dialling to its end. It has one outcome, and is mute after it. */
export class Attempt implements FrameSource {
  readonly number: number;
  readonly link: Link;
  connection: Connection | undefined;
  /** Where it was told to resume from. */
  cursor: string | undefined;
  /** The handshake is done. */
  isReady = false;
  /** Set while the peer cannot serve. */
  suspension: { recheck: (() => unknown) | undefined } | undefined;
  isOver = false;
  isPaused = false;
  refused = false;
  /** The activity mark: set by the peer, cleared at each tick. */
  heard = false;
  /** When data last came, kept only under a data deadline. */
  dataAt = 0;

  readonly #owner: AttemptOwner;
  readonly #abort = new AbortController();
  /** Frames that came before the link was open. Gone once they are passed on. */
  #held: Queue<Frame> | undefined = new Queue();
  #takers: Taker[] | undefined;
  /** Frames whose sender waits to hear that they were accepted. */
  #offers: Map<Frame, Taker<void>> | undefined;
  #polledTo: string | undefined;

  constructor(owner: AttemptOwner, number: number) {
    this.#owner = owner;
    this.number = number;
    this.link = new LinkFace(this, this.#abort.signal);
    containListeners(this.#abort.signal, (error) =>
      reportError(owner.input, 'an abort listener threw', error),
    );
  }

  async run(): Promise<void> {
    if (this.isOver) return;
    const { input } = this.#owner;
    try {
      const cursor = this.#owner.readCursor(this.#abort.signal);
      this.cursor = cursor instanceof Promise ? await cursor : cursor;
      if (this.isOver) return;
      this.connection = await input.transport.connect(this.#dial());
      if (this.isOver) return;
      this.regulate();
      if (input.handshake) await input.handshake(this.link);
      if (this.isOver) return;
      this.isReady = true;
      if (!this.suspension) this.#owner.noteReady(this);
      // Whoever awaits the start gets to subscribe before the first frame is passed on.
      process.nextTick(() => this.#passHeld());
    } catch (error) {
      this.drop(error);
    }
  }

  #dial(): Dial {
    return {
      signal: this.#abort.signal,
      cursor: this.cursor,
      frame: (frame) => this.#read(frame),
      offer: (frame) => this.#offer(frame),
      maySkip: this.#owner.input.skip !== undefined,
      skip: (skipped) => this.#skip(skipped),
      delayRetries: (waitMs) => void (this.#owner.leastWaitMs = waitMs),
      warn: (what, error) => reportError(this.#owner.input, what, error),
      now: () => this.#owner.clock.now(),
      alive: () => this.#noteTraffic(),
      closed: (reason) => this.drop(reason),
    };
  }

  suspend(reason: unknown, recheck: (() => unknown) | undefined): void {
    if (!this.#isCurrent || this.suspension) return;
    this.suspension = { recheck };
    this.#owner.noteSuspended(this, reason);
  }

  resume(): void {
    if (!this.#isCurrent || !this.suspension) return;
    this.suspension = undefined;
    if (this.isReady) this.#owner.noteReady(this);
  }

  handOver(): void {
    if (!this.#isCurrent) return;
    if (!this.isReady) return this.drop(faults.retiredEarly());
    this.#owner.tell({ type: 'link.retiring', attempt: this.number });
  }

  startHeartbeat(intervalMs: number, firstBeatAfterMs?: number): void {
    if (!this.#isCurrent) return;
    this.#owner.tell({ type: 'heartbeat.start', intervalMs, firstBeatAfterMs });
  }

  get #isCurrent(): boolean {
    return this.#owner.current === this && !this.isOver;
  }

  /** Makes one poll, and tells the chart when it is answered and when its frames are accepted. */
  async poll(): Promise<void> {
    const owner = this.#owner;
    const attempt = this.number;
    const dueAt = owner.clock.monotonic() + owner.policy.polling!.minIntervalMs;
    try {
      if (this.isOver) return;
      const { frames, cursor } = await this.connection!.poll!();
      owner.tell({ type: 'poll.answered', attempt });
      await Promise.all(frames.map((frame) => this.#offer(frame)));
      if (this.isOver) return;
      const isNews = frames.length > 0 && cursor !== (this.#polledTo ?? this.cursor);
      owner.window.cursor = this.#polledTo = cursor;
      const pauseMs = isNews ? 0 : Math.max(0, dueAt - owner.clock.monotonic());
      owner.tell({ type: 'poll.accepted', attempt, pauseMs });
    } catch (error) {
      this.drop(error);
    }
  }

  /** Ends the attempt as a failure. */
  drop(reason: unknown): void {
    if (this.isOver) return;
    // Frames that precede an unfinished handshake may mean nothing, and go with it.
    if (this.isReady || !this.#owner.input.handshake) this.#passHeld();
    if (this.isOver) return;
    this.end();
    this.#owner.lose(this, reason ?? faults.closed());
  }

  /** Ends the attempt and releases its socket, telling nobody. */
  end(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.#held = undefined;
    this.#abort.abort();
    for (const taker of this.#takers?.splice(0) ?? []) taker.reject(faults.closed());
    for (const offer of this.#offers?.values() ?? []) offer.reject(faults.closed());
  }

  receive(frame: Frame): unknown {
    if (frame instanceof Skip) return this.#owner.input.skip?.(frame.skipped, this.link);
    const offer = this.#offers?.get(frame);
    if (!offer) return this.#owner.receive(frame, this.link);
    // One caller's refusal does not concern the others, so a listener stays up.
    const { listens } = this.#owner.input.transport;
    const refuse = (error: unknown): void => {
      offer.reject(error);
      if (!listens) throw error;
    };
    try {
      const result = this.#owner.receive(frame, this.link);
      return isThenable(result)
        ? Promise.resolve(result).then(() => offer.resolve(), refuse)
        : offer.resolve();
    } catch (error) {
      return refuse(error);
    }
  }

  refuse(error: unknown): void {
    if (this.refused) return;
    this.refused = true;
    if (!this.isOver) return this.drop(error);
    // Work that was given `link.signal` is meant to end with the link.
    if ([error, memberOf(error, 'cause')].includes(this.#abort.signal.reason)) return;
    reportError(this.#owner.input, 'a frame of an ended connection was refused', error);
  }

  async send(data: string | Uint8Array): Promise<void> {
    if (this.isOver || !this.connection) throw faults.notOpen();
    if (!this.connection.send) throw faults.readOnly();
    return this.connection.send(data);
  }

  next(): Promise<Frame> {
    const taken = new Promise<Frame>((resolve, reject) => {
      let frame: Frame | undefined;
      while ((frame = this.#held?.shift()) instanceof Skip) this.#owner.window.push(frame, this);
      if (frame) resolve(frame);
      else if (this.isOver) reject(faults.closed());
      else (this.#takers ??= []).push({ resolve, reject });
    });
    // A handshake may ask for a frame, then fail for another reason before it awaits the answer.
    taken.then(
      (frame) => this.#keep(frame),
      () => {},
    );
    this.regulate();
    return taken;
  }

  /** Pauses or resumes reading, to match the room that there is. */
  regulate(): void {
    const { window, policy } = this.#owner;
    const { maxFrames, maxBytes, whenFull } = policy.inbound;
    const held = this.#held;
    const isFull = held ? held.length >= maxFrames || held.bytes >= maxBytes : window.isFull;
    if (isFull === this.isPaused || whenFull !== 'pause') return;
    if (this.isOver || !this.connection?.pause) return;
    this.isPaused = isFull;
    // The peer could not be heard while we were not listening.
    this.heard = true;
    if (policy.dataTimeoutMs > 0) this.dataAt = this.#owner.clock.monotonic();
    try {
      if (isFull) this.connection.pause();
      else this.connection.resume?.();
    } catch (error) {
      this.drop(error);
    }
  }

  #noteTraffic(): void {
    if (this.#owner.policy.heartbeat.life === 'traffic') this.heard = true;
  }

  #offer(frame: Frame): Promise<void> {
    if (this.isOver) return Promise.reject(faults.closed());
    const offers = (this.#offers ??= new Map());
    return new Promise<void>((resolve, reject) => {
      offers.set(frame, { resolve, reject });
      this.#read(frame);
    }).finally(() => offers.delete(frame));
  }

  /** A frame that `intercept` or the handshake keeps counts as accepted. */
  #keep(frame: Frame): void {
    this.#offers?.get(frame)?.resolve();
  }

  #read(frame: Frame): void {
    if (this.isOver) return;
    const { input, policy } = this.#owner;
    this.#noteTraffic();
    try {
      const answer: unknown = input.intercept?.(frame, this.link);
      if (isThenable(answer)) Promise.resolve(answer).catch((error: unknown) => this.drop(error));
      if (answer === true || this.isOver) return this.#keep(frame);
    } catch (error) {
      return this.drop(error);
    }
    if (policy.dataTimeoutMs > 0) this.dataAt = this.#owner.clock.monotonic();
    const taker = this.isReady ? undefined : this.#takers?.shift();
    if (taker) return taker.resolve(frame);
    this.#enqueue(frame);
  }

  #skip(skipped: Skipped): void {
    if (!this.isOver) this.#enqueue(new Skip(skipped));
  }

  #enqueue(frame: Frame): void {
    const { window } = this.#owner;
    if (this.#held) this.#held.push(frame, frame.data.length);
    else window.push(frame, this);
    if (this.#held || !window.isSettled) this.#keepBounds();
  }

  #keepBounds(): void {
    const { policy, window } = this.#owner;
    const waiting = this.#held ?? window.queue;
    this.regulate();
    const { maxQueuedFrames, maxQueuedBytes } = policy.inbound;
    if (
      waiting.length > maxQueuedFrames ||
      (waiting.length > 1 && waiting.bytes > maxQueuedBytes)
    ) {
      this.drop(faults.overflow(waiting.length));
    }
  }

  #passHeld(): void {
    // Receiving a frame may end the attempt, which takes the rest with it.
    for (let frame; (frame = this.#held?.shift());) this.#owner.window.push(frame, this);
    this.#held = undefined;
    this.regulate();
  }
}
