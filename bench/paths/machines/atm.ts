import { assign, emit, setup } from 'xstate';

interface Card {
  number: string;
  pin: string;
  balance: number;
}

const MAX_TRIES = 3;
const NOTE = 20;

export const atmMachine = setup({
  types: {
    context: {} as { card: Card | null; tries: number; message: string },
    events: {} as
      | { type: 'INSERT_CARD'; card: Card }
      | { type: 'ENTER_PIN'; pin: string }
      | { type: 'WITHDRAW'; amount: number }
      | { type: 'TAKE_CASH' }
      | { type: 'EJECT' },
    emitted: {} as { type: 'dispense'; notes: number },
  },
  actions: {
    display: assign((_, params: { text: string }) => ({ message: params.text })),
    returnCard: () => {},
    retainCard: () => {},
  },
  guards: {
    pinMatches: ({ context, event }) =>
      event.type === 'ENTER_PIN' && event.pin === context.card?.pin,
    lastTry: ({ context }) => context.tries + 1 >= MAX_TRIES,
  },
}).createMachine({
  id: 'atm',
  initial: 'idle',
  context: { card: null, tries: 0, message: '' },
  states: {
    idle: {
      entry: assign({ card: null, tries: 0, message: 'Insert your card' }),
      on: { INSERT_CARD: { target: 'pin', actions: assign({ card: ({ event }) => event.card }) } },
    },
    pin: {
      on: {
        ENTER_PIN: [
          { guard: 'pinMatches', target: 'menu' },
          { guard: 'lastTry', target: 'idle', actions: 'retainCard' },
          { actions: assign({ tries: ({ context }) => context.tries + 1 }) },
        ],
        EJECT: { target: 'idle', actions: 'returnCard' },
      },
    },
    menu: {
      entry: { type: 'display', params: { text: 'Choose an amount' } },
      after: { 30000: { target: 'idle', actions: 'returnCard' } },
      on: {
        WITHDRAW: [
          {
            guard: ({ event }) => event.amount <= 0 || event.amount % NOTE !== 0,
            actions: { type: 'display', params: { text: 'Multiples of 20 only' } },
          },
          {
            guard: ({ context, event }) => event.amount > context.card!.balance,
            actions: { type: 'display', params: { text: 'Insufficient funds' } },
          },
          {
            target: 'dispensing',
            actions: [
              assign({
                card: ({ context, event }) => ({
                  ...context.card!,
                  balance: context.card!.balance - event.amount,
                }),
              }),
              emit(({ event }) => ({ type: 'dispense', notes: event.amount / NOTE })),
            ],
          },
        ],
        EJECT: { target: 'idle', actions: 'returnCard' },
      },
    },
    dispensing: { on: { TAKE_CASH: 'menu' } },
  },
});
