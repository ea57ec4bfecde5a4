/**
 * `process.exit` ends a worker wherever it is, and Node 20's driver aborts the whole process if that is
 * inside one of its calls. So the worker holds a latch while it works, and an exit takes it for good.
 */
export type Latch = Int32Array;

const FREE = 0;
const HELD = 1;
/** An exit waits this long for the worker, and then goes ahead. It outlasts a wait for SQLite's lock. */
const EXIT_WAIT_MS = 10_000;

const guarded = new Set<Latch>();

function take(latch: Latch, waitMs: number): void {
  while (Atomics.compareExchange(latch, 0, FREE, HELD) !== FREE) {
    if (Atomics.wait(latch, 0, HELD, waitMs) === 'timed-out') return;
  }
}

function takeAll(): void {
  for (const latch of guarded) take(latch, EXIT_WAIT_MS);
}

export function createLatch(): Latch {
  const latch = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  if (guarded.add(latch).size === 1) process.on('exit', takeAll);
  return latch;
}

export function dropLatch(latch: Latch): void {
  guarded.delete(latch);
  if (guarded.size === 0) process.off('exit', takeAll);
}

/** The worker's side. Once the process is exiting, it never returns. */
export function holding<T>(latch: Latch, work: () => T): T {
  take(latch, Infinity);
  try {
    return work();
  } finally {
    Atomics.store(latch, 0, FREE);
    Atomics.notify(latch, 0);
  }
}
