import { assign, createMachine, fromPromise } from 'xstate';

const empty = { name: '', phone: '', message: '' };

const rules = {
  name: (value) => value.length > 0,
  phone: (value) => /^\+?\d{7,12}$/.test(value),
  message: (value) => value.length >= 10 && value.length <= 500,
};

export default createMachine(
  {
    id: 'contact',
    initial: 'filling',
    context: { ...empty },
    states: {
      filling: {
        initial: 'clean',
        states: { clean: {}, dirty: {}, invalid: { entry: 'focusFirstError' } },
        on: {
          INPUT: { guard: 'isKnownField', target: '.dirty', actions: 'setField' },
          SEND: [{ target: 'sending', guard: 'allValid' }, { target: '.invalid' }],
          CLEAR: { target: '.clean', actions: 'clear' },
        },
      },
      sending: {
        invoke: {
          src: 'send',
          input: ({ context }) => context,
          onDone: { target: 'thanks', actions: 'clear' },
          onError: 'failed',
        },
      },
      failed: { on: { SEND: 'sending', EDIT: 'filling.dirty' } },
      thanks: { after: { 4000: 'filling' } },
    },
  },
  {
    guards: {
      isKnownField: ({ event }) => event.name in rules,
      allValid: ({ context }) => Object.entries(rules).every(([key, ok]) => ok(context[key])),
    },
    actions: {
      setField: assign(({ event }) => ({ [event.name]: event.value })),
      clear: assign(empty),
      focusFirstError: () => globalThis.document?.querySelector('[aria-invalid]')?.focus(),
    },
    actors: {
      send: fromPromise(({ input }) =>
        fetch('/contact', { method: 'POST', body: new URLSearchParams(input) }),
      ),
    },
  },
);
