import { expect, test } from 'vitest';
import { startNode } from '../support/child.ts';

// Each wave is 200 new conversations over 10 new connections. Every message and turn is watched
// through a weak reference, so the count of survivors does not depend on the size of the heap.
const program = `
import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { createRuntime, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { websocket } from 'hawser/transports';
import { WebSocket, WebSocketServer } from 'ws';

const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
await once(server, 'listening');
const watched = { sockets: [], links: [], messages: [], signals: [] };
const watch = (kind, value) => watched[kind].push(new WeakRef(value));
let [posted, sent] = [0, 0];

const chat = defineAdapter({
  id: 'chat',
  capabilities: ['inbound', 'outbound'],
  create: ({ ingress }) => ({
    transport: websocket({
      url: 'ws://127.0.0.1:' + server.address().port,
      WebSocket: class extends WebSocket { mark = watch('sockets', this); },
    }),
    reconnect: { delay: () => 0 },
    handshake: (link) => void watch('links', link),
    receive: ({ data: id }) => ingress.admit({ id, conversation: { id }, text: id }),
    send: ({ signal }) => (watch('signals', signal), String(++sent)),
  }),
});
const runtime = createRuntime({
  store: sqliteStore({ path: ':memory:' }),
  adapters: [chat()],
  logger: { debug() {}, info() {}, warn() {}, error() {} },
  onMessage(message, turn) {
    watch('messages', message);
    watch('signals', turn.signal);
    turn.reply('ok');
  },
});
await runtime.start();

async function until(fact) {
  while (!fact()) await pause(1);
}

for (let wave = 0; wave < 2; wave++) {
  for (let connection = 0; connection < 10; connection++) {
    const [peer] = server.clients;
    for (let n = 0; n < 20; n++) peer.send('c' + ++posted);
    await until(() => sent === posted);
    peer.terminate();
    await once(server, 'connection');
    await until(() => runtime.status().healthy && server.clients.size === 1);
  }
  await until(() => runtime.status().endpoints[0].outbox.backlog === 0);
  for (let round = 0; round < 3; round++) await pause(1).then(() => gc());
  const alive = Object.entries(watched).map(([kind, refs]) => [kind, refs.filter((ref) => ref.deref()).length]);
  const handles = process.getActiveResourcesInfo().filter((name) => /TCP|Timeout/.test(name)).length;
  console.log(JSON.stringify({ ...Object.fromEntries(alive), handles }));
}
await runtime.stop();
server.close();
`;

test('conversations and connections that come and go leave no memory or handle behind', async () => {
  const { code, stdout, all } = await startNode([
    '--expose-gc',
    '--input-type=module',
    '-e',
    program,
  ]).exited;
  expect(code, all).toBe(0);
  const [first, second] = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  // A socket may still be closing. A leak would add one handle for each connection.
  expect(second.handles - first.handles).toBeLessThan(5);
  // The open connection lives on, and each pooled worker may still hold its last job.
  expect(Math.max(second.sockets, second.links)).toBeLessThanOrEqual(2);
  expect(second.messages + second.signals).toBeLessThanOrEqual(3 * 32);
});
