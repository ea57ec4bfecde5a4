/** The worker thread's entry point: it keeps syncs and checkpoints off the application's event loop. */
import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { JS_RUNTIME } from '../../core/js-runtime.ts';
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

/** Deno's port has no `close`, and its threads end as web workers do. */
function end(): void {
  if (JS_RUNTIME === 'deno') Object(globalThis).close();
  else port.close();
}

function run(messages: ToWorker[]): void {
  runner.post(messages.flatMap((message) => (message === 'close' ? [] : message)));
  if (messages.includes('close')) void runner.close().then(end);
}

// Everything that arrived during the last commit shares the next one.
const arrived: ToWorker[] = [];
port.on('message', (message: ToWorker) => {
  arrived.push(message);
  if (JS_RUNTIME === 'deno') {
    // Deno cannot read ahead on this port, but delivers all that waits before it runs an immediate.
    if (arrived.length === 1) setImmediate(() => run(arrived.splice(0)));
    return;
  }
  for (let next; (next = receiveMessageOnPort(port));) arrived.push(next.message as ToWorker);
  run(arrived.splice(0));
});
