import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { AnyStateMachine } from 'xstate';
import { toJson } from '../../charts/config.ts';

/** A worker runs only JavaScript, so the sources name the built file too. */
const WORKER_URL = new URL('../../../dist/inspector/live/picture-worker.js', import.meta.url);

export interface Pictures {
  draw(machine: AnyStateMachine): Promise<string>;
  stop(): Promise<void>;
}

/** Laying a chart out takes long enough to miss a heartbeat, so it is done once, in a thread. */
export function createPictures(): Pictures {
  const drawn = new Map<string, Promise<string>>();
  let worker: Worker | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  async function layOut(machine: AnyStateMachine): Promise<string> {
    try {
      if (!worker) (worker = new Worker(WORKER_URL, { execArgv: [] })).unref();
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
