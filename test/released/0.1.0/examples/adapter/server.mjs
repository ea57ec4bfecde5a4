// The platform that chat.mjs talks to: numbered messages, a WebSocket that replays them, and a POST.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';

/** @param {string} token */
export async function startServer(token) {
  /** @type {object[]} */
  const messages = [];
  /** @param {import('node:http').IncomingMessage} request */
  const isAllowed = ({ headers }) => headers.authorization === `Bearer ${token}`;

  /** @param {object} fields */
  function post(fields) {
    const message = { id: String(messages.length + 1), ...fields };
    messages.push(message);
    for (const socket of sockets.clients) socket.send(JSON.stringify(message));
    return message.id;
  }

  const server = createServer((request, response) => {
    if (!isAllowed(request)) return void response.writeHead(401).end();
    json(request).then(
      (/** @type {any} */ { room, text }) => response.end(post({ room, user: 'bot', text })),
      () => response.writeHead(400).end(),
    );
  });
  const sockets = new WebSocketServer({
    server,
    verifyClient: (/** @type {any} */ { req }) => isAllowed(req),
  });
  sockets.on('connection', (socket, request) => {
    const after = Number(
      new URL(/** @type {string} */ (request.url), 'ws://server').searchParams.get('after'),
    );
    for (const message of messages.slice(after)) socket.send(JSON.stringify(message));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`,
    say: (/** @type {string} */ text) => post({ room: 'lobby', user: 'someone', text }),
    cut: () => sockets.clients.forEach((socket) => socket.terminate()),
    close: () => server.close().closeAllConnections(),
  };
}
