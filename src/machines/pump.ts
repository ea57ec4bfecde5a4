/**
 * The pump moves rows between a queue and a pool of workers. Each exchange with the store writes
 * what the workers have settled and claims as many rows as can start, in one commit.
 *
 * Invariants:
 * - Nothing is claimed before the claims of a dead owner have been recovered.
 * - A job starts only while claiming is on (state `gate.serving.open`). A pause gives back unstarted claims.
 * - A wake is never lost: one that comes while the store is busy starts the next exchange.
 * - One exchange is in flight. A failed one keeps its writes, and is tried until the store is back.
 * - Claiming never resumes after a stop, and each of the stop's phases has a deadline.
 */
import {
  assertEvent,
  assign,
  enqueueActions,
  fromCallback,
  fromPromise,
  sendTo,
  setup,
} from 'xstate';
import type { ActorLogic, AnyEventObject, AnyMachineSnapshot, Snapshot } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import { backoff, RECOVERY_RETRY_MS, STORE_RETRY_MAX_MS } from './shared/backoff.ts';
import { stopOrphans } from './shared/orphans.ts';
import { portsOf } from './shared/ports-of.ts';
import { upkeepChart, type UpkeepPorts } from './upkeep.ts';

/** What a pool sends to a worker. `abort` asks it to end its job; after `revoke` or `lost` it must. */
export type PoolEvent = { type: 'job'; attempts: number } | { type: 'abort' | 'revoke' | 'lost' };

export interface Worker {
  send(event: never): void;
}

export interface Pool<Job> {
  /** A worker calls this when it is free. Its last job can then no longer send it events. */
  offer(worker: Worker): void;
  jobOf(worker: Worker): Job;
}

export interface WorkerInput<Job, Policy> {
  pool: Pool<Job>;
  policy: Policy;
}

/** The job is kept out of a worker's context, so that its snapshots recur from one job to the next. */
export function jobOf<Job>(args: { context: { pool: Pool<Job> }; self: Worker }): Job {
  return args.context.pool.jobOf(args.self);
}

export interface ExchangeOutcome {
  /** How many workers must be added to run the claims. */
  workersNeeded: number;
  /** Milliseconds until a waiting row is due. Left out if a poll comes first, so that the event recurs. */
  waitMs: number | undefined;
  /** False if the pump was paused or no worker was free. */
  triedToClaim: boolean;
  /** A large pool claims for half of its workers at a time, and this exchange filled such a half. */
  filledHalf: boolean;
}

export interface RunningPump {
  send(event: PumpEvent): void;
  isExchanging(): boolean;
}

export interface PumpPorts extends UpkeepPorts {
  /** What the workers are called, and what each is started with. */
  readonly worker: { name: string; input: WorkerInput<unknown, unknown> };
  /** Rows are claimed only when the application asks, so the pump sets no timer for them. */
  readonly onDemand: boolean;
  /** Infinity where the queue is not polled. */
  readonly pollIntervalMs: number;
  /** Starts to watch the queue. Returns a function that stops, and releases what is still held. */
  attach(pump: RunningPump): () => void;
  /** Sends `wake`, unless one is already pending. */
  wake(): void;
  /** Answers the callers who were waiting for an exchange to end. */
  answerWaiters(): void;
  /** Writes, and claims if `isClaiming`. Answers with an `exchanged` or an `exchangeFailed` event. */
  exchange(isClaiming: boolean): void;
  startJobs(): void;
  /** Starts the jobs just after the next exchange has been sent. */
  deferJobs(): void;
  giveClaimsBack(): void;
  notifyWorkers(type: 'abort' | 'revoke'): void;
  whenWorkersFree(): Promise<void>;
  whenWritten(): Promise<void>;
}

/** Running jobs get `graceMs` undisturbed, then are signalled and get `deadlineMs` more. */
export interface StopLimits {
  graceMs: number;
  deadlineMs: number;
}

export type PumpEvent =
  | { type: 'resume' }
  | { type: 'pause' }
  | { type: 'stop'; stopLimits: StopLimits }
  | { type: 'wake' }
  | ({ type: 'exchanged' } & ExchangeOutcome)
  | { type: 'exchangeFailed' }
  | { type: 'overLimit' };

