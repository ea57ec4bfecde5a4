/** The worker thread's entry point: it keeps syncs and checkpoints off the application's event loop. */
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import type { Answer, Call } from '../calls.ts';
import { withMutex, type Mutex } from './exit-mutex.ts';
import { createFileRunner } from './file-runner.ts';

export type WorkerData = { path: string; mutex: Mutex };
export type ToWorker = Call[] | 'close';
export type FromWorker = Answer[] | 'changed' | { warning: string };

const port = parentPort!;
const { path, mutex } = workerData as WorkerData;

function send(message: FromWorker): void {
  port.postMessage(message);
}

const runner = createFileRunner(
  path,
  {
    answered: send,
    changedElsewhere: () => send('changed'),
    warned: (warning) => send({ warning }),
  },
  (work) => withMutex(mutex, work),
);

port.on('message', (first: ToWorker) => {
  // Everything that arrived during the last commit shares the next one.
  const messages = [first];
  for (let next; (next = receiveMessageOnPort(port));) messages.push(next.message as ToWorker);

  runner.post(messages.flatMap((message) => (message === 'close' ? [] : message)));
  if (messages.includes('close')) void runner.close().then(() => port.close());
});
