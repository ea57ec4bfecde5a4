import { ConnectionError } from '../core/connection/failure.ts';
import { FETCH_CONFLICT, hasNoFetchConflict } from '../core/network.ts';
import { callable, parseOptions, positive, strictOptions } from '../core/options.ts';
import type { Transport } from '../core/transport.ts';
import { Address, addressShape, type AddressOptions } from './address.ts';
import { MAX_FRAME_BYTES, refusal, undecodable } from './failures.ts';
import { createStreamFetch, type StreamRequest } from './network/fetch-stream.ts';
import { ended, EVENT_STREAM, readEvents } from './sse-reader.ts';

/** The options of `sse`. */
export interface SseOptions extends AddressOptions {
  /** The largest event, in bytes, field names included. A larger one goes to the endpoint's `skip`, or ends the connection. Default 16 MiB. */
  maxFrameBytes?: number | undefined;
  /** Makes the request in place of `node:http`, `proxy` and `tls`, and decodes its body. */
  fetch?: ((url: string, init: StreamRequest) => Promise<Response>) | undefined;
}

const sseOptions = strictOptions({
  ...addressShape,
  maxFrameBytes: positive.default(MAX_FRAME_BYTES),
  fetch: callable<SseOptions['fetch']>().optional(),
}).refine(hasNoFetchConflict, FETCH_CONFLICT);

/** Statuses with which a server may be objecting to `Last-Event-ID`. */
const RESUME_REFUSALS = new Set([400, 409, 410, 412, 416, 422, 431]);

/** A Server-Sent Events client. Each event is a frame, with its name, its own id and the last id seen. */
export function sse(options: SseOptions): Transport {
  const settings = parseOptions('sse', sseOptions, options);
  const { maxFrameBytes } = settings;
  const address = new Address('sse', options, ['http:', 'https:']);
  const get = createStreamFetch(settings);
  return {
    redact: (text) => address.redact(text),
    async connect(dial) {
      const { url, headers } = await address.resolve(dial);
      const { signal, cursor } = dial;
      if (cursor) headers['last-event-id'] = toHeader(cursor);
      const wanted = { accept: EVENT_STREAM, 'cache-control': 'no-cache' };
      const response = await get(url, { signal, headers: { ...wanted, ...headers } });
      const problem = findProblem(response, url.host, cursor);
      if (problem || signal.aborted || !response.body) {
        response.body?.cancel().catch(() => {});
        throw problem ?? ended(url.host);
      }
      return readEvents(response.body.getReader(), url, maxFrameBytes, dial);
    },
  };
}

/** A header is bytes, and an id is any text. */
function toHeader(id: string): string {
  const bytes = Buffer.from(id).toString('latin1');
  if (!/[^\t -~\x80-\xFF]/.test(bytes)) return bytes;
  throw new ConnectionError(
    'resume_refused',
    'The last event id holds a control character, which no header can carry.',
    'The stream starts afresh. Have the server send ids of plain text.',
    { verdict: { kind: 'retry', resume: 'invalid' } },
  );
}

function findProblem(
  { status, headers }: Response,
  host: string,
  cursor: string | undefined,
): ConnectionError | undefined {
  if (status === 204) {
    return new ConnectionError('stream_ended', `${host} has no more events (HTTP 204).`, '', {
      status,
      verdict: { kind: 'ended' },
    });
  }
  if (cursor && RESUME_REFUSALS.has(status)) {
    return new ConnectionError(
      'resume_refused',
      `${host} would not resume from the last event (HTTP ${status}).`,
      'If it goes on refusing, the stream starts afresh.',
      { status, verdict: { kind: 'retry', resume: 'refused' } },
    );
  }
  if (status !== 200) return refusal(host, status, headers.get('retry-after') ?? undefined);
  const type = headers.get('content-type')?.split(';')[0]?.trim().toLowerCase();
  if (type === EVENT_STREAM) return undecodable(host, headers);
  return new ConnectionError(
    'wrong_content_type',
    `${host} answered with ${type?.slice(0, 80) || 'no content type'}, not ${EVENT_STREAM}.`,
    'Check that the url names the stream itself, and that no proxy or login page is in the way.',
    { status, verdict: { kind: 'fatal' } },
  );
}
