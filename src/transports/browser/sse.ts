import { check, object } from '../../core/rules.ts';
import type { Transport } from '../../core/transport.ts';
import { requestShape, type HeaderCheck } from '../address.ts';
import { sseTransport, type SseOptions } from '../sse-client.ts';
import type { Latin1 } from '../sse-meter.ts';
import type { Parser } from '../sse-reader.ts';
import { networkRules, unreachable } from './limits.ts';

const sseOptions = object({ ...requestShape, ...networkRules });

/** A browser drops a header such as `Cookie` from a request without a word. */
const checkHeader: HeaderCheck = (name, value) =>
  new Request('http://localhost', { headers: [[name, value]] }).headers.has(name)
    ? undefined
    : 'Leave it out: only the browser may set it.';

const latin1: Latin1 = {
  // The decoder that is named "latin1" is really Windows-1252.
  decode: (bytes) => new TextDecoder('utf-16').decode(new Uint16Array(bytes)),
  encode(text) {
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    return bytes;
  },
};

/** The meter leaves so little to parse that the `eventsource` package is not worth its size here. */
const parse: Parser = async (next, dispatch) => {
  const decoder = new TextDecoder();
  let data: string[] = [];
  let type = '';
  for (let bytes; (bytes = await next());) {
    for (const line of decoder.decode(bytes).split('\n').slice(0, -1)) {
      const value = line.replace(/^\w+:? ?/, '');
      if (line.startsWith('data')) data.push(value);
      else if (line) type = value;
      else {
        if (data.length > 0) dispatch({ data: data.join('\n'), type: type || 'message' });
        [data, type] = [[], ''];
      }
    }
  }
};

/** A Server-Sent Events client. Each event is a frame, with its name, its own id and the last id seen. */
export function sse(options: SseOptions): Transport {
  const { maxFrameBytes } = check('sse', sseOptions, options);
  // A `Cache-Control` header of our own would need another origin's consent.
  const { fetch: get = (url, init) => fetch(url, { ...init, cache: 'no-store' } as RequestInit) } =
    options;
  return sseTransport(options, maxFrameBytes, {
    checkHeader,
    latin1,
    parse,
    get: (url, init) =>
      get(url.href, init).catch(() => {
        throw unreachable(url.host, 'that CORS allows this origin and the header Last-Event-ID');
      }),
  });
}
