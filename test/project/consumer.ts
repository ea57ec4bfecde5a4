// Only ever compiled, against the built declarations.
import {
  createEndpoint,
  createRuntime,
  endpointMachine,
  ingressMachine,
  senderMachine,
  type ChannelMessageAdapter,
  type EndpointActor,
  type EndpointReport,
  type IngressMachine,
  type IngressReport,
  type SenderMachine,
  type SenderReport,
} from 'hawser';
import { ntfy } from 'hawser/adapters/ntfy';
import { sqliteStore } from 'hawser/sqlite';
import { websocket } from 'hawser/transports';
import { sendTo, setup, type EventFromLogic, type InputFrom } from 'xstate';

declare const url: string;
declare const adapter: ChannelMessageAdapter;
const store = sqliteStore({ path: 'bot.db' });
const transport = websocket({ url });

export const prices = createEndpoint({ name: 'prices', transport });
prices.messages$.subscribe((frame) => console.log(frame.data));

export const runtime = createRuntime({
  store,
  adapters: [ntfy({ url, topics: ['help'] })],
  async onMessage(message, turn) {
    const count = (turn.state?.count ?? 0) + 1;
    turn.state = { count };
    turn.reply(`#${count}: ${message.text}`);
  },
});

export const relay = setup({
  types: { events: {} as EndpointReport | IngressReport | SenderReport },
  actors: { endpointMachine, ingressMachine, senderMachine },
}).createMachine({
  invoke: [
    { src: 'endpointMachine', input: ({ self }) => ({ name: 'feed', transport, replyTo: self }) },
    {
      src: 'ingressMachine',
      input: {
        queue: store.ingressQueue({ channel: 'feed' }),
        deliver: ({ id }) => console.log(id),
      },
    },
    { src: 'senderMachine', id: 'outbox', input: { store, adapter } },
  ],
  on: {
    'endpoint.gap': {
      actions: sendTo('outbox', ({ event }) => ({ type: 'send', to: event.name, payloads: [] })),
    },
  },
});

/** Compiles only if `Wrong` is refused, which it would not be had `Type` decayed to `any`. */
type Refuses<Type, Wrong> = [Wrong] extends [Type] ? never : true;

export const refusals: [
  Refuses<InputFrom<typeof endpointMachine>, { name: string }>,
  Refuses<InputFrom<IngressMachine>, { deliver: () => void }>,
  Refuses<InputFrom<SenderMachine>, { store: typeof store }>,
  Refuses<Parameters<EndpointActor['send']>[0], { type: 'send' }>,
  Refuses<EventFromLogic<IngressMachine>, { type: 'admit' }>,
  Refuses<EventFromLogic<SenderMachine>, { type: 'send' }>,
] = [true, true, true, true, true, true];
