/**
 * A deadline bounds one piece of work that an adapter or a turn waits for, such as a call to the
 * platform. It is the chart behind an adapter's `within`.
 *
 * Invariants:
 * - Work that has not ended in time, or whose endpoint has gone, is told so once. Other work never is.
 * - An unlimited deadline sets no timer.
 */
import { assign, fromPromise, setup } from 'xstate';
import { clampDelay } from '../core/clock.ts';

export interface DeadlineWork {
  readonly timeoutMs: number;
  /** Resolves when the work has ended, well or badly. The outcome may hold a credential, so it stays out. */
  run(): Promise<void>;
  expire(): void;
  abandon(): void;
}

/** The work is no input, since XState warns when an input is read within another chart's action. */
export type DeadlineEvent = { type: 'begin'; work: DeadlineWork } | { type: 'abandon' };

export const deadlineChart = setup({
  types: {} as { context: { work?: DeadlineWork }; events: DeadlineEvent },
  actors: { run: fromPromise<void, DeadlineWork>(({ input }) => input.run()) },
  guards: { isUnlimited: ({ event }) => 'work' in event && event.work.timeoutMs === Infinity },
  actions: {
    noteWork: assign(({ event }) => ('work' in event ? { work: event.work } : {})),
    expire: ({ context }) => context.work!.expire(),
    abandon: ({ context }) => context.work!.abandon(),
  },
  delays: { timeLimit: ({ context }) => clampDelay(context.work!.timeoutMs) },
}).createMachine({
  id: 'deadline',
  context: {},
  initial: 'idle',
  states: {
    idle: {
      on: {
        begin: [
          { guard: 'isUnlimited', target: 'working.unlimited', actions: 'noteWork' },
          { target: 'working', actions: 'noteWork' },
        ],
      },
    },
    working: {
      invoke: { id: 'run', src: 'run', input: ({ context }) => context.work!, onDone: 'met' },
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
