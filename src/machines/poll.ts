/**
 * A poll reads the store for the callers who are waiting for an event's turn, which another
 * process may run. One poll serves all the waits of a runtime.
 *
 * Invariants:
 * - One read is in flight, and a burst of new waits shares the next.
 * - A new wait is never left to the longer delay of the old ones.
 * - No timer runs once a read has found that nobody is waiting.
 */
import { assign, fromPromise, setup } from 'xstate';
import { portsOf } from './shared/ports-of.ts';

export interface PollPorts {
  /** Resolves to the milliseconds until the next read, or to `undefined` if nobody is waiting. It never rejects. */
  read(): Promise<number | undefined>;
}

export type PollEvent = { type: 'added' };

export const FIRST_POLL_MS = 10;

export const pollChart = setup({
  types: {} as {
    context: { ports: PollPorts; hasNew: boolean; restMs: number | undefined };
    events: PollEvent;
    input: PollPorts;
  },
  actors: { read: fromPromise<number | undefined, PollPorts>(({ input }) => input.read()) },
  guards: {
    hasNew: ({ context }) => context.hasNew,
    isAnyWaiting: (_, restMs: number | undefined) => restMs !== undefined,
  },
  actions: {
    noteNew: assign({ hasNew: true }),
    forgetNew: assign({ hasNew: false }),
    noteRest: assign({ restMs: (_, restMs: number | undefined) => restMs }),
  },
  delays: { gatherTime: FIRST_POLL_MS, restTime: ({ context }) => context.restMs! },
}).createMachine({
  id: 'poll',
  context: ({ input }) => ({ ports: input, hasNew: false, restMs: undefined }),
  initial: 'idle',
  states: {
    idle: {
      on: { added: 'gathering' },
    },
    gathering: {
      after: { gatherTime: 'reading' },
    },
    reading: {
      entry: 'forgetNew',
      on: { added: { actions: 'noteNew' } },
      invoke: {
        id: 'read',
        src: 'read',
        input: portsOf,
        onDone: [
          { guard: 'hasNew', target: 'gathering' },
          {
            guard: { type: 'isAnyWaiting', params: ({ event }) => event.output },
            target: 'resting',
            actions: { type: 'noteRest', params: ({ event }) => event.output },
          },
          { target: 'idle' },
        ],
      },
    },
    resting: {
      on: { added: 'gathering' },
      after: { restTime: 'reading' },
    },
  },
});
