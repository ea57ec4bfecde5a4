/**
 * The pump moves rows between a queue and a pool of workers. Each exchange with the store writes
 * what the workers have settled and claims as many rows as can start, in one commit.
 *
 * Invariants:
 * - Nothing is claimed before the claims of a dead owner have been recovered.
 * - A job starts only while the gate is open; a claim that has not started when it shuts is given back.
 * - One exchange is in flight. A failed one keeps its writes, and is tried until the store is back.
 * - A stop never reopens the gate, and each of its phases has a deadline.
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
import type { ActorLogic, AnyEventObject, Snapshot } from 'xstate';
import { backoff, STORE_RETRY_MAX_MS } from './shared/backoff.ts';
import { clampDelay } from '../core/clock.ts';
import { stopOrphans } from './shared/orphans.ts';
import { upkeepChart, type UpkeepPorts } from './upkeep.ts';

/** What a pool tells a worker. `abort` asks it to end its job; after `revoke` or `lost` it must. */
export type PoolEvent = { type: 'job'; attempts: number } | { type: 'abort' | 'revoke' | 'lost' };

export interface Worker {
  send(event: never): void;
}

export interface Pool<Job> {
  /** A worker calls this when it is free. Its last job can then no longer reach it. */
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
  /** How many more workers the claims need. */
  shortfall: number;
  /** When to look again without being woken, in milliseconds. */
  waitMs: number | undefined;
}

export interface PumpPorts extends UpkeepPorts {
  /** What the workers are called, and what each is started with. */
  readonly worker: { name: string; input: WorkerInput<unknown, unknown> };
  /** Tells the chart of new work. Its undoing lets go of everything that is still held. */
  attach(tell: (event: PumpEvent) => void): () => void;
  /** Marks that there may be something to claim. */
  wake(): void;
  /** The chart is free: say so if a wake or a write is waiting. */
  rest(): void;
  /** Answers with an `exchanged` or an `exchangeFailed` event. */
  exchange(claiming: boolean): void;
  startJobs(): void;
  giveClaimsBack(): void;
  tellWorkers(order: 'abort' | 'revoke'): void;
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
  claiming: boolean;
  stopLimits: StopLimits | undefined;
  workers: number;
  /** Failed exchanges in a row. */
  failures: number;
  waitMs: number | undefined;
}

const RECOVERY_RETRY_MS = 500;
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

export const pumpChart = setup({
  types: {} as { context: PumpContext; events: PumpEvent; input: PumpPorts },
  actors: {
    worker: anyWorker,
    upkeep: upkeepChart,
    queue: fromCallback<PumpEvent, PumpPorts>(({ input, sendBack }) => input.attach(sendBack)),
    recover: fromPromise<void, PumpPorts>(({ input }) => input.sweep()),
    workersFree: fromPromise<void, PumpPorts>(({ input }) => input.whenWorkersFree()),
    written: fromPromise<void, PumpPorts>(({ input }) => input.whenWritten()),
  },
  guards: {
    isShut: ({ context }) => !context.claiming,
    hasGrace: ({ event }) => event.type === 'stop' && event.stopLimits.graceMs > 0,
    hasDueTime: ({ event }) => event.type === 'exchanged' && event.waitMs !== undefined,
  },
  actions: {
    // A parent that fails with the pump forgets it, so nobody else could find its children.
    mindChildren: ({ self }) => void self.subscribe({ error: () => stopOrphans(self) }),
    openGate: assign({ claiming: true }),
    shutGate: assign({ claiming: false }),
    noteStopLimits: assign(({ event }) =>
      event.type === 'stop' ? { stopLimits: event.stopLimits } : {},
    ),
    wake: ({ context }) => context.ports.wake(),
    rest: ({ context }) => context.ports.rest(),
    exchange: ({ context }) => context.ports.exchange(context.claiming),
    takeClaims: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'exchanged');
      const { shortfall, waitMs } = event;
      const { name, input } = context.ports.worker;
      const workers = context.workers + shortfall;
      for (let n = context.workers + 1; n <= workers; n++) {
        enqueue.spawnChild('worker', { id: `${name}-${n}`, input });
      }
      enqueue.assign({ workers, waitMs, failures: 0 });
    }),
    startJobs: ({ context }) => context.ports.startJobs(),
    giveClaimsBack: ({ context }) => context.ports.giveClaimsBack(),
    countFailure: assign({ failures: ({ context }) => context.failures + 1 }),
    resetFailures: assign({ failures: 0 }),
    abortJobs: ({ context }) => context.ports.tellWorkers('abort'),
    revokeJobs: ({ context }) => context.ports.tellWorkers('revoke'),
    askToPrune: sendTo('upkeep', { type: 'overLimit' }),
  },
  delays: {
    dueTime: ({ context }) => clampDelay(context.waitMs!),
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
    claiming: false,
    stopLimits: undefined,
    workers: 0,
    failures: 0,
    waitMs: undefined,
  }),
  entry: 'mindChildren',
  initial: 'running',
  states: {
    running: {
      invoke: [
        { id: 'queue', src: 'queue', input: ({ context }) => context.ports },
        { id: 'upkeep', src: 'upkeep', input: ({ context }) => context.ports },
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
                  entry: ['openGate', 'wake'],
                  exit: ['shutGate', 'giveClaimsBack'],
                  on: { pause: 'shut' },
                },
              },
            },
            finishing: {
              invoke: {
                id: 'finished',
                src: 'workersFree',
                input: ({ context }) => context.ports,
                onDone: 'flushing',
              },
              after: { grace: 'aborting' },
            },
            aborting: {
              entry: 'abortJobs',
              invoke: {
                id: 'aborted',
                src: 'workersFree',
                input: ({ context }) => context.ports,
                onDone: 'flushing',
              },
              after: { abortDeadline: { target: 'flushing', actions: 'revokeJobs' } },
            },
            flushing: {
              invoke: {
                id: 'written',
                src: 'written',
                input: ({ context }) => context.ports,
                onDone: '#pump.stopped',
              },
              after: { flushDeadline: '#pump.stopped' },
            },
          },
        },
        store: {
          initial: 'recovering',
          states: {
            recovering: {
              invoke: {
                id: 'recover',
                src: 'recover',
                input: ({ context }) => context.ports,
                onDone: 'resting',
                onError: 'unavailable',
              },
            },
            unavailable: {
              after: { recoveryRetry: 'recovering' },
            },
            resting: {
              entry: 'rest',
              on: { wake: 'exchanging' },
              initial: 'idle',
              states: {
                idle: {},
                sleeping: { after: { dueTime: '#pump.running.store.exchanging' } },
              },
            },
            exchanging: {
              entry: 'exchange',
              on: {
                exchanged: [
                  {
                    guard: 'isShut',
                    target: 'resting',
                    actions: ['resetFailures', 'giveClaimsBack'],
                  },
                  {
                    guard: 'hasDueTime',
                    target: 'resting.sleeping',
                    actions: ['takeClaims', 'startJobs'],
                  },
                  { target: 'resting', actions: ['takeClaims', 'startJobs'] },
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
