import { ConnectionError } from '../../core/connection/failure.ts';
import { isThenable } from '../../core/thenable.ts';
import type { Dial, Frame } from '../../core/transport.ts';
import { contain } from '../contain.ts';
import { containListeners } from '../contain-listeners.ts';
import { Attempt, type AttemptOwner, type Waiter } from './attempt.ts';
import { notifyError } from './diagnostics.ts';
import { errors } from './errors.ts';

/** Adds what a browser has no use for: polls, acknowledged frames, and sockets that close themselves. */
export class NodeAttempt extends Attempt {
  readonly #owner: AttemptOwner;
  /** Frames whose sender is waiting for an acknowledgement. */
  #offers: Map<Frame, Waiter<void>> | undefined;
  #pollCursor: string | undefined;

  constructor(owner: AttemptOwner, number: number) {
    super(owner, number);
    this.#owner = owner;
    containListeners(this.link.signal, (error) =>
      notifyError(owner.input, 'an abort listener threw', error),
    );
  }

  protected override afterPromises(callback: () => void): void {
    process.nextTick(callback);
  }

  protected override dial(): Dial {
    const dial = super.dial();
    dial.offer = (frame) => this.#offer(frame);
    return dial;
  }

  /** Makes one poll, and notifies the chart when it is answered and when its frames are accepted. */
  override async poll(): Promise<void> {
    const owner = this.#owner;
    const attempt = this.number;
    const dueAt = owner.clock.monotonic() + owner.policy.polling!.minIntervalMs;
    try {
      if (this.isOver) return;
      const { frames, cursor } = await this.connection!.poll!();
      owner.notify({ type: 'poll.answered', attempt });
      await Promise.all(frames.map((frame) => this.#offer(frame)));
      if (this.isOver) return;
      const hasNewFrames = frames.length > 0 && cursor !== (this.#pollCursor ?? this.cursor);
      owner.window.cursor = this.#pollCursor = cursor;
      const pauseMs = hasNewFrames ? 0 : Math.max(0, dueAt - owner.clock.monotonic());
      owner.notify({ type: 'poll.accepted', attempt, pauseMs });
    } catch (error) {
      this.drop(error);
    }
  }

  override noteAlive(at: number): void {
    if (this.isReady && this.#owner.window.isSettled) this.#owner.input.onAlive?.(at);
  }

  override dropUnanswered(): void {
    const problem = `A poll got no answer within ${this.#owner.policy.polling!.timeoutMs} ms.`;
    const remedy =
      'Check the network, and that the server holds a poll no longer than it is asked to.';
    this.drop(new ConnectionError('poll_timeout', problem, remedy));
  }

  override dropSilent(): void {
    const { connection } = this;
    if (!connection?.forceClose) return super.dropSilent();
    contain(
      () => connection.forceClose?.(),
      (error) => this.drop(error),
    );
  }

  override end(): void {
    if (this.isOver) return;
    super.end();
    for (const offer of this.#offers?.values() ?? []) offer.reject(errors.closed());
  }

  override receive(frame: Frame): unknown {
    const offer = this.#offers?.get(frame);
    if (!offer) return super.receive(frame);
    // On a server, a refused frame fails only its own request, and the link stays up.
    const { listens } = this.#owner.input.transport;
    const refuse = (error: unknown): void => {
      offer.reject(error);
      if (!listens) throw error;
    };
    try {
      const result = super.receive(frame);
      return isThenable(result)
        ? Promise.resolve(result).then(() => offer.resolve(), refuse)
        : offer.resolve();
    } catch (error) {
      return refuse(error);
    }
  }

  #offer(frame: Frame): Promise<void> {
    if (this.isOver) return Promise.reject(errors.closed());
    const offers = (this.#offers ??= new Map());
    return new Promise<void>((resolve, reject) => {
      offers.set(frame, { resolve, reject });
      this.read(frame);
    }).finally(() => offers.delete(frame));
  }

  protected override acknowledge(frame: Frame): void {
    this.#offers?.get(frame)?.resolve();
  }
}
