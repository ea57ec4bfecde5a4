/**
 * `process.exit` ends a worker wherever it is, and Node 20's driver aborts the whole process if
 * that is inside one of its calls. So the worker holds a mutex while it uses the driver, and the
 * main thread takes that mutex on exit and never releases it.
 */
export type Mutex = Int32Array;

const FREE = 0;
const HELD = 1;
/** An exit waits this long for the worker, and then goes ahead. It outlasts a wait for SQLite's lock. */
const EXIT_WAIT_MS = 10_000;

const mutexes = new Set<Mutex>();

function lock(mutex: Mutex, waitMs: number): void {
  while (Atomics.compareExchange(mutex, 0, FREE, HELD) !== FREE) {
    if (Atomics.wait(mutex, 0, HELD, waitMs) === 'timed-out') return;
  }
}

function lockAll(): void {
  for (const mutex of mutexes) lock(mutex, EXIT_WAIT_MS);
}

export function createExitMutex(): Mutex {
  const mutex = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  if (mutexes.add(mutex).size === 1) process.on('exit', lockAll);
  return mutex;
}

export function disposeExitMutex(mutex: Mutex): void {
  mutexes.delete(mutex);
  if (mutexes.size === 0) process.off('exit', lockAll);
}

/** Used by the worker. Once the process is exiting, it never returns. */
export function withMutex<T>(mutex: Mutex, work: () => T): T {
  lock(mutex, Infinity);
  try {
    return work();
  } finally {
    Atomics.store(mutex, 0, FREE);
    Atomics.notify(mutex, 0);
  }
}
