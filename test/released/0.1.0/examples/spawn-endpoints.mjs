// Two endpoints as children of your own machine. Run it with `node examples/spawn-endpoints.mjs`.
import { once } from 'node:events';
import { endpointMachine } from 'hawser';
import { websocket } from 'hawser/transports';
import { WebSocketServer } from 'ws';
import { assign, createActor, setup, spawnChild, waitFor } from 'xstate';

// A stand-in for two real feeds: it greets each connection with its path and its number.
const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
/** @type {Record<string, number>} */
const visits = {};
server.on('connection', (socket, /** @type {any} */ { url }) => {
  visits[url] = (visits[url] ?? 0) + 1;
  socket.send(`${url} ${visits[url]}`);
});
await once(server, 'listening');

/** @type {(name: string) => any} */
const spawnFeed = (name) =>
  spawnChild('endpoint', {
    id: name,
    input: (/** @type {{ self: import('xstate').AnyActorRef }} */ { self }) => ({
      name,
      replyTo: self,
      transport: websocket({
        url: `ws://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}/${name}`,
      }),
      reconnect: { initialIntervalMs: 50 },
    }),
  });

const dashboard = setup({
  actors: { endpoint: endpointMachine },
  guards: { awaitsRetry: ({ event }) => event.nextRetryAt !== undefined },
  actions: {
    count: assign({ frames: ({ context, event }) => context.frames + event.frames.length }),
    showFrames: ({ event }) => {
      for (const frame of event.frames) console.log(`${event.name}: ${frame.data}`);
    },
    showState: ({ event }) => console.log(`${event.name}: ${event.state}`),
  },
}).createMachine({
  context: { frames: 0 },
  entry: [spawnFeed('prices'), spawnFeed('news')],
  on: {
    'endpoint.frames': { actions: ['showFrames', 'count'] },
    'endpoint.state': { guard: 'awaitsRetry', actions: 'showState' },
  },
});

const actor = createActor(dashboard).start();
await waitFor(actor, ({ context }) => context.frames === 2);

// Cut both links. Each endpoint dials again by itself.
for (const socket of server.clients) socket.terminate();
await waitFor(actor, ({ context }) => context.frames === 4);

// Stopping the parent releases its children's sockets, so the server can close and Node can exit.
actor.stop();
await Promise.all(Array.from(server.clients, (socket) => once(socket, 'close')));
console.log(`sockets left: ${server.clients.size}`);
server.close();
