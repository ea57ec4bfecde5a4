export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** Returns the result of a synchronous hook. If it is a promise, throws, and ignores its rejection. */
export function refusePromise<T>(hook: string, answer: T): T {
  if (!isThenable(answer)) return answer;
  Promise.resolve(answer).catch(() => {});
  throw new TypeError(`${hook} returned a promise. It must answer at once, so remove "async".`);
}
