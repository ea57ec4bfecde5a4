import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { build } from 'esbuild';
import { onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { root } from '../support/child.ts';

/** The React example of the manual. */
export const example = /```tsx\n(.+?)```/s.exec(
  readFileSync(`${root}docs/browsers.md`, 'utf8'),
)![1]!;

/** Bundles a program as a user would, with the package's build. */
export async function bundle(
  contents: string,
  options: { minify?: boolean; external?: string[] } = {},
) {
  const { outputFiles } = await build({
    stdin: { contents, loader: 'tsx', resolveDir: root },
    bundle: true,
    format: 'esm',
    jsx: 'automatic',
    write: false,
    ...options,
  });
  return outputFiles[0]!.text;
}

/** One connection to `/prices`, over either transport. */
interface Client {
  request: IncomingMessage;
  isClosed: boolean;
  /** Sends a price. Over SSE it is also the event's id. */
  send(price: string): void;
  cut(): void;
  /** Keeps the connection, but reads nothing more. */
  freeze(): void;
}

/** Serves a page that runs `script`, and `/prices` as a WebSocket and as an event stream. */
export async function startSite(script: string) {
  const clients: Client[] = [];
  function accept(request: IncomingMessage, ways: Pick<Client, 'send' | 'freeze'>) {
    const client = { ...ways, request, isClosed: false, cut: () => request.socket.destroy() };
    request.socket.on('close', () => (client.isClosed = true));
    clients.push(client);
  }
  function answer(request: IncomingMessage, response: ServerResponse) {
    const typed = (type: string) => response.writeHead(200, { 'content-type': type });
    if (request.url === '/page.js') return void typed('text/javascript').end(script);
    if (request.url !== '/prices')
      return void typed('text/html').end(
        '<main></main><script type="module" src="/page.js"></script>',
      );
    typed('text/event-stream').flushHeaders();
    accept(request, {
      send: (price) => response.write(`id: ${price}\ndata: ${price}\n\n`),
      freeze() {},
    });
  }
  const server = createServer(answer);
  const sockets = new WebSocketServer({ server }).on('connection', (socket, request) => {
    socket.on('message', () => socket.send('pong')).on('error', () => {});
    accept(request, { send: (price) => socket.send(price), freeze: () => socket.pause() });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets.clients) socket.terminate();
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, clients };
}
