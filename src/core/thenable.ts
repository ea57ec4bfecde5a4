export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** The answer of a hook that cannot be waited for. A promise is refused, and its rejection absorbed. */
export function refusePromise<T>(hook: string, answer: T): T {
  if (!isThenable(answer)) return answer;
  Promise.resolve(answer).catch(() => {});
  throw new TypeError(`${hook} returned a promise. It must answer at once, so remove "async".`);
}
