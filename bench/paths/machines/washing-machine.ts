import { assign, raise, setup, stateIn } from 'xstate';

const MINUTE = 60_000;
const programs = { quick: { rinses: 1, wash: 15 }, cotton: { rinses: 3, wash: 60 } } as const;
type Program = keyof typeof programs;

export const washer = setup({
  types: {
    context: {} as { program: Program; rinsesDone: number },
    events: {} as
      | { type: 'dial'; program: Program }
      | { type: 'door' | 'start' | 'power.cut' | 'power.back' | 'lock' | 'unlock' },
  },
  delays: { washTime: ({ context }) => programs[context.program].wash * MINUTE },
  guards: {
    needsRinse: ({ context }) => context.rinsesDone < programs[context.program].rinses,
    idle: stateIn('#idle'),
  },
  actions: { beep: () => {}, openValve: () => {}, closeValve: () => {} },
}).createMachine({
  id: 'washer',
  type: 'parallel',
  context: { program: 'quick', rinsesDone: 0 },
  states: {
    door: {
      initial: 'open',
      states: {
        open: { on: { door: 'shut' } },
        shut: { on: { door: 'open', lock: 'locked' } },
        locked: { on: { unlock: { guard: 'idle', target: 'shut' } } },
      },
    },
    drum: {
      initial: 'idle',
      states: {
        idle: {
          id: 'idle',
          on: {
            dial: { actions: assign({ program: ({ event }) => event.program }) },
            start: {
              guard: stateIn({ door: 'shut' }),
              target: 'cycle',
              actions: [raise({ type: 'lock' }), assign({ rinsesDone: 0 })],
            },
          },
        },
        cycle: {
          initial: 'wash',
          on: { 'power.cut': 'interrupted' },
          onDone: { target: 'idle', actions: [raise({ type: 'unlock' }), 'beep'] },
          states: {
            wash: {
              initial: 'filling',
              states: {
                filling: { entry: 'openValve', exit: 'closeValve', after: { 90000: 'tumbling' } },
                tumbling: { after: { washTime: '#washer.drum.cycle.rinse' } },
              },
            },
            rinse: {
              after: {
                300000: {
                  target: 'drain',
                  actions: assign({ rinsesDone: ({ context }) => context.rinsesDone + 1 }),
                },
              },
            },
            drain: {
              after: { 45000: [{ guard: 'needsRinse', target: 'rinse' }, { target: 'spin' }] },
            },
            spin: { after: { 480000: 'finished' } },
            finished: { type: 'final' },
            resume: { type: 'history', history: 'deep' },
          },
        },
        interrupted: { on: { 'power.back': 'cycle.resume' } },
      },
    },
  },
});
