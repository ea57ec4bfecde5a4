import { assign, fromCallback, setup } from 'xstate';

type Context = { startedAt: number | null; banked: number; elapsed: number; laps: number[] };

const total = ({ banked, startedAt }: Context) =>
  banked + (startedAt === null ? 0 : Date.now() - startedAt);

export const stopwatchMachine = setup({
  types: {
    context: {} as Context,
    events: {} as { type: 'START' | 'STOP' | 'LAP' | 'RESET' | 'TICK' },
  },
  actors: {
    ticks: fromCallback(({ sendBack }) => {
      const interval = setInterval(() => sendBack({ type: 'TICK' }), 50);
      return () => clearInterval(interval);
    }),
  },
}).createMachine({
  id: 'stopwatch',
  initial: 'zero',
  context: { startedAt: null, banked: 0, elapsed: 0, laps: [] },
  states: {
    zero: { on: { START: 'running' } },
    running: {
      invoke: { src: 'ticks' },
      entry: assign({ startedAt: () => Date.now() }),
      exit: assign({ banked: ({ context }) => total(context), startedAt: null }),
      on: {
        TICK: { actions: assign({ elapsed: ({ context }) => total(context) }) },
        LAP: { actions: assign({ laps: ({ context }) => [...context.laps, total(context)] }) },
        STOP: 'paused',
      },
    },
    paused: {
      on: {
        START: 'running',
        RESET: { target: 'zero', actions: assign({ banked: 0, elapsed: 0, laps: [] }) },
      },
    },
  },
});
