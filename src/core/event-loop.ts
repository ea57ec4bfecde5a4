/** `setImmediate`, captured at import so that fake timers cannot delay it. A browser has none. */
export const onNextLoopIteration: (callback: () => void) => unknown = setImmediate;
