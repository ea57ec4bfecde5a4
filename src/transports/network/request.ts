/** One HTTP request over `node:http`, whose answer is given as `fetch` would give it. */
import http, { type Agent, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { JS_RUNTIME } from '../../core/js-runtime.ts';
import { decodersOf } from './content-encoding.ts';

const STATUSES_WITHOUT_BODY = new Set([204, 205, 304]);

/** If a reused connection breaks, Deno sends the request again, although it may have arrived. */
export const MAY_REUSE_CONNECTIONS = JS_RUNTIME !== 'deno';

/** Options to add to a request of `node:http` or `ws`. Empty when Node's defaults will do. */
export interface Route {
  agent?: Agent;
  /** Aborts the request, and any wait for a tunnel. Node does not pass `signal` on to the agent. */
  abandoned?: AbortSignal;
}

export interface HttpRequest extends Route {
  method?: string;
  headers: Record<string, string>;
  body?: Uint8Array;
  signal: AbortSignal | undefined;
  /** Called once there is a connection to the server. Until then, no byte of the request has left. */
  onConnect?: () => void;
}

/** It follows no redirect. The body is decoded, unless its encoding is unknown. */
export function request(url: URL, { body, onConnect, ...options }: HttpRequest): Promise<Response> {
  const isSecure = url.protocol === 'https:';
  // A proxy that compresses a stream tends to buffer its events.
  const defaults = { 'user-agent': 'hawser', 'accept-encoding': 'identity' };
  // Node sets no Content-Length for the body of a DELETE.
  const headers = {
    ...defaults,
    ...options.headers,
    ...(body && { 'content-length': body.length }),
  };
  // The global agent may hold a connection from a request of the application's.
  const agent = options.agent ?? (MAY_REUSE_CONNECTIONS ? undefined : false);
  return new Promise<IncomingMessage>((resolve, reject) => {
    const sent = (isSecure ? https : http).request(url, { ...options, agent, headers }, resolve);
    options.abandoned?.addEventListener('abort', () => sent.destroy());
    sent.once('socket', (socket) => {
      if (sent.reusedSocket || !(isSecure || socket.connecting)) onConnect?.();
      else socket.once(isSecure ? 'secureConnect' : 'connect', () => onConnect?.());
    });
    sent.on('error', reject).end(body);
  }).then(toResponse);
}

function toResponse(answer: IncomingMessage): Response {
  const { statusCode: status = 0, headersDistinct } = answer;
  const headers = new Headers(
    Object.entries(headersDistinct).map(([name, values]) => [name, String(values)]),
  );
  if (STATUSES_WITHOUT_BODY.has(status)) {
    // Only an answer that has been read frees its connection.
    answer.resume();
    return new Response(null, { status, headers });
  }
  const chunks = decodersOf(headers)
    .reduce<AsyncIterable<Uint8Array>>((coded, decode) => decode(coded), answer)
    [Symbol.asyncIterator]();
  const body = new ReadableStream<Uint8Array>(
    {
      async pull(stream) {
        const { done, value } = await chunks.next();
        if (done) stream.close();
        else stream.enqueue(value);
      },
      cancel: () => void answer.destroy(),
    },
    { highWaterMark: 0 },
  );
  return new Response(body, { status, headers });
}
