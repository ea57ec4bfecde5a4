import { and, assertEvent, assign, setup } from 'xstate';

interface Address {
  street: string;
  zip: string;
  country: 'US' | 'CA';
}

const postalCodes = { US: /^\d{5}$/, CA: /^[A-Z]\d[A-Z] \d[A-Z]\d$/ };

export const wizard = setup({
  types: {} as {
    context: { name: string; age: number | null; address: Address | null; problem: string | null };
    events:
      | { type: 'person.submit'; name: string; age: number }
      | { type: 'address.submit'; address: Address }
      | { type: 'confirm'; acceptedTerms: boolean }
      | { type: 'back' };
  },
  guards: {
    hasName: ({ event }) => event.type === 'person.submit' && event.name.trim().length >= 2,
    isAdult: ({ event }) => event.type === 'person.submit' && event.age >= 18,
    isDeliverable: ({ event }) => {
      assertEvent(event, 'address.submit');
      const { street, zip, country } = event.address;
      return street !== '' && postalCodes[country].test(zip);
    },
  },
  actions: {
    complain: assign({ problem: (_, params: { message: string }) => params.message }),
    forgive: assign({ problem: null }),
  },
}).createMachine({
  id: 'wizard',
  context: { name: '', age: null, address: null, problem: null },
  initial: 'person',
  states: {
    person: {
      exit: 'forgive',
      on: {
        'person.submit': [
          {
            guard: and(['hasName', 'isAdult']),
            target: 'address',
            actions: assign(({ event }) => ({ name: event.name.trim(), age: event.age })),
          },
          { actions: { type: 'complain', params: { message: 'Check your name and age' } } },
        ],
      },
    },
    address: {
      exit: 'forgive',
      on: {
        'address.submit': [
          {
            guard: 'isDeliverable',
            target: 'review',
            actions: assign({ address: ({ event }) => event.address }),
          },
          { actions: { type: 'complain', params: { message: 'We cannot deliver there' } } },
        ],
        back: 'person',
      },
    },
    review: {
      on: {
        confirm: { guard: ({ event }) => event.acceptedTerms, target: 'complete' },
        back: 'address',
      },
    },
    complete: { type: 'final' },
  },
  output: ({ context }) => ({ name: context.name, address: context.address }),
});
