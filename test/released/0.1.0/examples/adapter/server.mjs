// The platform that chat.mjs talks to: numbered messages, a WebSocket that replays them, and a POST.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';

export async function startServer(token) {
  const messages = [];
  const isAllowed = ({ headers }) => headers.authorization === `Bearer ${token}`;

  function post(fields) {
    const message = { id: String(messages.length + 1), ...fields };
    messages.push(message);
    for (const socket of sockets.clients) socket.send(JSON.stringify(message));
    return message.id;
  }

  const server = createServer((request, response) => {
    if (!isAllowed(request)) return void response.writeHead(401).end();
    json(request).then(
      ({ room, text }) => response.end(post({ room, user: 'bot', text })),
      () => response.writeHead(400).end(),
    );
  });
  const sockets = new WebSocketServer({ server, verifyClient: ({ req }) => isAllowed(req) });
  sockets.on('connection', (socket, request) => {
    const after = Number(new URL(request.url, 'ws://server').searchParams.get('after'));
    for (const message of messages.slice(after)) socket.send(JSON.stringify(message));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    say: (text) => post({ room: 'lobby', user: 'someone', text }),
    cut: () => sockets.clients.forEach((socket) => socket.terminate()),
    close: () => server.close().closeAllConnections(),
  };
}
