// A feed of numbered messages over WebSocket and SSE, which can be made to fail client by client.
// A client that names its last message is sent what it missed. Any other starts at the latest.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';

const BACKLOG = 4096;
const BAD_GATEWAY = 'HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\nContent-Length: 0\r\n\r\n';

/** What becomes of a dial. `accept(then)` answers its handshake; `serve` then feeds it. */
export const answers = {
  serve: ({ accept, serve }) => accept(serve),
  drop: ({ accept, socket }) => accept(() => socket.end()),
  badGateway: ({ socket }) => socket.end(BAD_GATEWAY),
  reset: ({ socket }) => socket.resetAndDestroy(),
};

export async function startFeed(tickMs, firstAnswer = answers.serve) {
  const sockets = new Set();
  const links = new Set();
  const upgrades = new WebSocketServer({ noServer: true, clientTracking: false });
  const server = createServer();

  const feed = {
    port: 0,
    latest: 0,
    /** Each request, as `{ client, at, closedAt }`. */
    dials: [],
    /** Gives the answer to a client's dial. */
    answerFor: (_client) => firstAnswer,
    /** Breaks every link, with no closing handshake. */
    cut() {
      for (const { socket } of links) socket.destroy();
      links.clear();
    },
    /** Every link stays up, but is neither read nor written again. */
    freeze() {
      for (const link of links) link.pause();
      links.clear();
    },
    close() {
      clearInterval(ticker);
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };

  function catchUp(link) {
    while (link.next <= feed.latest) {
      const seq = link.next++;
      link.write(JSON.stringify({ seq, link: link.number }), seq);
    }
  }

  function onDial(request, accept) {
    const { socket } = request;
    const { pathname, searchParams } = new URL(request.url, 'http://feed');
    const after = request.headers['last-event-id'] ?? searchParams.get('after');
    const dial = { client: Number(pathname.slice(1)), at: Date.now(), closedAt: undefined };
    const number = feed.dials.push(dial);
    const noteClosed = () => (dial.closedAt ??= Date.now());
    socket.on('end', noteClosed).on('close', noteClosed);

    function serve(wire) {
      const link = { ...wire, socket, number, next: after ? Number(after) + 1 : feed.latest };
      links.add(link);
      socket.on('close', () => links.delete(link));
      catchUp(link);
    }
    feed.answerFor(dial.client)({ socket, serve, accept: (then) => accept(then, searchParams) });
  }

  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  });
  server.on('upgrade', (request, socket, head) => {
    // Only a socket that is read shows that the client has closed it.
    socket.resume();
    onDial(request, (then) =>
      upgrades.handleUpgrade(request, socket, head, (peer) => {
        peer.on('error', () => {});
        then({ write: (text) => peer.send(text), pause: () => peer.pause() });
      }),
    );
  });
  server.on('request', (request, response) =>
    onDial(request, (then, query) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      const opening = query.has('retry') ? `retry: ${query.get('retry')}\n\n` : ':\n\n';
      const write = (text, seq) => response.write(`id: ${seq}\ndata: ${text}\n\n`);
      response.write(opening, () => then({ write, pause: () => request.socket.pause() }));
    }),
  );

  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: BACKLOG }), 'listening');
  feed.port = server.address().port;
  const startedAt = Date.now();
  const ticker = setInterval(() => {
    feed.latest = Math.floor((Date.now() - startedAt) / tickMs);
    for (const link of links) catchUp(link);
  }, tickMs / 2);
  return feed;
}
