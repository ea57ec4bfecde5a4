import type { NetworkOptions } from '../../core/network.ts';
import type { StreamRequest } from '../address.ts';
import { unreachable } from '../failures.ts';
import { request } from './request.ts';
import { createRouter } from './routes.ts';

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MAX_REDIRECTS = 10;

/** The only headers sent to another origin after a redirect: any other may be a credential. */
const PUBLIC_HEADERS = new Set(['accept', 'cache-control', 'last-event-id']);

type Get = (url: string, init: StreamRequest) => Promise<Response>;

/**
 * Makes GETs for bodies that may never end. Node's `fetch` will not do: it ends a body after 300 s of
 * silence, and when aborted while connecting it keeps the socket, and the process, for 10 s more.
 * A `fetch` in the options makes them instead. A failure is a `ConnectionError`.
 */
export function createStreamFetch(
  options: NetworkOptions & { fetch?: Get | undefined },
): (url: URL, init: StreamRequest) => Promise<Response> {
  const route = createRouter(options);
  const follow: Get = async (address, { signal, headers }) => {
    let url = new URL(address);
    for (let redirects = 0; ; redirects++) {
      const response = await request(url, {
        ...(await route(url, signal)),
        signal,
        // Without keep-alive, no socket outlives its stream in the agent's pool.
        headers: { connection: 'close', ...headers },
      });
      const location = response.headers.get('location');
      if (!REDIRECTS.has(response.status) || !location || redirects === MAX_REDIRECTS) {
        return response;
      }
      await response.body?.cancel();
      const target = new URL(location, url);
      if (target.origin !== url.origin) {
        headers = Object.fromEntries(
          Object.entries(headers).filter(([name]) => PUBLIC_HEADERS.has(name)),
        );
      }
      url = target;
    }
  };
  const get = options.fetch ?? follow;
  return (url, init) =>
    get(url.href, init).catch((error: unknown) => {
      throw unreachable(url.host, error);
    });
}
