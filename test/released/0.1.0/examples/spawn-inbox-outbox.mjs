// An application's own machine with a durable inbox and outbox as its children. Orders arrive over
// HTTP and are acknowledged once stored; confirmations go to a warehouse that is down at first.
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import {
  createMessageReceiptFromOutboundResults,
  ingressMachine,
  PlatformMessageRejectedError,
  senderMachine,
} from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { assign, createActor, forwardTo, setup, waitFor } from 'xstate';

/** @param {import('node:http').RequestListener} handle */
async function listen(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    server,
    url: `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`,
  };
}

let calls = 0;
const warehouse = await listen(async (request, response) => {
  if (++calls === 1) return response.writeHead(503).end();
  console.log(`warehouse got ${await text(request)}`);
  response.end(`ticket-${calls}`);
});

/** @type {import('hawser').ChannelMessageAdapter} */
const adapter = {
  id: 'warehouse',
  send: {
    async text({ text: body, signal }) {
      const response = await fetch(warehouse.url, { method: 'POST', body, signal });
      const messageId = await response.text();
      if (!response.ok) throw new PlatformMessageRejectedError('Closed.', { retryable: true });
      return { receipt: createMessageReceiptFromOutboundResults({ results: [{ messageId }] }) };
    },
  },
};

const folder = await mkdtemp(join(tmpdir(), 'orders-'));
const store = sqliteStore({ path: join(folder, 'orders.db') });
/** What to do when a child reports that an id has been committed, or refused. */
const waiting = new Map();

const shop = setup({
  actors: { ingressMachine, senderMachine },
  actions: {
    answer: ({ event }) => waiting.get(event.id)?.(!event.error),
    countSent: assign({ sent: ({ context }) => context.sent + 1 }),
  },
}).createMachine({
  context: ({ spawn, self }) => ({
    sent: 0,
    outbox: spawn('senderMachine', {
      id: 'outbox',
      input: { store, adapter, replyTo: self, sending: { baseMs: 50 } },
    }),
    inbox: spawn('ingressMachine', {
      id: 'inbox',
      input: {
        queue: store.ingressQueue({ channel: 'orders' }),
        replyTo: self,
        // The order is done once its confirmation is stored. A rerun repeats the id, so it is sent once.
        async deliver({ id, payload }) {
          const deliveryIntentId = `confirm-${id}`;
          await ask(
            { type: 'send', to: 'dock', payloads: [{ text: payload }], deliveryIntentId },
            deliveryIntentId,
          );
        },
      },
    }),
  }),
  on: {
    admit: { actions: forwardTo('inbox') },
    send: { actions: forwardTo('outbox') },
    'ingress.admitted': { actions: 'answer' },
    'ingress.refused': { actions: 'answer' },
    'sender.queued': { actions: 'answer' },
    'sender.refused': { actions: 'answer' },
    'sender.sent': { actions: 'countSent' },
  },
});

const app = createActor(shop).start();

/** @param {import('xstate').AnyEventObject} event @param {string} id @returns {Promise<void>} */
function ask(event, id) {
  return new Promise((/** @type {(value?: undefined) => void} */ resolve, reject) => {
    waiting.set(id, (/** @type {boolean} */ isStored) =>
      isStored ? resolve() : reject(new Error(`${id} was not stored`)),
    );
    app.send(event);
  }).finally(() => waiting.delete(id));
}

const counter = await listen(async (request, response) => {
  const id = /** @type {string} */ (request.url).slice(1);
  const stored = ask({ type: 'admit', id, payload: await text(request), laneKey: 'customer' }, id);
  response
    .writeHead(
      await stored.then(
        () => 202,
        () => 503,
      ),
    )
    .end();
});

for (const [id, body] of /** @type {[number, string][]} */ ([
  [1, 'tea'],
  [2, 'rice'],
  [2, 'rice'],
  [3, 'salt'],
])) {
  await fetch(`${counter.url}/${id}`, { method: 'POST', body });
}
await waitFor(app, ({ context }) => context.sent === 3);

// Stopping the parent stops both children, and the process then exits by itself.
app.stop();
await store.close();
for (const { server } of [counter, warehouse]) server.close().closeAllConnections();
await rm(folder, { recursive: true });
