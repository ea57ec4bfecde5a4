import { expectTypeOf } from 'expect-type';
import { createEndpoint, endpointMachine, ingressMachine, senderMachine } from 'hawser';
import { sendCommand, withInput, type EndpointStatus } from 'hawser';
import type { ChannelMessageAdapter, EndpointCommand, EndpointReport, Frame } from 'hawser';
import type { IngressCommand, IngressReport, SenderCommand, SenderReport } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { walk } from 'hawser/testing';
import { websocket } from 'hawser/transports';
import { assign, createActor, sendTo, setup, type ActorRefFrom, type EventFromLogic } from 'xstate';

declare const url: string;
declare const adapter: ChannelMessageAdapter;
const store = sqliteStore({ path: 'bot.db' });
const transport = websocket({ url });

export const prices = createEndpoint({ name: 'prices', transport });
prices.messages$.subscribe((frame) => expectTypeOf(frame).toEqualTypeOf<Frame>());

export const relay = setup({
  types: {
    context: {} as { spare?: ActorRefFrom<typeof endpointMachine> },
    events: {} as EndpointReport | IngressReport | SenderReport,
  },
  actors: { endpointMachine, ingressMachine, senderMachine },
}).createMachine({
  context: {},
  entry: assign({
    spare: ({ spawn }) => spawn('endpointMachine', { input: { name: 'spare', transport } }),
  }),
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
void walk(relay);

// Each takes its commands, and none of the events that it uses within itself.
expectTypeOf<EventFromLogic<typeof endpointMachine>>().toEqualTypeOf<EndpointCommand>();
expectTypeOf<EventFromLogic<typeof ingressMachine>>().toEqualTypeOf<IngressCommand>();
expectTypeOf<EventFromLogic<typeof senderMachine>>().toEqualTypeOf<SenderCommand>();

export const feed = createActor(endpointMachine, { input: { name: 'feed', transport } });
feed.on('endpoint.frames', ({ frames }) => expectTypeOf(frames).toEqualTypeOf<readonly Frame[]>());
// @ts-expect-error A send needs data.
feed.send({ type: 'send' });
// @ts-expect-error An endpoint needs a transport.
createActor(endpointMachine, { input: { name: 'feed' } });
// @ts-expect-error An inbox needs a queue.
createActor(ingressMachine, { input: { deliver() {} } });
// @ts-expect-error An outbox needs an adapter.
createActor(senderMachine, { input: { store } });

declare const link: ActorRefFrom<typeof endpointMachine>;
declare const inbox: ActorRefFrom<typeof ingressMachine>;
const outbox = createActor(senderMachine, { input: { store, adapter } });

// A command's report follows from the command and the actor.
expectTypeOf(await sendCommand(link, { type: 'start' })).toEqualTypeOf<EndpointStatus>();
expectTypeOf(sendCommand(feed, { type: 'send', data: '' })).toEqualTypeOf<Promise<void>>();
expectTypeOf(
  (await sendCommand(prices.actor, { type: 'request', data: '', id: 1 })).frame,
).toEqualTypeOf<Frame>();
expectTypeOf(
  (await sendCommand(inbox, { type: 'admit', id: 'a', payload: 1 })).type,
).toEqualTypeOf<'ingress.admitted'>();
expectTypeOf(sendCommand(inbox, { type: 'stop' })).toEqualTypeOf<Promise<void>>();
expectTypeOf(
  (await sendCommand(outbox, { type: 'send', to: 'a', payloads: [] })).type,
).toEqualTypeOf<'sender.queued'>();
// @ts-expect-error An endpoint admits nothing.
void sendCommand(link, { type: 'admit', id: 'a', payload: 1 });
// @ts-expect-error That is an endpoint's send.
void sendCommand(outbox, { type: 'send', data: '' });
// @ts-expect-error A request needs an id.
void sendCommand(link, { type: 'request', data: '' });

// A bound machine takes what its function takes, and keeps its commands and tags.
export const named = withInput(endpointMachine, (name: string, { parent }) => ({
  name,
  transport,
  replyTo: parent,
  receive: (frame) => void expectTypeOf(frame).toEqualTypeOf<Frame>(),
}));
export const fixed = withInput(senderMachine, () => ({ store, adapter }));
export const restorable = setup({ actors: { named, fixed } }).createMachine({
  invoke: [{ src: 'named', input: 'feed' }, { src: 'fixed' }],
});
expectTypeOf<EventFromLogic<typeof named>>().toEqualTypeOf<EndpointCommand>();
// @ts-expect-error Misspelt.
createActor(fixed).getSnapshot().hasTag('redy');
// @ts-expect-error It takes a name.
createActor(named, { input: 1 });
// @ts-expect-error An outbox needs an adapter.
withInput(senderMachine, () => ({ store }));

// `system.get` gives `any`.
void sendCommand(outbox.system.get('inbox'), { type: 'admit', id: '1', payload: 1 });
