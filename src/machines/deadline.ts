/**
 * A deadline bounds one piece of work that an adapter or a turn waits for, such as a call to the
 * platform. It is the chart behind an adapter's `within`.
 *
 * Invariants:
 * - Work that has not ended in time, or whose endpoint has gone, is aborted once. Other work never is.
 * - An unlimited deadline sets no timer.
 */
import { assign, fromPromise, setup } from 'xstate';
import { clampDelay } from '../core/clock.ts';

export interface DeadlinePorts {
  readonly timeoutMs: number;
  /** Resolves when the work has ended, well or badly. The outcome may hold a credential, so it stays out. */
  run(): Promise<void>;
  expire(): void;
  abandon(): void;
}

/** The ports come in an event, since XState warns when an input is read within another chart's action. */
export type DeadlineEvent = { type: 'begin'; ports: DeadlinePorts } | { type: 'abandon' };

export const deadlineChart = setup({
  types: {} as { context: { ports?: DeadlinePorts }; events: DeadlineEvent },
  actors: { run: fromPromise<void, DeadlinePorts>(({ input }) => input.run()) },
  guards: { isUnlimited: ({ event }) => 'ports' in event && event.ports.timeoutMs === Infinity },
  actions: {
    notePorts: assign(({ event }) => ('ports' in event ? { ports: event.ports } : {})),
    expire: ({ context }) => context.ports!.expire(),
    abandon: ({ context }) => context.ports!.abandon(),
  },
  delays: { timeLimit: ({ context }) => clampDelay(context.ports!.timeoutMs) },
}).createMachine({
  id: 'deadline',
  context: {},
  initial: 'idle',
  states: {
    idle: {
      on: {
        begin: [
          { guard: 'isUnlimited', target: 'working.unlimited', actions: 'notePorts' },
          { target: 'working', actions: 'notePorts' },
        ],
      },
    },
    working: {
      invoke: { id: 'run', src: 'run', input: ({ context }) => context.ports!, onDone: 'met' },
      on: { abandon: 'abandoned' },
      initial: 'timed',
      states: {
        timed: {
          after: { timeLimit: '#deadline.expired' },
        },
        unlimited: {},
      },
    },
    met: { type: 'final' },
    expired: { type: 'final', entry: 'expire' },
    abandoned: { type: 'final', entry: 'abandon' },
  },
});
