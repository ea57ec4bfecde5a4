/** Loopback servers that hold each request until the test says how to answer it. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { sse, websocket } from 'hawser/transports';
import { onTestFinished } from 'vitest';
import { WebSocketServer, type WebSocket } from 'ws';

/** One request, from its arrival until either side ends it. */
export interface Visit {
  request: IncomingMessage;
  isAnswered?: boolean;
  accept(): void;
  refuse(status: number, retryAfter?: number): void;
  send(id: string): void;
  /** Sends an SSE id with no data. */
  moveTo?(id: string): void;
  goodbye(): void;
  /** What the client has sent. */
  received: string[];
}

function serveEvents(http: Server, arrive: (visit: Visit) => void) {
  http.on('request', (request, response) =>
    arrive({
      request,
      received: [],
      accept: () => response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders(),
      refuse: (status, wait = 0) =>
        response.writeHead(status, { 'retry-after': String(wait) }).end(),
      send: (id) => response.write(`id: ${id}\ndata: ${id}\n\n`),
      moveTo: (id) => response.write(`id: ${id}\n\n`),
      goodbye: () => response.end(),
    }),
  );
}

function serveSockets(http: Server, arrive: (visit: Visit) => void) {
  // It answers no ping, so to stay silent it has only to send nothing.
  const upgrader = new WebSocketServer({ noServer: true, autoPong: false });
  http.on('upgrade', (request, wire, head) => {
    const received: string[] = [];
    let socket: WebSocket;
    wire.on('error', () => {}).on('end', () => wire.destroy());
    wire.resume();
    arrive({
      request,
      received,
      accept: () =>
        upgrader.handleUpgrade(request, wire, head, (accepted) => {
          socket = accepted.on('error', () => {});
          socket.on('message', (data: Buffer) => received.push(data.toString()));
        }),
      refuse: (status, wait = 0) =>
        wire.end(`HTTP/1.1 ${status} No\r\nRetry-After: ${wait}\r\n\r\n`),
      send: (id) => socket.send(id),
      goodbye: () => socket.close(1001),
    });
  });
}

export async function startServer(kind: 'websocket' | 'sse') {
  const http = createServer();
  const visits: Visit[] = [];
  (kind === 'sse' ? serveEvents : serveSockets)(http, (visit) => visits.push(visit));
  // With keep-alive, a socket could outlast its request, and say nothing of what the client holds.
  http.prependListener('request', (_, response) => response.setHeader('connection', 'close'));
  await once(http.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const { request } of visits) request.socket.destroy();
    http.close();
  });
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  return {
    transport: kind === 'sse' ? sse({ url }) : websocket({ url }),
    visits,
    live: () => visits.filter(({ request }) => !request.socket.destroyed),
  };
}
