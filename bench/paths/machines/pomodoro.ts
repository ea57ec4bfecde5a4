import { assign, emit, setup } from 'xstate';

const WORK_SECONDS = 25 * 60;
const BREAK_SECONDS = 5 * 60;

const machine = setup({
  types: {
    context: {} as { remaining: number; completed: number },
    events: {} as { type: 'start' } | { type: 'pause' } | { type: 'skip' } | { type: 'abandon' },
    emitted: {} as { type: 'ring'; sound: 'bell' | 'chime' },
  },
  actions: {
    wind: assign({ remaining: (_, { seconds }: { seconds: number }) => seconds }),
    tick: assign({ remaining: ({ context }) => context.remaining - 1 }),
  },
  guards: { timeIsUp: ({ context }) => context.remaining <= 0 },
  delays: { second: 1000 },
}).createMachine({
  id: 'pomodoro',
  context: { remaining: 0, completed: 0 },
  initial: 'idle',
  states: {
    idle: { on: { start: 'work' } },
    work: {
      entry: { type: 'wind', params: { seconds: WORK_SECONDS } },
      initial: 'counting',
      states: {
        counting: {
          after: { second: { target: 'counting', reenter: true, actions: 'tick' } },
          on: { pause: 'paused' },
        },
        paused: { on: { start: 'counting' } },
      },
      always: {
        guard: 'timeIsUp',
        target: 'rest',
        actions: [
          assign({ completed: ({ context }) => context.completed + 1 }),
          emit({ type: 'ring', sound: 'bell' }),
        ],
      },
      on: { abandon: 'idle' },
    },
    rest: {
      after: {
        [BREAK_SECONDS * 1000]: { target: 'idle', actions: emit({ type: 'ring', sound: 'chime' }) },
      },
      on: { skip: 'work' },
    },
  },
});

export default machine;
