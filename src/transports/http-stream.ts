import { get as getPlain, type IncomingMessage } from 'node:http';
import { get as getSecure } from 'node:https';

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MAX_REDIRECTS = 10;
const BODILESS = new Set([204, 205, 304]);

/** All that another origin is told after a redirect: any other header may be a credential. */
const PUBLIC_HEADERS = new Set(['accept', 'cache-control', 'last-event-id']);

export interface StreamRequest {
  signal: AbortSignal;
  headers: Record<string, string>;
}

/**
 * A GET for a body that may never end. Node's `fetch` will not do: it ends a body after 300 s of
 * silence, and when aborted while connecting it keeps the socket, and the process, for 10 s more.
 */
export async function fetchStream(address: string, init: StreamRequest): Promise<Response> {
  let url = new URL(address);
  let { headers } = init;
  for (let redirects = 0; ; redirects++) {
    const answer = await get(url, { signal: init.signal, headers });
    const { statusCode: status = 0, headersDistinct } = answer;
    const { location } = answer.headers;
    if (!REDIRECTS.has(status) || !location || redirects === MAX_REDIRECTS) {
      return new Response(BODILESS.has(status) ? null : answer, {
        status,
        headers: Object.entries(headersDistinct).map(([name, values]) => [name, String(values)]),
      });
    }
    answer.destroy();
    const target = new URL(location, url);
    if (target.origin !== url.origin) {
      headers = Object.fromEntries(
        Object.entries(headers).filter(([name]) => PUBLIC_HEADERS.has(name)),
      );
    }
    url = target;
  }
}

function get(url: URL, { signal, headers }: StreamRequest): Promise<IncomingMessage> {
  const options = {
    signal,
    // Without keep-alive, no socket outlives its stream in the agent's pool.
    headers: {
      'user-agent': 'hawser',
      'accept-encoding': 'identity',
      connection: 'close',
      ...headers,
    },
  };
  return new Promise((resolve, reject) => {
    (url.protocol === 'https:' ? getSecure : getPlain)(url, options, resolve).on('error', reject);
  });
}
