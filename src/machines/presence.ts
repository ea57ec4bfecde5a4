/**
 * Presence posts a runtime's status in its store, for operators: soon after each change, and at a
 * fixed interval, so that a process that is alive but frozen shows by the age of its last post.
 *
 * Invariants:
 * - Nothing is posted unless the store is held.
 * - One post is in flight, and a burst of changes shares the next.
 * - A change is never left waiting for the interval.
 * - While the store is held a post is running or due, however many have failed.
 */
import { assign, fromPromise, setup } from 'xstate';

export interface PresencePorts {
  readonly beatMs: number;
  post(): Promise<void>;
}

export type PresenceEvent = { type: 'held' } | { type: 'released' } | { type: 'changed' };

const GATHER_MS = 200;

export const presenceChart = setup({
  types: {} as {
    context: { ports: PresencePorts; hasChanged: boolean };
    events: PresenceEvent;
    input: PresencePorts;
  },
  actors: { post: fromPromise<void, PresencePorts>(({ input }) => input.post()) },
  guards: { hasChanged: ({ context }) => context.hasChanged },
  actions: {
    noteChange: assign({ hasChanged: true }),
    forgetChange: assign({ hasChanged: false }),
  },
  delays: { beat: ({ context }) => context.ports.beatMs, gatherTime: GATHER_MS },
}).createMachine({
  id: 'presence',
  context: ({ input }) => ({ ports: input, hasChanged: false }),
  initial: 'silent',
  states: {
    silent: {
      on: { held: 'holding' },
    },
    holding: {
      on: { released: 'silent', changed: { actions: 'noteChange' } },
      initial: 'posting',
      states: {
        posting: {
          entry: 'forgetChange',
          invoke: {
            id: 'post',
            src: 'post',
            input: ({ context }) => context.ports,
            onDone: 'resting',
            onError: 'resting',
          },
        },
        resting: {
          always: { guard: 'hasChanged', target: 'gathering' },
          after: { beat: 'posting' },
        },
        gathering: {
          after: { gatherTime: 'posting' },
        },
      },
    },
  },
});
