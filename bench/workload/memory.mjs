/** Bytes of this thread's heap that are still reachable. */
export function liveHeap() {
  // What finalizers and weak references let go of takes a second pass.
  globalThis.gc();
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

/** Gives a function that tells how far resident memory, of all threads, has risen at its peak. */
export function watchResident() {
  const before = process.memoryUsage.rss();
  let peak = before;
  const sample = () => (peak = Math.max(peak, process.memoryUsage.rss()));
  const timer = setInterval(sample, 50);
  return () => (clearInterval(timer), sample() - before);
}
