// A chat server that replays from a cursor and drops a repeated idempotency key. It does nothing
// else to help: it neither orders replies nor compares their text.
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';

export async function startChatServer() {
  const messages = [];
  const replies = [];
  const idsByKey = new Map();
  const listeners = new Set();
  const events = new EventEmitter();
  let isDown = false;

  async function post(request, response) {
    const { room, text, key } = await json(request);
    if (!idsByKey.has(key)) {
      idsByKey.set(key, String(replies.push({ room, text })));
      events.emit('reply');
    }
    response.end(JSON.stringify({ id: idsByKey.get(key) }));
  }

  const http = createServer((request, response) => {
    post(request, response).catch(() => response.destroy());
  });
  const sockets = new WebSocketServer({ server: http }).on('connection', (socket) => {
    socket.on('error', () => socket.terminate());
    socket.on('close', () => listeners.delete(socket));
    socket.once('message', (data) => {
      const { after } = JSON.parse(data);
      for (const message of messages.slice(after)) socket.send(JSON.stringify(message));
      listeners.add(socket);
      events.emit('subscribed');
    });
  });
  http.on('connection', (socket) => isDown && socket.destroy());
  await once(http.listen(0, '127.0.0.1'), 'listening');

  function cut() {
    for (const socket of sockets.clients) socket.terminate();
    http.closeAllConnections();
  }

  return {
    url: `http://127.0.0.1:${http.address().port}`,
    messages,
    replies,
    /** Emits `subscribed` and `reply`. */
    events,
    say(room, text) {
      const message = { seq: messages.length + 1, room, text };
      messages.push(message);
      for (const socket of listeners) socket.send(JSON.stringify(message));
    },
    /** Destroys every connection, sends in flight included. */
    cut,
    /** While it is down, it refuses every connection. */
    setDown(down) {
      isDown = down;
      if (down) cut();
    },
    /** Leaves the bot's socket open, but never reads or writes it again. */
    freeze() {
      for (const socket of listeners) socket.pause();
      listeners.clear();
    },
    close() {
      cut();
      http.close();
    },
  };
}
