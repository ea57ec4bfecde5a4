import { once } from 'node:events';
import { Session } from 'node:inspector/promises';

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

/** Only the inspector can collect another thread's garbage. */
async function liveHeapOfWorkers() {
  const session = new Session();
  const workers = [];
  session.connect();
  session.on('NodeWorker.attachedToWorker', ({ params }) => workers.push(params.sessionId));
  await session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });

  async function call(sessionId, method) {
    const answered = once(session, 'NodeWorker.receivedMessageFromWorker');
    const message = JSON.stringify({ id: 1, method });
    await session.post('NodeWorker.sendMessageToWorker', { sessionId, message });
    const [{ params }] = await answered;
    return JSON.parse(params.message).result;
  }
  let bytes = 0;
  for (const worker of workers) {
    await call(worker, 'HeapProfiler.collectGarbage');
    bytes += (await call(worker, 'Runtime.getHeapUsage')).usedSize;
  }
  session.disconnect();
  return bytes;
}

/** The reachable heap and the resident memory of all threads, in MB. */
export async function processMemory() {
  const heap = liveHeap() + (await liveHeapOfWorkers());
  return { heap: heap / 1e6, resident: process.memoryUsage.rss() / 1e6 };
}
