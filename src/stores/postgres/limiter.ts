/** Runs a task once its turn has come. */
export type Limiter = <T>(task: () => Promise<T>) => Promise<T>;

/** Runs tasks in the order given, at most `limit` at a time. */
export function createLimiter(limit: number): Limiter {
  const waiting: (() => void)[] = [];
  let running = 0;

  return async (task) => {
    if (running < limit) running += 1;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await task();
    } finally {
      // A task that is waiting inherits this one's place.
      const next = waiting.shift();
      if (next) next();
      else running -= 1;
    }
  };
}
