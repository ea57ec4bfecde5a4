import { isThenable } from '../../core/thenable.ts';
import type { Frame } from '../../core/transport.ts';
import type { ConnectionPolicy } from '../../machines/endpoint/policy.ts';
import { Fifo } from './fifo.ts';

/** The connection that a frame came from. */
export interface FrameSource {
  /** One of its frames was not accepted, so none after it may be received. */
  readonly refused: boolean;
  receive(frame: Frame): unknown;
  refuse(error: unknown): void;
}

/** A frame that `receive` is still working on, linked to its neighbours in order of arrival. */
interface Pending {
  /** Where the cursor moves once this frame, and every one before it, is accepted. */
  id: string | undefined;
  earlier: Pending | undefined;
  later: Pending | undefined;
}

/** The cursor after this frame, if the frame moves it. An empty string clears the cursor. */
function positionOf({ id, lastEventId }: Frame): string | undefined {
  return lastEventId ?? (id || undefined);
}

/**
 * Feeds frames to `receive` in order, a bounded number at a time. It outlives each connection, so
 * frames read before a cut are still received, ahead of those of the next connection.
 */
export class ReceiveWindow {
  /** The position of the latest frame that was accepted along with all before it. */
  cursor: string | undefined;
  /** Whether frames in the window could still move the cursor. */
  hasIds = false;
  readonly queue = new Fifo<{ frame: Frame; source: FrameSource }>();
  readonly #limits: ConnectionPolicy['inbound'];
  readonly #reader: { applyBackpressure(): void };
  #frames = 0;
  #bytes = 0;
  #latest: Pending | undefined;
  #onSettled: Set<() => void> | undefined;

  /** `reader.applyBackpressure` is called whenever there is room again. */
  constructor(limits: ConnectionPolicy['inbound'], reader: { applyBackpressure(): void }) {
    this.#limits = limits;
    this.#reader = reader;
  }

  get isFull(): boolean {
    return this.#frames >= this.#limits.maxFrames || this.#bytes >= this.#limits.maxBytes;
  }

  get isSettled(): boolean {
    return this.#frames === 0 && this.queue.length === 0;
  }

  push(frame: Frame, source: FrameSource): void {
    if (positionOf(frame) !== undefined) this.hasIds = true;
    if (this.isFull || this.queue.length > 0) this.queue.push({ frame, source }, frame.data.length);
    else this.#deliver(frame, source);
  }

  /** Calls back once, when every frame so far has been accepted or refused. Returns a function that cancels. */
  whenSettled(callback: () => void): () => void {
    const waiting = (this.#onSettled ??= new Set());
    waiting.add(callback);
    return () => waiting.delete(callback);
  }

  /** Empties the queue, and returns how many frames it held. The cursor has not passed them. */
  discard(): number {
    const count = this.queue.length;
    while (this.queue.length > 0) this.queue.shift();
    return count;
  }

  #deliver(frame: Frame, source: FrameSource): void {
    if (source.refused) return;
    try {
      const result = source.receive(frame);
      if (isThenable(result)) this.#await(result, frame, source);
      else this.#accept(positionOf(frame), this.#latest);
    } catch (error) {
      source.refuse(error);
    }
  }

  #await(result: PromiseLike<unknown>, frame: Frame, source: FrameSource): void {
    const size = frame.data.length;
    const pending: Pending = { id: positionOf(frame), earlier: this.#latest, later: undefined };
    if (this.#latest) this.#latest.later = pending;
    this.#latest = pending;
    this.#frames += 1;
    this.#bytes += size;
    // A foreign `then` could throw, or call back twice.
    Promise.resolve(result).then(
      () => {
        this.#accept(pending.id, pending.earlier);
        this.#release(pending, size);
      },
      (error: unknown) => {
        for (let later = pending.later; later; later = later.later) later.id = undefined;
        source.refuse(error);
        this.#release(pending, size);
      },
    );
  }

  /** If an earlier frame is unfinished, it inherits the id, so that the cursor never passes it. */
  #accept(id: string | undefined, earlier: Pending | undefined): void {
    if (id === undefined) return;
    if (earlier) earlier.id = id;
    else this.cursor = id || undefined;
  }

  #release({ earlier, later }: Pending, size: number): void {
    if (earlier) earlier.later = later;
    if (later) later.earlier = earlier;
    else this.#latest = earlier;
    this.#frames -= 1;
    this.#bytes -= size;
    while (!this.isFull) {
      const next = this.queue.shift();
      if (!next) break;
      this.#deliver(next.frame, next.source);
    }
    if (!this.isFull) this.#reader.applyBackpressure();
    if (!this.isSettled) return;
    const waiting = this.#onSettled;
    this.#onSettled = undefined;
    for (const callback of waiting ?? []) callback();
  }
}
