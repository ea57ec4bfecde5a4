// A machine with an endpoint, an inbox and an outbox as its children. Orders arrive over a JSON-RPC
// socket and are stored; each is priced by a request, and confirmed through the outbox. Halfway, the
// machine is persisted and restored. Run it with `node examples/spawn-shop.mjs`.
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { endpointMachine, ingressMachine, senderMachine, sendCommand, withInput } from 'hawser';
import { createMessageReceiptFromOutboundResults, PlatformMessageNotDispatchedError } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { websocket } from 'hawser/transports';
import { WebSocketServer } from 'ws';
import { assign, createActor, sendTo, setup, waitFor } from 'xstate';

// A stand-in for the market. Its second connection repeats an order.
const market = new WebSocketServer({ host: '127.0.0.1', port: 0 });
const orders = [
  ['tea', 'rice'],
  ['rice', 'salt'],
];
market.on('connection', (socket) => {
  const say = (message) => socket.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
  for (const item of orders.shift() ?? []) say({ method: 'order', params: { item } });
  socket.on('message', (data) => {
    const { id, method, params } = JSON.parse(data);
    if (method === 'confirm') console.log(`market got: ${params.text}`);
    say({ id, result: method === 'price' ? params.item.length : `ticket-${id}` });
  });
});
await once(market, 'listening');

const folder = await mkdtemp(join(tmpdir(), 'shop-'));
const store = sqliteStore({ path: join(folder, 'shop.db') });
const parse = (frame) => JSON.parse(frame.data);
let lastId = 0;

async function call(link, method, params, signal) {
  const id = ++lastId;
  const data = JSON.stringify({ jsonrpc: '2.0', id, method, params });
  const { frame } = await sendCommand(link, { type: 'request', id, data }, { signal });
  return parse(frame).result;
}

// `withInput` keeps the socket and the store out of the snapshot, and supplies them again at a restore.
const link = withInput(endpointMachine, (url, { self, parent }) => ({
  name: 'market',
  transport: websocket({ url }),
  replyTo: parent,
  responseId: (frame) => parse(frame).id,
  async receive(frame) {
    const { method, params } = parse(frame);
    if (method !== 'order') return;
    const admit = { type: 'admit', id: params.item, payload: params, laneKey: 'orders' };
    await sendCommand(self.system.get('inbox'), admit);
  },
}));

const inbox = withInput(ingressMachine, (_, { self: { system } }) => ({
  queue: store.ingressQueue({ channel: 'orders' }),
  async deliver({ id, payload }, { abortSignal: signal }) {
    await waitFor(system.get('link'), (snapshot) => snapshot.hasTag('open'), { signal });
    const price = await call(system.get('link'), 'price', payload, signal);
    // The order is done once its confirmation is stored. A rerun repeats the id, so it is sent once.
    await sendCommand(system.get('outbox'), {
      type: 'send',
      to: 'market',
      payloads: [{ text: `${payload.item} at ${price}` }],
      deliveryIntentId: `confirm-${id}`,
    });
  },
}));

const outbox = withInput(senderMachine, (_, { self, parent }) => ({
  store,
  replyTo: parent,
  online: false,
  adapter: {
    id: 'market',
    send: {
      async text({ text, signal }) {
        try {
          const messageId = await call(self.system.get('link'), 'confirm', { text }, signal);
          return { receipt: createMessageReceiptFromOutboundResults({ results: [{ messageId }] }) };
        } catch (error) {
          // The outbox repeats only what never left. Anything else is parked for an operator.
          if (error.outcome !== 'unsent') throw error;
          throw new PlatformMessageNotDispatchedError(error.message);
        }
      },
    },
  },
}));

const shop = setup({
  actors: { link, inbox, outbox },
  actions: {
    tellOutbox: sendTo('outbox', ({ event }) => ({
      type: event.state === 'open' ? 'link.up' : 'link.down',
    })),
    countSent: assign({ sent: ({ context }) => context.sent + 1 }),
  },
}).createMachine({
  context: { sent: 0 },
  invoke: [
    { src: 'inbox', id: 'inbox', systemId: 'inbox' },
    { src: 'outbox', id: 'outbox', systemId: 'outbox' },
    { src: 'link', id: 'link', systemId: 'link', input: `ws://127.0.0.1:${market.address().port}` },
  ],
  on: {
    'endpoint.state': { actions: 'tellOutbox' },
    'sender.sent': { actions: 'countSent' },
  },
});

const first = createActor(shop).start();
await waitFor(first, ({ context }) => context.sent === 2);
const saved = JSON.stringify(first.getPersistedSnapshot());
first.stop();

console.log('restoring');
const second = createActor(shop, { snapshot: JSON.parse(saved) }).start();
await waitFor(second, ({ context }) => context.sent === 3);

// Finish the work in hand, close the socket, and the process exits by itself.
for (const id of ['inbox', 'outbox', 'link'])
  await sendCommand(second.system.get(id), { type: 'stop' });
second.stop();
await store.close();
market.close();
await rm(folder, { recursive: true });
