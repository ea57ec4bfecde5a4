import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { WebSocketServer, type WebSocket } from 'ws';

export interface Peer {
  socket: WebSocket;
  request: IncomingMessage;
  received: string[];
  pings: number;
  closeCode?: number;
  /** Destroys the connection with no closing handshake. */
  cut(): void;
  /** Keeps the connection, but reads nothing more: no pong, no closing handshake. */
  freeze(): void;
}

export interface WsServerOptions {
  /** A status refuses the upgrade, and `hang` never answers it. */
  admit?(
    this: void,
    request: IncomingMessage,
    dial: number,
  ): { status: number; headers?: Record<string, string> } | 'hang' | undefined;
  onPeer?(this: void, peer: Peer, index: number): void;
}

/** A WebSocket server on loopback, closed when the test ends. */
export async function startWsServer({ admit, onPeer }: WsServerOptions = {}) {
  const upgrader = new WebSocketServer({ noServer: true });
  const sockets = new Set<Socket>();
  const requests: IncomingMessage[] = [];
  const peers: Peer[] = [];
  const http = createServer();
  http.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket)).on('error', () => {});
  });
  http.on('upgrade', (request, wire, head) => {
    const answer = admit?.(request, requests.length);
    requests.push(request);
    if (answer === 'hang') return void wire.resume().on('end', () => wire.destroy());
    if (answer) {
      const headers = Object.entries(answer.headers ?? {}).map(([k, v]) => `${k}: ${v}\r\n`);
      return void wire.resume().end(`HTTP/1.1 ${answer.status} No\r\n${headers.join('')}\r\n`);
    }
    upgrader.handleUpgrade(request, wire, head, (socket) => {
      const peer: Peer = {
        socket,
        request,
        received: [],
        pings: 0,
        cut: () => socket.terminate(),
        freeze: () => socket.pause(),
      };
      socket.on('message', (data: Buffer) => peer.received.push(data.toString()));
      socket.on('ping', () => (peer.pings += 1));
      socket.on('close', (code) => (peer.closeCode = code)).on('error', () => {});
      peers.push(peer);
      onPeer?.(peer, peers.length - 1);
    });
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    http.close();
  });
  return {
    url: `ws://127.0.0.1:${(http.address() as AddressInfo).port}`,
    peers,
    requests,
    sockets,
  };
}
