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
    const json = toJson(machine);
    if (!this.#drawn.has(json)) {
      const picture = this.#queue.then(() => this.#layOut(json));
      this.#queue = picture.catch(() => {});
      this.#drawn.set(json, picture);
    }
    return this.#drawn.get(json)!;
  }

  async stop(): Promise<void> {
    await this.#worker?.terminate();
  }

  async #layOut(json: string): Promise<string> {
    try {
      if (!this.#worker) (this.#worker = new Worker(this.#program, { execArgv: [] })).unref();
      this.#worker.postMessage(json);
      return (await once(this.#worker, 'message'))[0] as string;
    } catch (error) {
      this.#worker = undefined;
      this.#drawn.delete(json);
      throw error;
    }
  }
}
