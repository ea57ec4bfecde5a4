import { assign, enqueueActions, setup } from 'xstate';

const TOP_FLOOR = 8;
const MAX_LOAD_KG = 630;

export const lift = setup({
  types: {
    context: {} as { floor: number; requests: number[]; load: number },
    events: {} as
      { type: 'call'; floor: number } | { type: 'weigh'; kg: number } | { type: 'obstruction' },
  },
  guards: {
    wantedHere: ({ context }) => context.requests.includes(context.floor),
    hasRequests: ({ context }) => context.requests.length > 0,
    overloaded: ({ context }) => context.load > MAX_LOAD_KG,
  },
  actions: {
    buzz: () => {},
    announce: (_, { floor }: { floor: number }) => console.info(`Floor ${floor}`),
    step: assign({
      floor: ({ context }) => context.floor + Math.sign(context.requests[0] - context.floor),
    }),
  },
}).createMachine({
  id: 'lift',
  context: { floor: 0, requests: [], load: 0 },
  initial: 'waiting',
  on: {
    call: {
      guard: ({ context, event: { floor } }) =>
        Number.isInteger(floor) &&
        floor >= 0 &&
        floor <= TOP_FLOOR &&
        !context.requests.includes(floor),
      actions: assign({ requests: ({ context, event }) => [...context.requests, event.floor] }),
    },
  },
  states: {
    waiting: {
      always: [
        { guard: 'wantedHere', target: 'doorsOpen' },
        { guard: 'hasRequests', target: 'moving' },
      ],
    },
    moving: { after: { 2000: { target: 'waiting', actions: 'step' } } },
    doorsOpen: {
      entry: enqueueActions(({ context: { floor, requests }, enqueue, check }) => {
        if (!check('wantedHere')) return;
        enqueue({ type: 'announce', params: { floor } });
        enqueue.assign({ requests: requests.filter((request) => request !== floor) });
      }),
      on: { weigh: { actions: assign({ load: ({ event }) => event.kg }) } },
      after: {
        5000: [
          { guard: 'overloaded', target: 'doorsOpen', reenter: true, actions: 'buzz' },
          { target: 'doorsClosing' },
        ],
      },
    },
    doorsClosing: { on: { obstruction: 'doorsOpen' }, after: { 1500: 'waiting' } },
  },
});
