/** The places where an engine can run. */
import { Worker } from 'node:worker_threads';
import { PACKAGE_FOLDER } from '../../core/package-files.ts';
import type { Host, HostFactory } from '../calls.ts';
import { finishClosing } from './driver.ts';
import type { Engine } from './engine.ts';
import { createLatch, dropLatch } from './exit-latch.ts';
import { toFailure } from './failure.ts';
import { createFileHost } from './file-host.ts';
import type { FromWorker, ToWorker, WorkerData } from './worker.ts';

export function inThread(engine: Engine): HostFactory {
  return (listener) => ({
    post: (calls) => listener.answered(engine.run(calls)),
    close: async () => engine.close(),
  });
}

/** A bundle has no file for a worker to run, so there the engine shares the application's thread. */
export function onFile(path: string): HostFactory {
  if (!PACKAGE_FOLDER) return withoutWorker(path);
  // A worker runs only JavaScript, so the sources name the built file too.
  return inWorker(path, new URL('dist/stores/sqlite/worker.js', PACKAGE_FOLDER));
}

function withoutWorker(path: string): HostFactory {
  return (listener) => {
    let host: Host | undefined;
    return {
      post: (calls) => (host ??= createFileHost(path, listener, (work) => work())).post(calls),
      async close() {
        await host?.close().then(finishClosing);
        host = undefined;
      },
    };
  };
}

/** The worker starts on demand, and holds the process open only while it owes an answer. */
function inWorker(path: string, program: URL): HostFactory {
  return (listener) => {
    let running: { worker: Worker; exited: Promise<void> } | undefined;
    let owed = 0;
    let isClosing = false;

    function start(): NonNullable<typeof running> {
      const latch = createLatch();
      const workerData: WorkerData = { path, latch };
      const worker = new Worker(program, { workerData, execArgv: [] });
      let cause: unknown = 'its worker thread ended';
      worker.on('error', (error) => (cause = error));
      worker.on('message', (message: FromWorker) => {
        if (message === 'changed') return listener.changedElsewhere();
        if ('warning' in message) return listener.warned(message.warning);
        owed -= message.length;
        if (owed === 0 && !isClosing) worker.unref();
        listener.answered(message);
      });
      const exited = new Promise<void>((resolve) => {
        worker.once('exit', () => {
          const unanswered = Array.from({ length: owed }, () => ({
            failure: toFailure(path, cause),
          }));
          dropLatch(latch);
          running = undefined;
          owed = 0;
          listener.answered(unanswered);
          resolve();
        });
      });
      return { worker, exited };
    }

    function post(message: ToWorker): void {
      running ??= start();
      running.worker.postMessage(message);
      running.worker.ref();
    }

    return {
      post(calls) {
        post(calls);
        owed += calls.length;
      },
      async close() {
        if (!running) return;
        isClosing = true;
        post('close');
        await running.exited;
        isClosing = false;
      },
    };
  };
}
