/**
 * A gate stands between an account's adapter and its inbox. A reload connects the new account
 * before it commits, so the gate holds that account's events until then, and refuses the old one's after.
 *
 * Invariants:
 * - Held events are admitted only once the account that this one replaces has stored all of its own.
 * - `shut` refuses the held events from every state, and a gate that is shut never opens.
 */
import { assertEvent, fromPromise, setup } from 'xstate';

export interface GatePorts {
  admitHeld(): void;
  refuseHeld(): void;
}

/** `after` resolves when the account that this one replaces has stored its last event. */
export type GateEvent = { type: 'open'; after?: Promise<void> | undefined } | { type: 'shut' };

export const gateChart = setup({
  types: {} as { context: { ports: GatePorts }; events: GateEvent; input: GatePorts },
  actors: {
    predecessor: fromPromise<void, GateEvent>(async ({ input }) => {
      assertEvent(input, 'open');
      await input.after;
    }),
  },
  guards: { hasPredecessor: ({ event }) => 'after' in event && event.after !== undefined },
  actions: {
    admitHeld: ({ context }) => context.ports.admitHeld(),
    refuseHeld: ({ context }) => context.ports.refuseHeld(),
  },
}).createMachine({
  id: 'gate',
  context: ({ input }) => ({ ports: input }),
  initial: 'holding',
  states: {
    holding: {
      on: {
        open: [{ guard: 'hasPredecessor', target: 'awaitingPredecessor' }, { target: 'open' }],
        shut: 'shut',
      },
    },
    awaitingPredecessor: {
      invoke: {
        id: 'predecessor',
        src: 'predecessor',
        input: ({ event }) => event,
        onDone: 'open',
      },
      on: { shut: 'shut' },
    },
    open: { entry: 'admitHeld', on: { shut: 'shut' } },
    shut: { entry: 'refuseHeld' },
  },
});
