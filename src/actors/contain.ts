import { isThenable } from '../core/thenable.ts';

/** Runs application code, and passes `onError` whatever it throws or rejects with. Default: ignore it. */
export function contain(work: () => unknown, onError: (error: unknown) => void = () => {}): void {
  try {
    const result = work();
    // A custom thenable may call back twice, or expect two functions.
    if (isThenable(result)) Promise.resolve(result).then(undefined, onError);
  } catch (error) {
    onError(error);
  }
}
