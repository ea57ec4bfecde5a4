import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { AnyStateMachine } from 'xstate';
import { toJson } from '../../charts/config.ts';
import { installedFile } from './installed-file.ts';

/** A worker runs only JavaScript, so this names the built file even when run from the sources. */
const WORKER_FILE = 'dist/inspector/live/picture-worker.js';

export interface Pictures {
  draw(machine: AnyStateMachine): Promise<string>;
  stop(): Promise<void>;
}

/** Laying a chart out takes long enough to miss a heartbeat, so it is done once, in a thread. */
export function createPictures(): Pictures {
  const workerUrl = installedFile(WORKER_FILE);
  const drawn = new Map<string, Promise<string>>();
  let worker: Worker | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  async function layOut(machine: AnyStateMachine): Promise<string> {
    try {
      if (!worker) (worker = new Worker(workerUrl, { execArgv: [] })).unref();
      worker.postMessage(toJson(machine));
      return (await once(worker, 'message'))[0] as string;
    } catch (error) {
      worker = undefined;
      drawn.delete(machine.id);
      throw error;
    }
  }

  return {
    draw(machine) {
      if (!drawn.has(machine.id)) {
        const picture = queue.then(() => layOut(machine));
        queue = picture.catch(() => {});
        drawn.set(machine.id, picture);
      }
      return drawn.get(machine.id)!;
    },
    async stop() {
      await worker?.terminate();
    },
  };
}
