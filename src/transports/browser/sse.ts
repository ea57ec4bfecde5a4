import { check, object } from '../../core/rules.ts';
import type { Transport } from '../../core/transport.ts';
import { requestShape, type HeaderCheck } from '../address.ts';
import { sseTransport, type SseOptions } from '../sse-client.ts';
import { networkRules, unreachable } from './limits.ts';
import { readEvents } from './sse-reader.ts';

const sseOptions = object({ ...requestShape, ...networkRules });

/** A browser drops a header such as `Cookie` from a request without a word. */
const checkHeader: HeaderCheck = (name, value) =>
  new Request('http://localhost', { headers: [[name, value]] }).headers.has(name)
    ? undefined
    : 'Leave it out: only the browser may set it.';

/** A Server-Sent Events client. Each event is a frame, with its name, its own id and the last id seen. */
export function sse(options: SseOptions): Transport {
  const { maxFrameBytes } = check('sse', sseOptions, options);
  // A `Cache-Control` header of our own would need another origin's consent.
  const { fetch: get = (url, init) => fetch(url, { ...init, cache: 'no-store' } as RequestInit) } =
    options;
  return sseTransport(options, maxFrameBytes, {
    checkHeader,
    readEvents,
    get: (url, init) =>
      get(url.href, init).catch(() => {
        throw unreachable(url.host, 'that CORS allows this origin and the header Last-Event-ID');
      }),
  });
}
