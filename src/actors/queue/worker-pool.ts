import type { Claim, Settlement } from '../../core/queue.ts';
import type { Pool, Worker } from '../../machines/pump.ts';
import { findCrash, type Crash } from '../../machines/shared/orphans.ts';

export interface Job {
  /** Its worker is free, or gone. The job can no longer write or send events. */
  end?(): void;
  /** Its worker is gone, by a crash or a stop from outside, and will settle nothing. */
  abandon(crash: Crash | undefined, ranAlone: boolean): void;
}

/** How a job reaches its worker and the store. */
export interface Slot<Event = object> {
  /** Does nothing once the job has ended. */
  send(event: Event): void;
  /**
   * Joins the next exchange. Resolves to false if the claim was lost, or the pump ended first. Rejects
   * only if one of its `sql` statements failed.
   */
  write(settlement: Settlement): Promise<boolean>;
}

interface PoolOptions {
  createJob(claim: Claim, slot: Slot): Job;
  write(token: string, settlement: Settlement): Promise<boolean>;
  onFreed(): void;
}

class Assignment implements Slot {
  readonly claim: Claim;
  readonly job: Job;
  worker: Worker | undefined;
  readonly #options: PoolOptions;

  constructor(claim: Claim, options: PoolOptions) {
    this.claim = claim;
    this.#options = options;
    this.job = options.createJob(claim, this);
  }

  send(event: object): void {
    this.worker?.send(event as never);
  }

  write(settlement: Settlement): Promise<boolean> {
    return this.#options.write(this.claim.token, settlement);
  }
}

/** Matches jobs with the pump's worker actors. Either may have to wait for the other. */
export interface WorkerPool extends Pool<Job> {
  assign(claim: Claim): void;
  running(control: boolean): number;
  readonly runningLow: number;
  readonly free: number;
  readonly isEmpty: boolean;
  jobs(): Job[];
  /** Sends the event to the workers whose jobs hold these tokens, or else to all. */
  notify(type: 'abort' | 'revoke' | 'lost', tokens?: ReadonlySet<string>): void;
  abandonAll(): void;
}

export function createWorkerPool(options: PoolOptions): WorkerPool {
  const free: Worker[] = [];
  const unstarted: Assignment[] = [];
  /**
   * Entries are emptied, never deleted. A map that keeps losing keys keeps being rebuilt, and V8
   * holds what its past tables held until the next full collection: every finished job.
   */
  const byWorker = new Map<Worker, Assignment | undefined>();
  let count = 0;
  let controls = 0;
  let lows = 0;

  function active(): Assignment[] {
    const started = [...byWorker.values()].filter((each): each is Assignment => !!each?.worker);
    return [...started, ...unstarted];
  }

  function start(assignment: Assignment, worker: Worker): void {
    assignment.worker = worker;
    byWorker.set(worker, assignment);
    assignment.send({ type: 'job', attempts: assignment.claim.attempts });
  }

  function end(assignment: Assignment): void {
    assignment.worker = undefined;
    count -= 1;
    if (assignment.claim.control) controls -= 1;
    if (assignment.claim.low) lows -= 1;
    assignment.job.end?.();
  }

  return {
    assign(claim) {
      const assignment = new Assignment(claim, options);
      count += 1;
      if (claim.control) controls += 1;
      if (claim.low) lows += 1;
      const worker = free.pop();
      if (worker) start(assignment, worker);
      else unstarted.push(assignment);
    },
    offer(worker) {
      const finished = byWorker.get(worker);
      byWorker.set(worker, undefined);
      if (finished?.worker) end(finished);
      const next = unstarted.shift();
      if (next) start(next, worker);
      else free.push(worker);
      if (finished) options.onFreed();
    },
    jobOf: (worker) => byWorker.get(worker)!.job,
    running: (control) => (control ? controls : count - controls),
    get runningLow() {
      return lows;
    },
    get free() {
      return free.length;
    },
    get isEmpty() {
      return count === 0;
    },
    jobs: () => active().map(({ job }) => job),
    notify(type, tokens) {
      for (const each of active()) if (tokens?.has(each.claim.token) ?? true) each.send({ type });
    },
    abandonAll() {
      const abandoned = active();
      unstarted.length = 0;
      for (const assignment of abandoned) {
        const crash = findCrash(assignment.worker);
        assignment.worker = undefined;
        assignment.job.abandon(crash, abandoned.length === 1);
        end(assignment);
      }
    },
  };
}
