/** Runs one middleware, so that no way of calling `next` loses or repeats the work behind it. */

const TOO_LATE =
  'A middleware called next() after it had returned, so its routes were skipped. Await whatever calls next().';

/** A promise that knows whether anything has waited for it. */
class Watched extends Promise<void> {
  isAwaited = false;

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<A, B>(
    onDone?: ((value: void) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isAwaited = true;
    return super.then(onDone, onError);
  }
}

/** Ends when both have ended. An error of `rest` counts as handled only if the middleware waited for it. */
export async function runMiddleware(
  middleware: (next: () => Promise<void>) => unknown,
  rest: () => unknown,
): Promise<void> {
  let work: Promise<void> | undefined;
  let given: Watched | undefined;
  let hasWorkEnded = false;
  let hasReturned = false;

  async function runRest(): Promise<void> {
    try {
      await rest();
    } finally {
      hasWorkEnded = true;
    }
  }

  function next(): Promise<void> {
    if (given) return given;
    if (hasReturned) {
      // Its turn may have committed, and an error here would have nobody to catch it.
      process.emitWarning(TOO_LATE, { code: 'HAWSER_LATE_NEXT' });
      return Promise.resolve();
    }
    work = runRest();
    given = new Watched((resolve) => resolve(work));
    // Keeps it from being an unhandled rejection, which does not count as waiting.
    given.catch(() => {});
    given.isAwaited = false;
    return given;
  }

  let isHandled: boolean | undefined;
  try {
    await middleware(next);
    isHandled = hasWorkEnded && given?.isAwaited;
  } finally {
    hasReturned = true;
    await work?.catch(() => {});
  }
  if (!isHandled) await work;
}
