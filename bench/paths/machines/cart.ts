import { assign, enqueueActions, fromPromise, setup } from 'xstate';

export type Line = { sku: string; price: number; quantity: number };

const COUPONS: Record<string, number> = { WELCOME10: 0.1, HALFOFF: 0.5 };
const MINIMUM_ORDER = 15;

const subtotal = (lines: Line[]) => lines.reduce((n, line) => n + line.price * line.quantity, 0);

export const cartMachine = setup({
  types: {
    context: {} as { lines: Line[]; discount: number; receipt: string | null },
    events: {} as
      | { type: 'cart.add'; product: { sku: string; price: number } }
      | { type: 'cart.remove'; sku: string }
      | { type: 'coupon.apply'; code: string }
      | { type: 'checkout' }
      | { type: 'continue' },
    emitted: {} as { type: 'analytics'; name: string; sku?: string },
  },
  actors: {
    pay: fromPromise<{ receipt: string }, { amount: number }>(async ({ input }) => ({
      receipt: `R-${input.amount}`,
    })),
  },
}).createMachine({
  id: 'cart',
  context: { lines: [], discount: 0, receipt: null },
  initial: 'shopping',
  states: {
    shopping: {
      on: {
        'cart.add': {
          actions: enqueueActions(({ context, event: { product }, enqueue }) => {
            if (context.lines.some((line) => line.sku === product.sku)) {
              enqueue.assign({
                lines: context.lines.map((line) =>
                  line.sku === product.sku ? { ...line, quantity: line.quantity + 1 } : line,
                ),
              });
            } else {
              enqueue.assign({ lines: [...context.lines, { ...product, quantity: 1 }] });
              enqueue.emit({ type: 'analytics', name: 'add_to_cart', sku: product.sku });
            }
          }),
        },
        'cart.remove': {
          actions: assign({
            lines: ({ context, event }) => context.lines.filter((line) => line.sku !== event.sku),
          }),
        },
        'coupon.apply': {
          guard: ({ context, event }) =>
            context.discount === 0 && Object.hasOwn(COUPONS, event.code),
          actions: assign({ discount: ({ event }) => COUPONS[event.code] }),
        },
        checkout: {
          guard: ({ context }) => subtotal(context.lines) >= MINIMUM_ORDER,
          target: 'paying',
        },
      },
    },
    paying: {
      invoke: {
        src: 'pay',
        input: ({ context }) => ({ amount: subtotal(context.lines) * (1 - context.discount) }),
        onDone: {
          target: 'paid',
          actions: assign({ receipt: ({ event }) => event.output.receipt }),
        },
        onError: 'shopping',
      },
    },
    paid: {
      entry: assign({ lines: [], discount: 0 }),
      on: { continue: { target: 'shopping', actions: assign({ receipt: null }) } },
    },
  },
});
