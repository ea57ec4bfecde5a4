/**
 * A generation brings the new accounts of one configuration to the point where the runtime can
 * commit them all, or else takes them all down again.
 *
 * Invariants:
 * - Every endpoint is created before any connects, and none opens before connecting is over.
 * - An endpoint that cannot have two connections connects only after the old account has ended,
 *   and no old account is stopped until all the other new ones have connected.
 * - It ends `ready` only if nothing failed. After a failure, endpoints close and then stop.
 * - Every wait for an adapter has a deadline.
 */
import { assign, fromPromise, setup } from 'xstate';
import { portsOf } from './shared/ports-of.ts';

export interface GenerationPorts {
  whenCreated(): Promise<void>;
  /** Connects, a bounded number at a time, the new accounts that need no old one to stop first. */
  connectShared(): Promise<void>;
  /** Stops the accounts that cannot be connected beside a new one. */
  stopConflicting(): Promise<void>;
  connectExclusive(): Promise<void>;
  /** From now on, connecting does not wait for an endpoint that may itself be waiting for the commit. */
  stopWaitingForSlow(): void;
  /** Runs the `open` hooks, in order. */
  open(): Promise<void>;
  /** Makes a missed deadline the reason for the rollback. */
  timeOut(deadlineMs: number): void;
  /** Runs the `close` hooks, in reverse order. It never rejects. */
  close(): Promise<void>;
  /** Stops the new accounts, in reverse order. It resolves, by their deadlines, when all have ended. */
  stop(): Promise<void>;
}

export interface GenerationOutcome {
  isReady: boolean;
}

export interface GenerationContext extends GenerationOutcome {
  ports: GenerationPorts;
}

const CONNECT_GRACE_MS = 1000;
const PHASE_DEADLINE_MS = 60_000;
const HOOK_DEADLINE_MS = 5000;

const input = portsOf<GenerationPorts>;
const overdue = { target: 'closing', actions: 'timeOut' } as const;

export const generationChart = setup({
  types: {} as { context: GenerationContext; input: GenerationPorts; output: GenerationOutcome },
  actors: {
    created: fromPromise<void, GenerationPorts>((run) => run.input.whenCreated()),
    connectShared: fromPromise<void, GenerationPorts>((run) => run.input.connectShared()),
    stopConflicting: fromPromise<void, GenerationPorts>((run) => run.input.stopConflicting()),
    connectExclusive: fromPromise<void, GenerationPorts>((run) => run.input.connectExclusive()),
    open: fromPromise<void, GenerationPorts>((run) => run.input.open()),
    close: fromPromise<void, GenerationPorts>((run) => run.input.close()),
    stop: fromPromise<void, GenerationPorts>((run) => run.input.stop()),
  },
  actions: {
    stopWaitingForSlow: ({ context }) => context.ports.stopWaitingForSlow(),
    timeOut: ({ context }) => context.ports.timeOut(PHASE_DEADLINE_MS),
    noteReady: assign({ isReady: true }),
  },
  delays: {
    connectGrace: CONNECT_GRACE_MS,
    phaseDeadline: PHASE_DEADLINE_MS,
    hookDeadline: HOOK_DEADLINE_MS,
  },
}).createMachine({
  id: 'generation',
  context: ({ input: ports }) => ({ ports, isReady: false }),
  output: ({ context }) => ({ isReady: context.isReady }),
  initial: 'creating',
  states: {
    creating: {
      invoke: { id: 'created', src: 'created', input, onDone: 'connecting', onError: 'closing' },
      after: { phaseDeadline: overdue },
    },
    connecting: {
      invoke: {
        id: 'connectShared',
        src: 'connectShared',
        input,
        onDone: 'makingRoom',
        onError: 'closing',
      },
      after: { connectGrace: { actions: 'stopWaitingForSlow' }, phaseDeadline: overdue },
    },
    makingRoom: {
      invoke: { id: 'stopConflicting', src: 'stopConflicting', input, onDone: 'takingOver' },
    },
    takingOver: {
      invoke: {
        id: 'connectExclusive',
        src: 'connectExclusive',
        input,
        onDone: 'opening',
        onError: 'closing',
      },
      after: { connectGrace: { actions: 'stopWaitingForSlow' }, phaseDeadline: overdue },
    },
    opening: {
      invoke: { id: 'open', src: 'open', input, onDone: 'ready', onError: 'closing' },
      after: { phaseDeadline: overdue },
    },
    ready: { type: 'final', entry: 'noteReady' },
    closing: {
      invoke: { id: 'close', src: 'close', input, onDone: 'stopping' },
      after: { hookDeadline: 'stopping' },
    },
    stopping: {
      invoke: { id: 'stop', src: 'stop', input, onDone: 'rolledBack' },
    },
    rolledBack: { type: 'final' },
  },
});
