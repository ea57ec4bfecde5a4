/** Lets callers wait for a condition on some mutable state. Its owner calls `check` after each change. */
export interface Conditions {
  until(holds: () => boolean): Promise<void>;
  check(): void;
}

export function createConditions(): Conditions {
  const waiting = new Map<() => void, () => boolean>();
  return {
    until: (holds) =>
      holds() ? Promise.resolve() : new Promise((resolve) => waiting.set(resolve, holds)),
    check() {
      for (const [resolve, holds] of waiting) {
        if (holds() && waiting.delete(resolve)) resolve();
      }
    },
  };
}

/** Resolves once the promise callbacks now pending have run, so that what they add joins one batch. */
export async function endOfTick(): Promise<void> {
  await Promise.resolve();
  await new Promise<void>((resolve) => process.nextTick(resolve));
}
