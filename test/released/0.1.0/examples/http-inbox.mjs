// A durable inbox around a plain HTTP receiver: an event is answered with 202 only once it is stored.
// Run it as `node examples/http-inbox.mjs inbox.db`, and POST `{ "id", "customer", "item" }` to it.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createChannelIngressMonitor } from 'hawser/channels';
import { sqliteStore } from 'hawser/sqlite';

const MAX_BODY_BYTES = 65_536;

const store = sqliteStore({ path: process.argv[2] ?? 'inbox.db' });
const monitor = createChannelIngressMonitor({
  queue: store.ingressQueue({ channel: 'orders' }),
  // One customer's orders are handled in order, and a repeated id is dropped.
  inspect: (order) => ({ eventId: order.id, laneKey: order.customer }),
  payload: {
    storage: 'raw-event',
    version: 1,
    serialize: (order) => JSON.stringify(order),
    deserialize: (body) => JSON.parse(body),
    createClaimError: (kind) => Object.assign(new Error(`Unusable order: ${kind}`), { kind }),
  },
  deliver(order) {
    console.log(`${order.customer} ordered ${order.item}`);
  },
  drain: {
    resolveNonRetryableFailure: (/** @type {any} */ { kind, message }) =>
      kind ? { reason: kind, message } : null,
  },
  pollIntervalMs: 5000,
  retention: {},
});

/** @param {import('node:http').IncomingMessage} request */
async function receive(request) {
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES)) return 413;
  /** @type {any} */
  const order = await json(request).catch(() => undefined);
  const isNamed = (/** @type {unknown} */ value) =>
    typeof value === 'string' && value.trim() !== '';
  if (![order?.id, order?.customer, order?.item].every(isNamed)) return 400;
  // After a 503 nothing was stored, and the sender must try again.
  return monitor.admit(order).then(
    () => 202,
    () => 503,
  );
}

const server = createServer(async (request, response) => {
  response.writeHead(await receive(request)).end();
});

await monitor.start();
server.listen(Number(process.env.PORT ?? 0), '127.0.0.1', () => {
  console.log(
    `Listening on http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`,
  );
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, async () => {
    server.close();
    await monitor.stop();
    await store.close();
  });
}
