/** Adapts a receiver to `node:http`, and to servers that use `Request` and `Response`. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Incoming, Receiver, WebhookRefusal } from './request.ts';

type Answer = Pick<WebhookRefusal, 'status' | 'message'>;

function toAnswer(verdict: WebhookRefusal | string): Answer {
  return typeof verdict === 'string' ? { status: 200, message: verdict } : verdict;
}

function headersOf({ status }: Answer): Record<string, string> {
  return {
    'content-type': 'text/plain; charset=utf-8',
    'x-content-type-options': 'nosniff',
    ...(status === 405 && { allow: 'POST' }),
    ...(status === 415 && { 'accept-encoding': 'gzip, deflate, br' }),
    ...(status === 503 && { 'retry-after': '5' }),
  };
}

function bodyOf(
  request: IncomingMessage & { body?: unknown },
): Pick<Incoming, 'body' | 'isDecoded'> {
  // What express.raw() leaves is still the bytes that were signed. It inflates them itself.
  if (request.body instanceof Uint8Array) return { body: [request.body], isDecoded: true };
  if (request.readableDidRead) return { body: undefined };
  // Destroying the request would take the socket, and the answer, with it.
  return { body: request.iterator({ destroyOnReturn: false }) };
}

export async function answerNode(
  receive: Receiver,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const headers = new Headers();
  for (const [name, value] of Object.entries(request.headers)) {
    // HTTP/2 has pseudo-headers, which Headers refuses.
    if (!name.startsWith(':')) headers.set(name, String(value));
  }
  const verdict = await receive({ method: request.method ?? '', headers, ...bodyOf(request) });
  // A framework's own deadline may have answered meanwhile.
  if (response.headersSent) return;
  if (verdict === undefined) return void response.writeHead(204).end();
  const answer = toAnswer(verdict);
  response.writeHead(answer.status, headersOf(answer)).end(answer.message);
  // The rest is discarded as it comes: a caller that is cut off while it writes reads no answer.
  request.on('data', () => {}).resume();
}

export async function answerFetch(receive: Receiver, request: Request): Promise<Response> {
  const { method, headers } = request;
  const body = request.bodyUsed ? undefined : (request.body?.values({ preventCancel: true }) ?? []);
  const verdict = await receive({ method, headers, body });
  if (verdict === undefined) return new Response(null, { status: 204 });
  const answer = toAnswer(verdict);
  return new Response(answer.message, { status: answer.status, headers: headersOf(answer) });
}
