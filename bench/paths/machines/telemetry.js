import { assign, fromPromise, log, setup } from 'xstate';

const BATCH_SIZE = 20;

export const telemetry = setup({
  actors: {
    upload: fromPromise(({ input }) =>
      fetch('/collect', { method: 'POST', body: JSON.stringify(input) }),
    ),
  },
  actions: {
    record: assign({
      buffer: ({ context, event }) => [...context.buffer, { name: event.type, at: Date.now() }],
    }),
    takeBatch: assign(({ context }) => ({ batch: context.buffer, buffer: [] })),
    putBack: assign(({ context }) => ({ buffer: [...context.batch, ...context.buffer] })),
  },
}).createMachine({
  id: 'telemetry',
  context: { buffer: [], batch: [], ignored: 0 },
  initial: 'unconsented',
  states: {
    unconsented: {
      on: {
        consent: { guard: ({ event }) => event.categories.includes('analytics'), target: 'on' },
        '*': { actions: assign({ ignored: ({ context }) => context.ignored + 1 }) },
      },
    },
    on: {
      initial: 'collecting',
      on: {
        'track.*': { actions: 'record' },
        revoke: { target: 'unconsented', actions: assign({ buffer: [], batch: [] }) },
      },
      states: {
        collecting: {
          always: {
            guard: ({ context }) => context.buffer.length >= BATCH_SIZE,
            target: 'sending',
          },
          on: { flush: { guard: ({ context }) => context.buffer.length > 0, target: 'sending' } },
        },
        sending: {
          entry: 'takeBatch',
          invoke: {
            src: 'upload',
            input: ({ context }) => context.batch,
            onDone: 'collecting',
            onError: { target: 'resting', actions: ['putBack', log('Upload failed', 'telemetry')] },
          },
        },
        resting: { after: { 15000: 'collecting' } },
      },
    },
  },
});
