import { EventSource, type FetchLikeResponse } from 'eventsource';
import { check, object } from '../core/rules.ts';
import type { Transport } from '../core/transport.ts';
import { requestShape } from './address.ts';
import { undecodable } from './network/content-encoding.ts';
import { createStreamFetch } from './network/fetch-stream.ts';
import { checkHeader, networkRules, withoutFetchConflict } from './network/options.ts';
import { sseTransport, type SseOptions } from './sse-client.ts';
import type { Latin1 } from './sse-meter.ts';
import { EVENT_STREAM, type Parser } from './sse-reader.ts';

export type { SseOptions };

const sseOptions = withoutFetchConflict(object({ ...requestShape, ...networkRules }));

const latin1: Latin1 = {
  decode: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1'),
  encode: (text) => Buffer.from(text, 'latin1'),
};

/**
 * Lets an `EventSource` parse the body. It is closed before it can learn that the body has ended,
 * so it never redials and never arms its retry timer.
 */
const parse: Parser = (next, dispatch, { origin }) => {
  async function read(): Promise<{ done: false; value: Uint8Array } | { done: true }> {
    const value = await next();
    if (value) return { done: false, value };
    source.close();
    return { done: true };
  }
  const response: FetchLikeResponse = {
    url: origin,
    status: 200,
    redirected: false,
    headers: { get: () => EVENT_STREAM },
    body: { getReader: () => ({ read, cancel: async () => {} }) },
  };
  const source = new EventSource(origin, { fetch: () => Promise.resolve(response) });
  // There is no wildcard listener. Only what the server sent is a MessageEvent, whatever its name.
  source.dispatchEvent = (event) => {
    if (event instanceof MessageEvent) dispatch(event);
    return true;
  };
};

/** A Server-Sent Events client. Each event is a frame, with its name, its own id and the last id seen. */
export function sse(options: SseOptions): Transport {
  const settings = check('sse', sseOptions, options);
  const get = createStreamFetch(settings);
  return sseTransport(options, settings.maxFrameBytes, {
    checkHeader,
    latin1,
    parse,
    undecodable,
    get: (url, { signal, headers }) =>
      get(url, { signal, headers: { 'cache-control': 'no-cache', ...headers } }),
  });
}
