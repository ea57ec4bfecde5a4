/**
 * A poll reads the store for the callers who are waiting for an event's turn, which another
 * process may run. One poll serves all the waits of a runtime.
 *
 * Invariants:
 * - One read is in flight, and a burst of new waits shares the next.
 * - A new wait is never left to the longer delay of the old ones.
 * - No timer runs while nobody is waiting, so none keeps the process alive.
 */
import { assign, fromPromise, setup } from 'xstate';
import { portsOf } from './shared/ports-of.ts';

export interface PollPorts {
  /** Resolves to the milliseconds until the next read. It never rejects. */
  read(): Promise<number>;
}

export type PollEvent = { type: 'added' } | { type: 'emptied' };

export const FIRST_POLL_MS = 10;

export const pollChart = setup({
  types: {} as {
    context: { ports: PollPorts; hasNew: boolean; restMs: number };
    events: PollEvent;
    input: PollPorts;
  },
  actors: { read: fromPromise<number, PollPorts>(({ input }) => input.read()) },
  guards: { hasNew: ({ context }) => context.hasNew },
  actions: {
    noteNew: assign({ hasNew: true }),
    forgetNew: assign({ hasNew: false }),
    noteRest: assign({ restMs: (_, restMs: number) => restMs }),
  },
  delays: { gatherTime: FIRST_POLL_MS, restTime: ({ context }) => context.restMs },
}).createMachine({
  id: 'poll',
  context: ({ input }) => ({ ports: input, hasNew: false, restMs: 0 }),
  initial: 'idle',
  states: {
    idle: {
      on: { added: 'polling' },
    },
    polling: {
      on: { emptied: 'idle' },
      initial: 'gathering',
      states: {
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
                target: 'resting',
                actions: { type: 'noteRest', params: ({ event }) => event.output },
              },
            ],
          },
        },
        resting: {
          on: { added: 'gathering' },
          after: { restTime: 'reading' },
        },
      },
    },
  },
});
