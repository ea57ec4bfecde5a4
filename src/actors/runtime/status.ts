import type { Counts } from '../../core/queue.ts';
import type { Fault } from '../../core/reports.ts';

export interface QueueStatus {
  /** Unfinished rows, as of the last commit. */
  backlog: number;
  /** Dead letters; in the outbox, failed and parked sends. */
  dead: number;
}

/** The status of one endpoint of a runtime, with its inbox and outbox. */
export interface AccountStatus {
  id: string;
  /**
   * `standby`: another host has the connection, and this one runs turns. `closed`: the source ended.
   * `failed`: it refused for good, or the endpoint's actors crashed.
   */
  state: 'connecting' | 'open' | 'standby' | 'reconnecting' | 'closed' | 'failed' | 'stopped';
  /** The link is open or on standby, and the store is working. */
  healthy: boolean;
  /** Why the link is not open. */
  error?: Fault;
  /** Why the store is failing. */
  storeError?: Fault;
  /** Failed attempts since the link was last open. */
  retries: number;
  /** Epoch milliseconds. */
  nextRetryAt?: number;
  inbox: QueueStatus;
  outbox: QueueStatus;
  /** Timers that are set, as of the last commit. */
  timers: number;
  /** Questions that are open, as of the last commit. */
  questions: number;
  /** Events that could not be stored since the start. A source that cannot replay has lost them. */
  refused: number;
}

/** An endpoint that is no longer configured. Its rows wait, and spend no attempts, until it is again. */
export interface RemovedStatus {
  id: string;
  inbox: QueueStatus;
  outbox: QueueStatus;
  timers: number;
  questions: number;
}

/** The status of a runtime. Reading it asks nothing of the store. */
export interface RuntimeStatus {
  state: 'stopped' | 'starting' | 'waitingForStore' | 'running' | 'stopping';
  /** Running, with every endpoint healthy. */
  healthy: boolean;
  /** 0 until the start has committed the first. Each reload that succeeds adds one. */
  generation: number;
  /** Those of the current generation. */
  endpoints: AccountStatus[];
  /** Removed endpoints that left queued or dead rows, timers or questions behind. */
  removed: RemovedStatus[];
}

function toQueueStatus(counts: Counts | undefined): QueueStatus {
  return { backlog: counts?.backlog ?? 0, dead: counts?.failed ?? 0 };
}

/** What an endpoint has in the store. */
export function toStoredStatus(
  inbox: Counts | undefined,
  outbox: Counts | undefined,
): Omit<RemovedStatus, 'id'> {
  return {
    inbox: toQueueStatus(inbox),
    outbox: toQueueStatus(outbox),
    timers: inbox?.timers ?? 0,
    questions: inbox?.questions ?? 0,
  };
}
