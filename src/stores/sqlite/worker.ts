/** The worker thread's entry point: it keeps syncs and checkpoints off the application's event loop. */
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { createEngine, type Answer, type Call } from './engine.ts';
import { holding, type Latch } from './exit-latch.ts';

export type WorkerData = { path: string; latch: Latch };
export type ToWorker = Call[] | 'close';
export type FromWorker = Answer[] | 'changed';

/** How soon an operator's retry, made by another process, is noticed. */
const WATCH_INTERVAL_MS = 100;

const port = parentPort!;
const { path, latch } = workerData as WorkerData;
const engine = createEngine(path);

const watch = setInterval(() => {
  if (holding(latch, () => engine.changedElsewhere()))
    port.postMessage('changed' satisfies FromWorker);
}, WATCH_INTERVAL_MS);

port.on('message', (first: ToWorker) => {
  // Everything that arrived during the last commit shares the next one.
  const messages = [first];
  for (let next; (next = receiveMessageOnPort(port));) messages.push(next.message as ToWorker);

  const calls = messages.flatMap((message) => (message === 'close' ? [] : message));
  port.postMessage(holding(latch, () => engine.run(calls)) satisfies FromWorker);
  if (messages.includes('close')) {
    clearInterval(watch);
    holding(latch, () => engine.close());
    port.close();
  }
});
