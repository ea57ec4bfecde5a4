import { assign, fromPromise, setup } from 'xstate';

type Field = 'email' | 'password' | 'confirm';
type Values = Record<Field, string>;

const EMAIL = /^[^\s@]+@[^\s@]+\.[a-z]{2,}$/i;
const MIN_PASSWORD_LENGTH = 8;

function validate(values: Values): Partial<Values> {
  const errors: Partial<Values> = {};
  if (!EMAIL.test(values.email)) errors.email = 'Enter a valid email address';
  if (values.password.length < MIN_PASSWORD_LENGTH) errors.password = 'Password is too short';
  if (values.confirm !== values.password) errors.confirm = 'Passwords do not match';
  return errors;
}

export const signupMachine = setup({
  types: {
    context: {} as { values: Values; errors: Partial<Values>; serverError?: string; id?: string },
    events: {} as { type: 'CHANGE'; field: Field; value: string } | { type: 'SUBMIT' },
  },
  actors: {
    register: fromPromise(async ({ input }: { input: Values }) => {
      const response = await fetch('/api/users', { method: 'POST', body: JSON.stringify(input) });
      if (!response.ok) throw new Error(response.statusText);
      return (await response.json()) as { id: string };
    }),
  },
  guards: {
    isValid: ({ context }) => Object.keys(validate(context.values)).length === 0,
  },
  actions: {
    showErrors: assign({ errors: ({ context }) => validate(context.values) }),
    clearServerError: assign({ serverError: undefined }),
  },
}).createMachine({
  id: 'signup',
  initial: 'editing',
  context: { values: { email: '', password: '', confirm: '' }, errors: {} },
  states: {
    editing: {
      on: {
        CHANGE: {
          actions: assign(({ context, event }) => ({
            values: { ...context.values, [event.field]: event.value },
            errors: {},
          })),
        },
        SUBMIT: [{ guard: 'isValid', target: 'submitting' }, { actions: 'showErrors' }],
      },
    },
    submitting: {
      entry: 'clearServerError',
      invoke: {
        src: 'register',
        input: ({ context }) => context.values,
        onDone: { target: 'registered', actions: assign({ id: ({ event }) => event.output.id }) },
        onError: {
          target: 'editing',
          actions: assign({
            serverError: ({ event }) =>
              event.error instanceof Error ? event.error.message : 'Something went wrong',
          }),
        },
      },
    },
    registered: { type: 'final' },
  },
});
