import { assign, createMachine, emit } from 'xstate';

const COINS = new Set([5, 10, 25, 100]);
const PRICES = { cola: 150, crisps: 85, gum: 35 };

export function createVendingMachine() {
  return createMachine({
    id: 'vending',
    initial: 'accepting',
    context: { credit: 0, stock: { cola: 2, crisps: 1, gum: 2 } },
    states: {
      accepting: {
        on: {
          coin: [
            {
              guard: ({ event }) => COINS.has(event.cents),
              actions: assign({ credit: ({ context, event }) => context.credit + event.cents }),
            },
            { actions: emit(({ event }) => ({ type: 'returned', cents: event.cents })) },
          ],
          select: [
            { guard: ({ context, event }) => !context.stock[event.item], actions: 'showSoldOut' },
            {
              guard: ({ context, event }) => context.credit >= PRICES[event.item],
              target: 'vending',
              actions: assign(({ context, event }) => ({
                credit: context.credit - PRICES[event.item],
                stock: { ...context.stock, [event.item]: context.stock[event.item] - 1 },
              })),
            },
          ],
          refund: { guard: ({ context }) => context.credit > 0, target: 'change' },
          service: { guard: ({ event }) => event.key === 'A-1138', target: 'servicing' },
        },
      },
      vending: { entry: 'turnSpiral', after: { 2500: 'change' } },
      change: {
        entry: [
          emit(({ context }) => ({ type: 'returned', cents: context.credit })),
          assign({ credit: 0 }),
        ],
        always: 'accepting',
      },
      servicing: {
        on: {
          refill: { actions: assign({ stock: { cola: 10, crisps: 10, gum: 10 } }) },
          close: 'accepting',
        },
      },
    },
  });
}