export interface PumpContext {
  ports: PumpPorts;
  isClaiming: boolean;
  /** There may be work that the last exchange did not see. */
  isWoken: boolean;
  stopLimits: StopLimits | undefined;
  workers: number;
  /** Failed exchanges in a row. */
  failures: number;
  waitMs: number | undefined;
}

const STOPPING_RETRY_MS = 250;
/** How long a stop waits for its last writes. */
export const FLUSH_DEADLINE_MS = 5000;

export interface WorkerLogic extends ActorLogic<
  Snapshot<unknown>,
  AnyEventObject,
  WorkerInput<unknown, unknown>
> {}

/** The parent provides the real one: `delivery` or `send`. */
const anyWorker: WorkerLogic = fromCallback(() => {}) as never;

type QueueInput = { ports: PumpPorts; self: { getSnapshot(): AnyMachineSnapshot } };

const START_JOBS = ['spawnWorkers', 'startJobs'] as const;

export const pumpChart = setup({
  types: {} as { context: PumpContext; events: PumpEvent; input: PumpPorts },
  actors: {
    worker: anyWorker,
    upkeep: upkeepChart,
    queue: fromCallback<PumpEvent, QueueInput>(({ input: { ports, self }, sendBack }) => {
      const isExchanging = (): boolean => self.getSnapshot().matches('running.store.exchanging');
      return ports.attach({ send: sendBack, isExchanging });
    }),
    recover: fromPromise<unknown, PumpPorts>(({ input }) => input.sweep()),
    workersFree: fromPromise<void, PumpPorts>(({ input }) => input.whenWorkersFree()),
    written: fromPromise<void, PumpPorts>(({ input }) => input.whenWritten()),
  },
  guards: {
    isPaused: ({ context }) => !context.isClaiming,
    hasGrace: ({ event }) => event.type === 'stop' && event.stopLimits.graceMs > 0,
    isWoken: ({ context }) => context.isWoken,
    filledHalfOfPool: ({ event }) => event.type === 'exchanged' && event.filledHalf,
    hasDueTime: ({ context, event }) =>
      event.type === 'exchanged' && event.waitMs !== undefined && !context.ports.onDemand,
    shouldPoll: ({ context, event }) =>
      event.type === 'exchanged' && event.triedToClaim && context.ports.pollIntervalMs < Infinity,
  },
  actions: {
    // A parent that fails with the pump forgets it, so nobody else could find its children.
    stopChildrenOnCrash: ({ self }) => void self.subscribe({ error: () => stopOrphans(self) }),
    startClaiming: assign({ isClaiming: true }),
    stopClaiming: assign({ isClaiming: false }),
    noteStopLimits: assign(({ event }) =>
      event.type === 'stop' ? { stopLimits: event.stopLimits } : {},
    ),
    wake: ({ context }) => context.ports.wake(),
    noteWake: assign({ isWoken: true }),
    clearWake: assign({ isWoken: false }),
    answerWaiters: ({ context }) => context.ports.answerWaiters(),
    exchange: ({ context }) => context.ports.exchange(context.isClaiming),
    spawnWorkers: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'exchanged');
      const { workersNeeded, waitMs } = event;
      const { name, input } = context.ports.worker;
      const workers = context.workers + workersNeeded;
      for (let n = context.workers + 1; n <= workers; n++) {
        enqueue.spawnChild('worker', { id: `${name}-${n}`, input });
      }
      enqueue.assign({ workers, waitMs, failures: 0 });
    }),
    startJobs: ({ context }) => context.ports.startJobs(),
    deferJobs: ({ context }) => context.ports.deferJobs(),
    giveClaimsBack: ({ context }) => context.ports.giveClaimsBack(),
    countFailure: assign({ failures: ({ context }) => context.failures + 1 }),
    resetFailures: assign({ failures: 0 }),
    abortJobs: ({ context }) => context.ports.notifyWorkers('abort'),
    revokeJobs: ({ context }) => context.ports.notifyWorkers('revoke'),
    askToPrune: sendTo('upkeep', { type: 'overLimit' }),
  },
  delays: {
    dueTime: ({ context }) => clampDelay(context.waitMs!),
    pollInterval: ({ context }) => clampDelay(context.ports.pollIntervalMs),
    recoveryRetry: RECOVERY_RETRY_MS,
    exchangeRetry: ({ context: { stopLimits, failures } }) =>
      stopLimits ? STOPPING_RETRY_MS : backoff(failures - 1, 1000, STORE_RETRY_MAX_MS),
    grace: ({ context }) => clampDelay(context.stopLimits!.graceMs),
    abortDeadline: ({ context }) => clampDelay(context.stopLimits!.deadlineMs),
    flushDeadline: FLUSH_DEADLINE_MS,
  },
}).createMachine({
  id: 'pump',
  context: ({ input }) => ({
    ports: input,
    isClaiming: false,
    isWoken: false,
    stopLimits: undefined,
    workers: 0,
    failures: 0,
    waitMs: undefined,
  }),
  entry: 'stopChildrenOnCrash',
  initial: 'running',
  states: {
    running: {
      invoke: [
        { id: 'queue', src: 'queue', input: ({ context: { ports }, self }) => ({ ports, self }) },
        { id: 'upkeep', src: 'upkeep', input: portsOf },
      ],
      on: { overLimit: { actions: 'askToPrune' } },
      type: 'parallel',
      states: {
        gate: {
          initial: 'serving',
          states: {
            serving: {
              on: {
                stop: [
                  { guard: 'hasGrace', target: 'finishing', actions: 'noteStopLimits' },
                  { target: 'aborting', actions: 'noteStopLimits' },
                ],
              },
              initial: 'shut',
              states: {
                shut: { on: { resume: 'open' } },
                open: {
                  entry: ['startClaiming', 'wake'],
                  exit: ['stopClaiming', 'giveClaimsBack'],
                  on: { pause: 'shut' },
                },
              },
            },
            finishing: {
              invoke: { id: 'finished', src: 'workersFree', input: portsOf, onDone: 'flushing' },
              after: { grace: 'aborting' },
            },
            aborting: {
              entry: 'abortJobs',
              invoke: { id: 'aborted', src: 'workersFree', input: portsOf, onDone: 'flushing' },
              after: { abortDeadline: { target: 'flushing', actions: 'revokeJobs' } },
            },
            flushing: {
              invoke: { id: 'written', src: 'written', input: portsOf, onDone: '#pump.stopped' },
              after: { flushDeadline: '#pump.stopped' },
            },
          },
        },
        store: {
          on: { wake: { actions: 'noteWake' } },
          initial: 'recovering',
          states: {
            recovering: {
              invoke: {
                id: 'recover',
                src: 'recover',
                input: portsOf,
                onDone: 'resting',
                onError: 'unavailable',
              },
            },
            unavailable: {
              after: { recoveryRetry: 'recovering' },
            },
            resting: {
              entry: 'answerWaiters',
              always: { guard: 'isWoken', target: 'exchanging' },
              initial: 'idle',
              states: {
                idle: {},
                sleeping: { after: { dueTime: '#pump.running.store.exchanging' } },
                polling: { after: { pollInterval: '#pump.running.store.exchanging' } },
              },
            },
            exchanging: {
              entry: ['clearWake', 'exchange'],
              on: {
                exchanged: [
                  {
                    guard: 'isPaused',
                    target: 'resting',
                    actions: ['resetFailures', 'giveClaimsBack'],
                  },
                  // The store claims for the other half while the workers run this one.
                  {
                    guard: 'filledHalfOfPool',
                    target: 'exchanging',
                    reenter: true,
                    actions: ['spawnWorkers', 'deferJobs'],
                  },
                  { guard: 'hasDueTime', target: 'resting.sleeping', actions: START_JOBS },
                  { guard: 'shouldPoll', target: 'resting.polling', actions: START_JOBS },
                  { target: 'resting', actions: START_JOBS },
                ],
                exchangeFailed: { target: 'failing', actions: 'countFailure' },
              },
            },
            failing: {
              after: { exchangeRetry: 'exchanging' },
              on: { stop: 'exchanging' },
            },
          },
        },
      },
    },
    stopped: { type: 'final' },
  },
});
