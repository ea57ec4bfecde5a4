import { check, object } from '../core/rules.ts';
import type { Transport } from '../core/transport.ts';
import { requestShape } from './address.ts';
import { undecodable } from './network/content-encoding.ts';
import { createStreamFetch } from './network/fetch-stream.ts';
import { checkHeader, networkRules, withoutFetchConflict } from './network/options.ts';
import { sseTransport, type SseOptions } from './sse-client.ts';
import { readEvents } from './sse-reader.ts';

export type { SseOptions };

const sseOptions = withoutFetchConflict(object({ ...requestShape, ...networkRules }));

/** A Server-Sent Events client. Each event is a frame, with its name, its own id and the last id seen. */
export function sse(options: SseOptions): Transport {
  const settings = check('sse', sseOptions, options);
  const get = createStreamFetch(settings);
  return sseTransport(options, settings.maxFrameBytes, {
    checkHeader,
    readEvents,
    undecodable,
    get: (url, { signal, headers }) =>
      get(url, { signal, headers: { 'cache-control': 'no-cache', ...headers } }),
  });
}
