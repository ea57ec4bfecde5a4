import { createConditions, endOfTick } from '../conditions.ts';

/** A promise that tells whether anyone has asked for its outcome. */
class Watched<T> extends Promise<T> {
  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  isObserved = false;
  watch: (<Next>(next: Promise<Next>) => Promise<Next>) | undefined;

  // oxlint-disable-next-line unicorn/no-thenable -- It is a promise.
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isObserved = true;
    // A rejection passes on to the next promise of the chain, where it may go unseen in turn.
    return this.watch!(super.then(onValue, onError));
  }
}

/**
 * The sends and streams of one run, which a handler need not await. None of them can end the
 * process as an unhandled rejection, and none can fail unnoticed.
 */
export class Background {
  readonly #conditions = createConditions();
  readonly #onLateFailure: (error: unknown) => void;
  #failures: { promise: Watched<unknown>; error: unknown }[] = [];
  #running = 0;
  #isOver = false;

  constructor(onLateFailure: (error: unknown) => void) {
    this.#onLateFailure = onLateFailure;
  }

  /** Returns the promise to hand to the handler. */
  add<T>(work: Promise<T>): Promise<T> {
    this.#running += 1;
    const watched = this.#watch(work);
    const end = (): void => {
      this.#running -= 1;
      this.#conditions.check();
    };
    work.then(end, end);
    return watched;
  }

  /** Waits for the work that is still running. Rejects with a failure that the handler has not seen. */
  async finish(): Promise<void> {
    await this.#conditions.until(() => this.#running === 0 || this.#unseen() !== undefined);
    await this.throwUnseen();
    if (this.#running > 0) return this.finish();
    this.#isOver = true;
  }

  async throwUnseen(): Promise<void> {
    // A rejection takes a few microtasks to reach the end of a chain.
    await endOfTick();
    const failure = this.#unseen();
    if (failure) throw failure.error;
  }

  #unseen(): { error: unknown } | undefined {
    this.#failures = this.#failures.filter(({ promise }) => !promise.isObserved);
    return this.#failures[0];
  }

  #watch<T>(source: Promise<T>): Promise<T> {
    const promise: Watched<T> = new Watched<T>((resolve, reject) => {
      source.then(resolve, (error: unknown) => {
        reject(error);
        if (!this.#isOver) this.#failures.push({ promise, error });
        else if (!promise.isObserved) this.#onLateFailure(error);
        this.#conditions.check();
      });
    });
    promise.watch = (next) => this.#watch(next);
    void Promise.prototype.then.call(promise, undefined, () => {});
    return promise;
  }
}
