import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { AnyStateMachine } from 'xstate';
import { toJson } from '../../charts/config.ts';

/** Laying a chart out takes long enough to miss a heartbeat, so it is done once, in a thread. */
export class Pictures {
  readonly #program: URL;
  readonly #drawn = new Map<string, Promise<string>>();
  #worker: Worker | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(program: URL) {
    this.#program = program;
  }

  draw(machine: AnyStateMachine): Promise<string> {
    if (!this.#drawn.has(machine.id)) {
      const picture = this.#queue.then(() => this.#layOut(machine));
      this.#queue = picture.catch(() => {});
      this.#drawn.set(machine.id, picture);
    }
    return this.#drawn.get(machine.id)!;
  }

  async stop(): Promise<void> {
    await this.#worker?.terminate();
  }

  async #layOut(machine: AnyStateMachine): Promise<string> {
    try {
      if (!this.#worker) (this.#worker = new Worker(this.#program, { execArgv: [] })).unref();
      this.#worker.postMessage(toJson(machine));
      return (await once(this.#worker, 'message'))[0] as string;
    } catch (error) {
      this.#worker = undefined;
      this.#drawn.delete(machine.id);
      throw error;
    }
  }
}
