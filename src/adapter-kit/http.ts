/** Requests to a platform's HTTP API. Each is made once, and ends with the caller's `signal`. */
import type { AdapterContext } from '../core/adapter.ts';
import { PlatformMessageRejectedError } from '../core/errors.ts';
import { parseLimitedJson } from '../core/exact-json.ts';
import { readBytes } from '../core/http.ts';
import type { NetworkOptions } from '../core/network.ts';
import { createFetch, type Fetch } from '../transports/network/fetch.ts';
import { fromFetchError, fromHttpStatus } from './http-failure.ts';

/** Far above any platform's largest page of results. */
export const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

export interface HttpApi {
  /** Names the server in errors. */
  readonly platform: string;
  /** Follows no redirect, which would turn a POST into a GET that succeeds. */
  readonly fetch: Fetch;
  /** Removes credentials from an error's text, for an API that has them in its addresses. */
  readonly redact?: (text: string) => string;
  now(): number;
}

/** An API that is reached as the config's `proxy`, `tls` or `fetch` says. */
export function createApi(platform: string, context: AdapterContext<NetworkOptions>): HttpApi {
  return { platform, fetch: createFetch(context.config), now: () => context.now() };
}

interface Answer<Body = unknown> {
  readonly response: Response;
  readonly body: Body;
}

/** A response's text. An error response that is too large gives '', since its status says enough. */
export async function readAnswer({ body, ok }: Response): Promise<string> {
  const bytes = await readBytes(body, MAX_ANSWER_BYTES);
  if (!bytes && ok)
    throw new Error(
      'the answer is over the limit of 16 MiB. Check the address, and any proxy on the way',
    );
  return new TextDecoder().decode(bytes);
}

/** Makes a request. If it fails, or `read` does, the error says whether the request can have left. */
export async function request<Body>(
  api: Omit<HttpApi, 'now'>,
  url: string | URL,
  init: RequestInit,
  read?: (response: Response) => Promise<Body>,
): Promise<Answer<Body | undefined>> {
  try {
    const response = await api.fetch(url, init);
    return { response, body: await read?.(response) };
  } catch (error) {
    throw fromFetchError(api.platform, error, api.redact);
  }
}

/** Requests JSON, whatever the status. `body` is `undefined` if it is empty or not JSON. */
export function requestJson(api: HttpApi, url: string, init: RequestInit): Promise<Answer> {
  return request(api, url, init, (response) => readAnswer(response).then(parseLimitedJson));
}

/**
 * What to throw for an answer that is not the API's own, such as a proxy's error page. The page is
 * not quoted, since it can repeat the request.
 */
export function fromForeignAnswer(api: HttpApi, response: Response): Error {
  const { status } = response;
  const message = `Got HTTP ${status} with a body that is not from ${api.platform}'s API. Check baseUrl, and any proxy on the way.`;
  if (response.ok) return new Error(message);
  return status === 429 || status >= 500 || response.headers.has('retry-after')
    ? fromHttpStatus(response, { message, now: api.now(), scope: 'account' })
    : new PlatformMessageRejectedError(message, { retryable: true });
}
