import { assign, createMachine, log } from 'xstate';

const CAPACITY = 120;

const arrive = assign({ cars: ({ context }) => context.cars + 1 });
const leave = assign({
  cars: ({ context }) => context.cars - 1,
  takings: ({ context, event }) => context.takings + Math.ceil(event.minutes / 60) * 2,
});

export const carPark = createMachine({
  id: 'carPark',
  initial: 'spaces',
  context: { cars: 0, takings: 0 },
  states: {
    spaces: {
      always: { target: 'full', guard: ({ context }) => context.cars === CAPACITY },
      on: {
        ENTER: { actions: arrive },
        EXIT: { guard: ({ context }) => context.cars > 0, actions: leave },
        CLOSE: { guard: ({ context }) => context.cars === 0, target: 'closed' },
      },
    },
    full: {
      entry: 'lightFullSign',
      exit: 'dimFullSign',
      on: {
        ENTER: { actions: log('Turned a car away') },
        EXIT: { target: 'spaces', actions: leave },
      },
    },
    closed: {
      entry: log(({ context }) => `Took ${context.takings} today`),
      on: { OPEN: { target: 'spaces', actions: assign({ takings: 0 }) } },
    },
  },
});
