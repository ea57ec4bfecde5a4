import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** The response has ended, or the client has let go of it. */
  isClosed: boolean;
  /** Answers with an event stream, and returns the response to write it to. */
  open(): ServerResponse;
}

/** An HTTP server on loopback, closed when the test ends. By default it opens a silent stream. */
export async function startSseServer(
  answer: (exchange: Exchange, index: number) => unknown = (exchange) => exchange.open(),
) {
  const exchanges: Exchange[] = [];
  const http = createServer((request, response) => {
    const exchange: Exchange = {
      request,
      response,
      isClosed: false,
      open() {
        response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8' });
        response.flushHeaders();
        return response;
      },
    };
    response.on('close', () => (exchange.isClosed = true));
    exchanges.push(exchange);
    answer(exchange, exchanges.length - 1);
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    http.closeAllConnections();
    http.close();
  });
  return { url: `http://127.0.0.1:${(http.address() as AddressInfo).port}`, exchanges };
}
