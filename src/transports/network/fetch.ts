/** The `fetch` with which adapters call their platforms. */
import { ConnectionError } from '../../core/connection/failure.ts';
import { PlatformMessageNotDispatchedError } from '../../core/errors.ts';
import { JS_RUNTIME } from '../../core/js-runtime.ts';
import type { NetworkOptions } from '../../core/network.ts';
import { isTlsRefusal, TIMED_OUT, unreachable } from '../failures.ts';
import { undecodable } from './content-encoding.ts';
import { request } from './request.ts';
import { createRouter, type Router } from './routes.ts';

/** As in Node's `fetch`. It ends before a send's own deadline, which would leave the outcome unknown. */
const CONNECT_TIMEOUT_MS = 10_000;

interface FetchOptions extends NetworkOptions {
  fetch?: typeof fetch;
  /** The caller reads only the status and headers, so any encoding will do. */
  ignoresBodies?: boolean;
}

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/**
 * A `fetch` that honours `proxy` and `tls`, unless the options bring a `fetch` of their own. It
 * follows no redirect, and refuses an encoding that it cannot decode. When a proxy or TLS stops the
 * request, it rejects with a `PlatformMessageNotDispatchedError` that names the remedy.
 */
export function createFetch(options: FetchOptions): Fetch {
  const route = createRouter(options);
  return async (address, given) => {
    const url = new URL(address);
    const init = { ...given, redirect: 'manual' } as const;
    const response = await (options.fetch?.(address, init) ?? call(route, url, init));
    const problem = !options.ignoresBodies && undecodable(url.host, response.headers);
    if (!problem) return response;
    await response.body?.cancel();
    throw problem;
  };
}

async function call(route: Router, url: URL, init: RequestInit): Promise<Response> {
  const signal = init.signal ?? undefined;
  // `AbortSignal.any` would leave a record of each call on a signal that lasts as long as its endpoint.
  const waiting = new AbortController();
  const abandon = (): void => waiting.abort();
  let mayHaveLeft = false;
  const giveUp = (): unknown => mayHaveLeft || abandon();
  let deadline: AbortSignal | undefined;
  try {
    const { agent } = await route(url, waiting.signal);
    // The errors of Bun's and Deno's own `fetch` do not always show whether a request has left.
    if (!agent && JS_RUNTIME === 'node') {
      mayHaveLeft = true;
      return await fetch(url.href, init);
    }
    // A Request encodes any kind of body, and gives it its content type.
    const encoded = new Request(url, { ...init, signal: null });
    const body = encoded.body ? new Uint8Array(await encoded.arrayBuffer()) : undefined;
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abandon);
    deadline = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
    deadline.addEventListener('abort', giveUp);
    return await request(url, {
      agent,
      abandoned: waiting.signal,
      signal,
      method: encoded.method,
      headers: { accept: '*/*', ...Object.fromEntries(encoded.headers) },
      body,
      onConnect: () => (mayHaveLeft = true),
    });
  } catch (error) {
    signal?.throwIfAborted();
    if (mayHaveLeft && !isTlsRefusal(error)) throw error;
    const cause = waiting.signal.aborted && !(error instanceof ConnectionError) ? TIMED_OUT : error;
    throw new PlatformMessageNotDispatchedError(unreachable(url.host, cause).message);
  } finally {
    // On Deno, a timeout that has a listener keeps the process alive.
    deadline?.removeEventListener('abort', giveUp);
    signal?.removeEventListener('abort', abandon);
  }
}
