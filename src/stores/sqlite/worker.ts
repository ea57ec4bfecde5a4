/** The worker thread's entry point: it keeps syncs and checkpoints off the application's event loop. */
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import type { Answer, Call } from '../calls.ts';
import { holding, type Latch } from './exit-latch.ts';
import { createFileHost } from './file-host.ts';

export type WorkerData = { path: string; latch: Latch };
export type ToWorker = Call[] | 'close';
export type FromWorker = Answer[] | 'changed' | { warning: string };

const port = parentPort!;
const { path, latch } = workerData as WorkerData;

function tell(message: FromWorker): void {
  port.postMessage(message);
}

const host = createFileHost(
  path,
  {
    answered: tell,
    changedElsewhere: () => tell('changed'),
    warned: (warning) => tell({ warning }),
  },
  (work) => holding(latch, work),
);

port.on('message', (first: ToWorker) => {
  // Everything that arrived during the last commit shares the next one.
  const messages = [first];
  for (let next; (next = receiveMessageOnPort(port));) messages.push(next.message as ToWorker);

  host.post(messages.flatMap((message) => (message === 'close' ? [] : message)));
  if (messages.includes('close')) void host.close().then(() => port.close());
});
