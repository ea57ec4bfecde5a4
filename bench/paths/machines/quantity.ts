import { assign, not, setup } from 'xstate';

const MIN = 1;
const MAX = 25;

export const quantityMachine = setup({
  types: {
    context: {} as { count: number },
    events: {} as
      { type: 'inc' } | { type: 'dec' } | { type: 'set'; value: number } | { type: 'reset' },
  },
  guards: {
    atMax: ({ context }) => context.count >= MAX,
    atMin: ({ context }) => context.count <= MIN,
  },
  actions: {
    add: assign({ count: ({ context }, params: { by: number }) => context.count + params.by }),
    shake: () => {},
  },
}).createMachine({
  context: { count: MIN },
  on: {
    inc: [{ guard: 'atMax', actions: 'shake' }, { actions: { type: 'add', params: { by: 1 } } }],
    dec: { guard: not('atMin'), actions: { type: 'add', params: { by: -1 } } },
    set: {
      guard: ({ event }) =>
        Number.isInteger(event.value) && event.value >= MIN && event.value <= MAX,
      actions: assign({ count: ({ event }) => event.value }),
    },
    reset: { actions: assign({ count: MIN }) },
  },
});
