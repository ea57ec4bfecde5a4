import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { serve } from './http.ts';

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  /** A string or bytes go as they are, and the rest as JSON. */
  body?: unknown;
}

export interface Call {
  /** Such as `POST /api/chat.postMessage`. */
  line: string;
  headers: IncomingMessage['headers'];
  body: Buffer;
  at: number;
}

/**
 * `lose` does the work and cuts the connection, and `hang` does it and never answers. `swallow` and
 * `stall` are the same without the work. An answer is given in place of the work.
 */
export type Fault = 'lose' | 'hang' | 'swallow' | 'stall' | Answer;

export const proxyPage = (status: number, text = 'Bad Gateway'): Answer => ({
  status,
  headers: { 'content-type': 'text/html' },
  body: `<html><body><h1>${text}</h1></body></html>`,
});

/** An HTTP API and a WebSocket server on one loopback port, with faults on request. */
export async function serveApi(handle: (call: Call) => Answer | Promise<Answer>) {
  const calls: Call[] = [];
  const faults: { line: RegExp; fault: Fault }[] = [];

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return;
    const line = `${request.method} ${request.url}`;
    const call = { line, headers: request.headers, body: bytes, at: Date.now() };
    calls.push(call);
    const index = faults.findIndex((entry) => entry.line.test(line));
    const fault = index < 0 ? undefined : faults.splice(index, 1)[0]!.fault;
    if (fault === 'stall') return;
    if (fault === 'swallow') return void response.destroy();
    const { status = 200, headers, body } = typeof fault === 'object' ? fault : await handle(call);
    if (fault === 'lose') response.destroy();
    if (typeof fault === 'string') return;
    const isJson = body !== undefined && typeof body !== 'string' && !Buffer.isBuffer(body);
    response.writeHead(status, {
      ...(isJson && { 'content-type': 'application/json' }),
      ...headers,
    });
    response.end(isJson ? JSON.stringify(body) : body);
  }

  const { server, url, wsUrl } = await serve((request, response) => void answer(request, response));
  const sockets = new WebSocketServer({ server });
  sockets.on('connection', (socket) => socket.on('error', () => {}));
  const cut = () => sockets.clients.forEach((socket) => socket.terminate());
  onTestFinished(cut);
  return {
    url,
    wsUrl,
    /** The address that the API gives out for itself. A test can put something in front of it. */
    front: { url },
    http: server,
    sockets,
    /** Breaks every WebSocket, with no closing frame. */
    cut,
    callsTo: (line: RegExp) => calls.filter((call) => line.test(call.line)),
    /** Spoils the next calls that match, one fault each. */
    fail: (line: RegExp, ...next: Fault[]) =>
      faults.push(...next.map((fault) => ({ line, fault }))),
  };
}
