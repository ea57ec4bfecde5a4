import { assign, cancel, fromPromise, raise, setup } from 'xstate';

interface Hit {
  title: string;
  url: string;
}

const search = fromPromise<Hit[], { query: string }>(async ({ input, signal }) => {
  const response = await fetch(`/search?q=${encodeURIComponent(input.query)}`, { signal });
  return response.json() as Promise<Hit[]>;
});

export const searchBox = setup({
  types: {
    context: {} as { query: string; hits: Hit[]; highlighted: number },
    events: {} as
      { type: 'type'; text: string } | { type: 'settled' } | { type: 'key'; key: string },
  },
  actors: { search },
  actions: { navigate: (_, { url }: { url: string }) => globalThis.location?.assign(url) },
}).createMachine({
  id: 'searchBox',
  context: { query: '', hits: [], highlighted: 0 },
  initial: 'closed',
  on: {
    type: {
      actions: [
        assign({ query: ({ event }) => event.text }),
        cancel('debounce'),
        raise({ type: 'settled' }, { id: 'debounce', delay: 300 }),
      ],
    },
    settled: [
      { guard: ({ context }) => context.query.length >= 3, target: '.loading' },
      { target: '.closed' },
    ],
  },
  states: {
    closed: {},
    loading: {
      invoke: {
        src: 'search',
        input: ({ context }) => ({ query: context.query }),
        onDone: [
          { guard: ({ event }) => event.output.length === 0, target: 'nothingFound' },
          { target: 'open', actions: assign({ hits: ({ event }) => event.output }) },
        ],
        onError: 'closed',
      },
    },
    nothingFound: {},
    open: {
      exit: assign({ highlighted: 0 }),
      on: {
        key: [
          {
            guard: ({ context, event }) =>
              event.key === 'ArrowDown' && context.highlighted < context.hits.length - 1,
            actions: assign({ highlighted: ({ context }) => context.highlighted + 1 }),
          },
          {
            guard: ({ event }) => event.key === 'Enter',
            actions: {
              type: 'navigate',
              params: ({ context }) => ({ url: context.hits[context.highlighted].url }),
            },
          },
          { guard: ({ event }) => event.key === 'Escape', target: 'closed' },
        ],
      },
    },
  },
});
