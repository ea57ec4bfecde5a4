import type { Frame } from '../../core/transport.ts';
import { Fifo } from './fifo.ts';

/** One `for await` loop. A frame counts against the receive window until the loop takes it. */
export class FrameReader implements AsyncIterableIterator<Frame> {
  readonly #unread = new Fifo<{ frame: Frame; taken(): void }>();
  readonly #waiting = new Fifo<(result: Promise<IteratorResult<Frame>>) => void>();
  readonly #onIdle: () => void;
  readonly #onEnd: () => void;
  #isOver = false;
  #failure: { error: unknown } | undefined;

  /** `onIdle` is called whenever the loop has to wait, and `onEnd` when it takes no more frames. */
  constructor(onIdle: () => void, onEnd: () => void) {
    this.#onIdle = onIdle;
    this.#onEnd = onEnd;
  }

  offer(frame: Frame): Promise<void> | undefined {
    const waiting = this.#waiting.shift();
    if (!waiting) return new Promise((taken) => this.#unread.push({ frame, taken }));
    waiting(Promise.resolve({ done: false, value: frame }));
    return undefined;
  }

  /** Ends the loop, once it has taken the frames already offered. */
  end(failure?: { error: unknown }): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.#failure = failure;
    this.#onEnd();
    while (this.#waiting.length > 0) this.#waiting.shift()?.(this.next());
  }

  async next(): Promise<IteratorResult<Frame>> {
    const unread = this.#unread.shift();
    if (unread) {
      unread.taken();
      return { done: false, value: unread.frame };
    }
    if (!this.#isOver) {
      return new Promise((resolve) => {
        this.#waiting.push(resolve);
        this.#onIdle();
      });
    }
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) throw failure.error;
    return { done: true, value: undefined };
  }

  async return(): Promise<IteratorResult<Frame>> {
    this.end();
    this.#failure = undefined;
    while (this.#unread.length > 0) this.#unread.shift()?.taken();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}
