import type { Claim } from '../../core/store.ts';
import type { Pool, Worker } from '../../machines/pump.ts';

type Order = 'abort' | 'revoke' | 'lost';

export interface Job {
  /** Its worker is free, or gone. The job has no authority from here on. */
  end(): void;
  /** Its worker was stopped from outside, and will settle nothing. */
  abandon(): void;
}

/** A job's line to its worker, which goes dead when the job ends. */
export interface Assignment {
  tell: (event: { type: string } & Record<string, unknown>) => void;
}

interface Running {
  control: boolean;
  token: string;
  attempts: number;
  job: Job;
  worker: Worker | undefined;
}

/** Matches jobs with the pump's worker actors, whichever comes first. */
export interface WorkerPool extends Pool<Job> {
  assign(claim: Claim, createJob: (assignment: Assignment) => Job): void;
  running(control: boolean): number;
  readonly free: number;
  readonly isQuiet: boolean;
  tell(token: string, order: Order): void;
  tellAll(order: Order): void;
  abandonAll(): void;
}

export function createWorkerPool(onFreed: () => void): WorkerPool {
  const free: Worker[] = [];
  const unstarted: Running[] = [];
  const byWorker = new Map<Worker, Running>();
  const byToken = new Map<string, Running>();
  let controls = 0;

  function send(running: Running | undefined, event: object): void {
    running?.worker?.send(event as never);
  }

  function start(running: Running, worker: Worker): void {
    running.worker = worker;
    byWorker.set(worker, running);
    send(running, { type: 'job', attempts: running.attempts });
  }

  function end(running: Running): void {
    running.worker = undefined;
    byToken.delete(running.token);
    if (running.control) controls -= 1;
    running.job.end();
  }

  return {
    assign({ token, control, attempts }, createJob) {
      const job = createJob({ tell: (event) => send(running, event) });
      const running: Running = { token, control, attempts, job, worker: undefined };
      byToken.set(token, running);
      if (control) controls += 1;
      const worker = free.pop();
      if (worker) start(running, worker);
      else unstarted.push(running);
    },
    offer(worker) {
      const finished = byWorker.get(worker);
      byWorker.delete(worker);
      if (finished?.worker) end(finished);
      const next = unstarted.shift();
      if (next) start(next, worker);
      else free.push(worker);
      if (finished) onFreed();
    },
    jobOf: (worker) => byWorker.get(worker)!.job,
    running: (control) => (control ? controls : byToken.size - controls),
    get free() {
      return free.length;
    },
    get isQuiet() {
      return byToken.size === 0;
    },
    tell: (token, type) => send(byToken.get(token), { type }),
    tellAll: (type) => byToken.forEach((running) => send(running, { type })),
    abandonAll() {
      unstarted.length = 0;
      for (const running of byToken.values()) {
        running.worker = undefined;
        running.job.abandon();
        end(running);
      }
    },
  };
}
