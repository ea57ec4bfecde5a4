import { assign, forwardTo, fromCallback, sendTo, setup } from 'xstate';

type Outgoing = { type: 'say'; text: string } | { type: 'ping' };
type Incoming = { kind: 'message'; from: string; text: string } | { kind: 'kick'; reason: string };

const wire: Outgoing[] = [];

export const chatMachine = setup({
  types: {
    context: {} as { room: string; lines: string[]; unread: Map<string, number>; lastSaid: number },
    events: {} as
      | { type: 'join'; room: string }
      | { type: 'socket.open' }
      | { type: 'socket.frame'; frame: Incoming }
      | { type: 'socket.close'; code: number }
      | { type: 'say'; text: string }
      | { type: 'read' },
  },
  actors: {
    socket: fromCallback<Outgoing, { room: string }>(({ receive }) => {
      receive((event) => wire.push(event));
    }),
  },
  guards: { notFlooding: ({ context }) => Date.now() - context.lastSaid >= 1000 },
}).createMachine({
  id: 'chat',
  context: () => ({ room: '', lines: [], unread: new Map(), lastSaid: 0 }),
  initial: 'outside',
  states: {
    outside: {
      on: {
        join: {
          guard: ({ event }) => event.room.startsWith('#'),
          target: 'inside',
          actions: assign({ room: ({ event }) => event.room, lines: [] }),
        },
      },
    },
    inside: {
      invoke: { id: 'socket', src: 'socket', input: ({ context }) => ({ room: context.room }) },
      initial: 'connecting',
      on: {
        'socket.close': [
          { guard: ({ event }) => event.code === 1000, target: 'outside' },
          { target: 'dropped' },
        ],
      },
      states: {
        connecting: { on: { 'socket.open': 'open' } },
        open: {
          after: {
            25000: { target: 'open', reenter: true, actions: sendTo('socket', { type: 'ping' }) },
          },
          on: {
            say: {
              guard: 'notFlooding',
              actions: [forwardTo('socket'), assign({ lastSaid: () => Date.now() })],
            },
            'socket.frame': [
              { guard: ({ event }) => event.frame.kind === 'kick', target: '#chat.outside' },
              {
                actions: assign(({ context, event: { frame } }) => {
                  if (frame.kind !== 'message') return {};
                  const count = (context.unread.get(frame.from) ?? 0) + 1;
                  return {
                    lines: [...context.lines, `${frame.from}: ${frame.text}`].slice(-100),
                    unread: new Map(context.unread).set(frame.from, count),
                  };
                }),
              },
            ],
            read: { actions: assign({ unread: () => new Map() }) },
          },
        },
      },
    },
    dropped: { after: { 3000: 'inside' } },
  },
});
