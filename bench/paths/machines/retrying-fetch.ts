import { assign, fromPromise, setup } from 'xstate';

interface HttpFailure {
  status: number;
}

const RETRYABLE = [429, 502, 503];

export const retryingFetch = setup({
  types: {
    input: {} as { url: string; maxAttempts?: number },
    context: {} as { url: string; maxAttempts: number; attempts: number; data: unknown },
    events: {} as { type: 'FETCH' } | { type: 'CANCEL' },
  },
  actors: {
    request: fromPromise(async ({ input }: { input: string }): Promise<unknown> => {
      const response = await fetch(input);
      if (response.ok) return response.json();
      throw Object.assign(new Error('Request failed'), { status: response.status });
    }),
  },
  delays: {
    backoff: ({ context }) => 2 ** context.attempts * 250 + Math.random() * 100,
  },
  actions: {
    countAttempt: assign({ attempts: ({ context }) => context.attempts + 1 }),
    resetAttempts: assign({ attempts: 0 }),
    report: ({ context }) => console.warn(`Gave up on ${context.url}`),
  },
}).createMachine({
  id: 'fetch',
  context: ({ input }) => ({
    url: input.url,
    maxAttempts: input.maxAttempts ?? 5,
    attempts: 0,
    data: undefined,
  }),
  initial: 'idle',
  states: {
    idle: { on: { FETCH: { target: 'loading', actions: 'resetAttempts' } } },
    loading: {
      entry: 'countAttempt',
      invoke: {
        src: 'request',
        input: ({ context }) => context.url,
        onDone: { target: 'success', actions: assign({ data: ({ event }) => event.output }) },
        onError: [
          {
            guard: ({ context, event }) =>
              RETRYABLE.includes((event.error as HttpFailure).status) &&
              context.attempts < context.maxAttempts,
            target: 'waiting',
          },
          { target: 'failure' },
        ],
      },
      after: { 10_000: 'failure' },
      on: { CANCEL: 'idle' },
    },
    waiting: { after: { backoff: 'loading' }, on: { CANCEL: 'idle' } },
    success: { type: 'final' },
    failure: { entry: 'report', on: { FETCH: { target: 'loading', actions: 'resetAttempts' } } },
  },
});
