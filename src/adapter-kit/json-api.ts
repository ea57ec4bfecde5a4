/** One request to a platform whose API answers in JSON, refusals included. */
import { PlatformMessageRejectedError } from '../core/errors.ts';
import { parseLimitedJson } from '../core/exact-json.ts';
import { readBytes } from '../core/read-bytes.ts';
import { fromFetchError, fromHttpStatus } from './http-failure.ts';

/** Far above any platform's largest page of results. */
export const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

export interface JsonApi {
  readonly platform: string;
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
  now(): number;
}

export interface JsonAnswer {
  readonly response: Response;
  /** `undefined` if the body is empty or not JSON. */
  readonly body: unknown;
}

/** An answer's text. A refusal that is too large has none, since its status says enough. */
export async function readAnswer({ body, ok }: Response): Promise<string> {
  const bytes = await readBytes(body, MAX_ANSWER_BYTES);
  if (!bytes && ok)
    throw new Error(
      'the answer is over the limit of 16 MiB. Check the address, and any proxy on the way',
    );
  return new TextDecoder().decode(bytes);
}

/** Never retried, and never redirected: a redirect would turn a POST into a GET that succeeds. */
export async function exchange(api: JsonApi, url: string, init: RequestInit): Promise<JsonAnswer> {
  const { fetch: request = fetch } = api;
  try {
    const response = await request(url, { ...init, redirect: 'manual' });
    return { response, body: parseLimitedJson(await readAnswer(response)) };
  } catch (error) {
    throw fromFetchError(api.platform, error);
  }
}

/**
 * What to throw for an answer that is not the API's own, such as a proxy's error page. The page is
 * not quoted, since it can repeat the request.
 */
export function fromForeignAnswer(api: JsonApi, response: Response): Error {
  const { status } = response;
  const message = `Got HTTP ${status} with a body that is not from ${api.platform}'s API. Check baseUrl, and any proxy on the way.`;
  if (response.ok) return new Error(message);
  return status === 429 || status >= 500 || response.headers.has('retry-after')
    ? fromHttpStatus(response, { message, now: api.now(), scope: 'account' })
    : new PlatformMessageRejectedError(message, { retryable: true });
}
