import { assign, fromPromise, setup } from 'xstate';

export const checkout = setup({
  types: {} as {
    context: { attempts: number };
    events: { type: 'PAY'; amount: number } | { type: 'CANCEL' };
  },
  actors: { charge: fromPromise(() => fetch('https://pay.example/charge', { method: 'POST' })) },
  guards: {
    hasAmount: ({ event }) => event.type === 'PAY' && event.amount > 0,
    mayRetry: ({ context }) => context.attempts < 2,
  },
  actions: { countAttempt: assign({ attempts: ({ context }) => context.attempts + 1 }) },
}).createMachine({
  id: 'checkout',
  context: { attempts: 0 },
  initial: 'cart',
  states: {
    cart: { on: { PAY: { guard: 'hasAmount', target: 'charging' }, CANCEL: 'cancelled' } },
    charging: {
      entry: 'countAttempt',
      invoke: {
        src: 'charge',
        onDone: 'paid',
        onError: [{ guard: 'mayRetry', target: 'waiting' }, { target: 'cancelled' }],
      },
    },
    waiting: { after: { 5000: 'charging' }, on: { CANCEL: 'cancelled' } },
    paid: { type: 'final' },
    cancelled: { type: 'final' },
  },
});
