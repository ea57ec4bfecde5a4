/**
 * Admission commits what callers offer to a queue, a batch at a time.
 *
 * Invariants:
 * - One batch is in flight, and it is committed or refused before the next begins.
 * - A caller is answered only after its batch has committed, or after the last try has failed.
 */
import { assign, fromCallback, setup } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import { portsOf } from './shared/ports-of.ts';

export interface AdmissionPorts {
  /** The wait before each try, in milliseconds. */
  readonly delaysMs: readonly number[];
  /** Sends `offered` when offers are waiting. Returns a function that stops, and refuses what is left. */
  attach(send: (event: AdmissionEvent) => void): () => void;
  /** Forgets the finished batch, and sends `offered` if more offers are waiting. */
  endBatch(): void;
  /** Commits the current batch, or gathers a new one. Answers with `appended` or `appendFailed`. */
  append(): void;
  refuse(): void;
}

export type AdmissionEvent = { type: 'offered' } | { type: 'appended' } | { type: 'appendFailed' };

export interface AdmissionContext {
  ports: AdmissionPorts;
  /** Failed tries of the current batch. */
  failures: number;
}

export const admissionChart = setup({
  types: {} as { context: AdmissionContext; events: AdmissionEvent; input: AdmissionPorts },
  actors: {
    offers: fromCallback<AdmissionEvent, AdmissionPorts>(({ input, sendBack }) =>
      input.attach(sendBack),
    ),
  },
  guards: {
    startsAtOnce: ({ context }) => context.ports.delaysMs[0] === 0,
    hasTriesLeft: ({ context }) => context.failures + 1 < context.ports.delaysMs.length,
  },
  actions: {
    endBatch: ({ context }) => context.ports.endBatch(),
    append: ({ context }) => context.ports.append(),
    refuseBatch: ({ context }) => context.ports.refuse(),
    countFailure: assign({ failures: ({ context }) => context.failures + 1 }),
    resetFailures: assign({ failures: 0 }),
  },
  delays: {
    tryDelay: ({ context }) => clampDelay(context.ports.delaysMs[context.failures]!),
  },
}).createMachine({
  id: 'admission',
  context: ({ input }) => ({ ports: input, failures: 0 }),
  invoke: { id: 'offers', src: 'offers', input: portsOf },
  initial: 'idle',
  states: {
    idle: {
      entry: ['resetFailures', 'endBatch'],
      on: { offered: [{ guard: 'startsAtOnce', target: 'appending' }, { target: 'waiting' }] },
    },
    waiting: {
      after: { tryDelay: 'appending' },
    },
    appending: {
      entry: 'append',
      on: {
        appended: 'idle',
        appendFailed: [
          { guard: 'hasTriesLeft', target: 'waiting', actions: 'countFailure' },
          { target: 'idle', actions: 'refuseBatch' },
        ],
      },
    },
  },
});
