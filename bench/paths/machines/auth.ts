import { assign, fromPromise, setup } from 'xstate';

enum Role {
  Member = 'member',
  Admin = 'admin',
}

interface Session {
  token: string;
  expiresAt: number;
  user: { name: string; role: Role; twoFactor: boolean };
}

async function call<T>(path: string, body?: unknown): Promise<T> {
  const response = await fetch(`/auth/${path}`, { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json() as Promise<T>;
}

export const authMachine = setup({
  types: {
    context: {} as { session: Session | null; email: string; password: string },
    events: {} as
      | { type: 'LOG_IN'; email: string; password: string }
      | { type: 'CODE'; code: string }
      | { type: 'OPEN_ADMIN' }
      | { type: 'HOME' }
      | { type: 'LOG_OUT' },
  },
  actors: {
    restore: fromPromise(() => call<Session | null>('session')),
    logIn: fromPromise(({ input }: { input: object }) => call<Session>('login', input)),
  },
  actions: {
    keepSession: assign({ session: (_, session: Session | null) => session }),
    forgetPassword: assign({ password: '' }),
  },
  delays: { untilExpiry: ({ context }) => Math.max(0, context.session!.expiresAt - Date.now()) },
}).createMachine({
  id: 'auth',
  context: { session: null, email: '', password: '' },
  initial: 'restoring',
  states: {
    restoring: {
      invoke: {
        src: 'restore',
        onDone: [
          {
            guard: ({ event }) => !!event.output && event.output.expiresAt > Date.now(),
            target: 'signedIn',
            actions: { type: 'keepSession', params: ({ event }) => event.output },
          },
          { target: 'signedOut' },
        ],
        onError: 'signedOut',
      },
    },
    signedOut: {
      id: 'signedOut',
      entry: assign({ session: null }),
      on: {
        LOG_IN: {
          guard: ({ event }) => event.email.includes('@') && event.password !== '',
          target: 'verifying',
          actions: assign(({ event: { email, password } }) => ({ email, password })),
        },
      },
    },
    verifying: {
      exit: 'forgetPassword',
      invoke: {
        src: 'logIn',
        input: ({ context }) => ({ email: context.email, password: context.password }),
        onDone: {
          target: 'routing',
          actions: { type: 'keepSession', params: ({ event }) => event.output },
        },
        onError: 'signedOut',
      },
    },
    routing: {
      always: [
        { guard: ({ context }) => context.session!.user.twoFactor, target: 'secondFactor' },
        { target: 'signedIn' },
      ],
    },
    secondFactor: {
      on: { CODE: { guard: ({ event }) => /^\d{6}$/.test(event.code), target: 'signedIn' } },
      after: { 120000: '#signedOut' },
    },
    signedIn: {
      initial: 'home',
      after: { untilExpiry: '#signedOut' },
      on: { LOG_OUT: '#signedOut' },
      states: {
        home: {
          on: {
            OPEN_ADMIN: {
              guard: ({ context }) => context.session?.user.role === Role.Admin,
              target: 'admin',
            },
          },
        },
        admin: { on: { HOME: 'home' } },
      },
    },
  },
});
