/**
 * Keeps one turn's typing indicator showing. Platforms clear it after a few seconds.
 *
 * Invariants:
 * - The indicator is asked for only while it is to be shown.
 * - No timer runs once it is hidden, so none outlives its turn.
 */
import { setup } from 'xstate';

export interface TypingPorts {
  /** Asks the platform to show the indicator. It never throws. */
  ask(): void;
}

export type TypingEvent = { type: 'show' } | { type: 'hide' };

/** Telegram's indicator lasts 5 seconds, and Discord's 10. */
const RENEW_MS = 4000;

export const typingChart = setup({
  types: {} as { context: { ports: TypingPorts }; events: TypingEvent; input: TypingPorts },
  actions: { ask: ({ context }) => context.ports.ask() },
  delays: { renewTime: RENEW_MS },
}).createMachine({
  id: 'typing',
  context: ({ input }) => ({ ports: input }),
  initial: 'hidden',
  states: {
    hidden: {
      on: { show: 'showing' },
    },
    showing: {
      entry: 'ask',
      on: { show: { actions: 'ask' }, hide: 'hidden' },
      after: { renewTime: { target: 'showing', reenter: true } },
    },
  },
});
