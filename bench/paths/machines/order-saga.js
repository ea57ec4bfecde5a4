import { assign, fromPromise, log, setup } from 'xstate';

const post = (path) =>
  fromPromise(async ({ input }) => {
    const res = await fetch(path, { method: 'POST', body: JSON.stringify(input) });
    return res.json();
  });

export const orderSaga = setup({
  actors: {
    reserveStock: post('/stock/reserve'),
    releaseStock: post('/stock/release'),
    charge: post('/payments'),
    ship: post('/shipments'),
  },
}).createMachine({
  id: 'order',
  context: ({ input }) => ({
    orderId: input.order.id,
    items: input.order.items,
    total: input.order.items.reduce((sum, item) => sum + item.price * item.quantity, 0),
    reservation: null,
    tracking: null,
  }),
  initial: 'Reserve',
  states: {
    Reserve: {
      invoke: {
        src: 'reserveStock',
        input: ({ context }) => context.items,
        onDone: { target: 'Check', actions: assign({ reservation: ({ event }) => event.output }) },
        onError: 'Cancelled',
      },
    },
    Check: {
      always: [
        { guard: ({ context }) => !context.reservation.inStock, target: 'Backordered' },
        { guard: ({ context }) => context.total === 0, target: 'Ship' },
        { target: 'Charge' },
      ],
    },
    Backordered: { on: { restocked: 'Reserve' }, after: { 604800000: 'Cancelled' } },
    Charge: {
      invoke: {
        src: 'charge',
        input: ({ context }) => ({ amount: context.total }),
        onDone: [
          { guard: ({ event }) => event.output.status === 'succeeded', target: 'Ship' },
          { target: 'Release' },
        ],
        onError: { target: 'Release', actions: log('The payment service failed') },
      },
    },
    Release: {
      invoke: {
        src: 'releaseStock',
        input: ({ context }) => context.reservation,
        onDone: 'Cancelled',
        onError: 'NeedsAttention',
      },
    },
    Ship: {
      invoke: {
        src: 'ship',
        input: ({ context }) => ({ orderId: context.orderId }),
        onDone: {
          target: 'Shipped',
          actions: assign({ tracking: ({ event }) => event.output.trackingNumber }),
        },
        onError: 'NeedsAttention',
      },
    },
    NeedsAttention: { type: 'final' },
    Shipped: { type: 'final' },
    Cancelled: { type: 'final' },
  },
  output: ({ context }) => ({ orderId: context.orderId, tracking: context.tracking }),
});
