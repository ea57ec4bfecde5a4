/** Runs the engine in a worker thread, or in the application's own where a worker cannot be used. */
import { resolve } from 'node:path';
import { Worker } from 'node:worker_threads';
import { PACKAGE_FOLDER } from '../../core/package-files.ts';
import type { EngineListener, Runner } from '../calls.ts';
import { finishClosing } from './driver.ts';
import { createEngine, IN_MEMORY } from './engine.ts';
import { toStoreFault } from './errors.ts';
import { createExitMutex, disposeExitMutex } from './exit-mutex.ts';
import { createFileRunner } from './file-runner.ts';
import { shareFiles } from './share-files.ts';
import type { FromWorker, ToWorker, WorkerData } from './worker.ts';

export function createRunner(path: string, listener: EngineListener): Runner {
  if (path === IN_MEMORY) return inMemory(listener);
  // A bundle has no file for a worker to run, so there the engine shares the application's thread.
  return (PACKAGE_FOLDER ? inWorker : withoutWorker)(resolve(path), listener);
}

function inMemory(listener: EngineListener): Runner {
  const engine = createEngine(IN_MEMORY);
  return {
    post: (calls) => listener.answered(engine.run(calls)),
    close: async () => engine.close(),
  };
}

function withoutWorker(path: string, listener: EngineListener): Runner {
  let runner: Runner | undefined;
  return {
    post: (calls) => (runner ??= createFileRunner(path, listener, (work) => work())).post(calls),
    async close() {
      await runner?.close().then(finishClosing);
      runner = undefined;
    },
  };
}

/** The worker starts on demand, and keeps the process alive only while a call is unanswered. */
function inWorker(path: string, listener: EngineListener): Runner {
  // A worker runs only JavaScript, so this names the built file even when run from the sources.
  const program = new URL('dist/stores/sqlite/worker.js', PACKAGE_FOLDER);
  let running: { worker: Worker; exited: Promise<void> } | undefined;
  let pendingCount = 0;
  let isClosing = false;

  function start(): NonNullable<typeof running> {
    const mutex = createExitMutex();
    const workerData: WorkerData = { path, mutex };
    const worker = new Worker(program, { workerData, execArgv: [] });
    let cause: unknown = 'its worker thread ended';
    worker.on('error', (error) => (cause = error));
    worker.on('message', (message: FromWorker) => {
      if (message === 'changed') return listener.changedElsewhere();
      if ('warning' in message) return listener.warned(message.warning);
      pendingCount -= message.length;
      if (pendingCount === 0 && !isClosing) worker.unref();
      listener.answered(message);
    });
    const exited = new Promise<void>((onExit) => {
      worker.once('exit', () => {
        const unanswered = Array.from({ length: pendingCount }, () => ({
          failure: toStoreFault(path, cause),
        }));
        disposeExitMutex(mutex);
        running = undefined;
        pendingCount = 0;
        listener.answered(unanswered);
        onExit();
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
      post(shareFiles(calls));
      pendingCount += calls.length;
    },
    async close() {
      if (!running) return;
      isClosing = true;
      post('close');
      await running.exited;
      isClosing = false;
    },
  };
}
