/** What the SSE clients of Node and of browsers share: the request, and what its answer means. */
import { ConnectionError } from '../core/connection/failure.ts';
import type { Connection, Dial, Transport } from '../core/transport.ts';
import { Address, type AddressOptions, type HeaderCheck, type StreamRequest } from './address.ts';
import { ended, refusal } from './failures.ts';

export const EVENT_STREAM = 'text/event-stream';

/** The options of `sse`. */
export interface SseOptions extends AddressOptions {
  /** The largest event, in bytes, field names included. A larger one goes to the endpoint's `skip`, or ends the connection. Default 16 MiB. */
  maxFrameBytes?: number | undefined;
  /** Makes the request in place of `node:http`, `proxy` and `tls`, or of a browser's `fetch`, and decodes its body. */
  fetch?: ((url: string, init: StreamRequest) => Promise<Response>) | undefined;
}

/** What Node and browsers do differently. */
interface SsePlatform {
  checkHeader: HeaderCheck;
  /** Rejects with a `ConnectionError`. */
  get(url: URL, init: StreamRequest): Promise<Response>;
  readEvents(
    body: ReadableStreamDefaultReader<Uint8Array>,
    url: URL,
    maxFrameBytes: number,
    dial: Dial,
  ): Connection;
  undecodable?(host: string, headers: Headers): ConnectionError | undefined;
}

/** Statuses with which a server may be objecting to `Last-Event-ID`. */
const RESUME_REFUSALS = new Set([400, 409, 410, 412, 416, 422, 431]);

export function sseTransport(
  options: SseOptions,
  maxFrameBytes: number,
  platform: SsePlatform,
): Transport {
  const address = new Address('sse', options, ['http:', 'https:'], platform.checkHeader);
  return {
    redact: (text) => address.redact(text),
    async connect(dial) {
      const { url, headers } = await address.resolve(dial);
      const { signal, cursor } = dial;
      if (cursor) headers['last-event-id'] = toHeader(cursor);
      const response = await platform.get(url, {
        signal,
        headers: { accept: EVENT_STREAM, ...headers },
      });
      const problem =
        findProblem(response, url.host, cursor) ??
        platform.undecodable?.(url.host, response.headers);
      if (problem || signal.aborted || !response.body) {
        response.body?.cancel().catch(() => {});
        throw problem ?? ended(url.host);
      }
      return platform.readEvents(response.body.getReader(), url, maxFrameBytes, dial);
    },
  };
}

/** A header is bytes, and an id is any text. */
function toHeader(id: string): string {
  const bytes = Array.from(new TextEncoder().encode(id), (byte) => String.fromCharCode(byte)).join(
    '',
  );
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
  if (type === EVENT_STREAM) return undefined;
  return new ConnectionError(
    'wrong_content_type',
    `${host} answered with ${type?.slice(0, 80) || 'no content type'}, not ${EVENT_STREAM}.`,
    'Check that the url names the stream itself, and that no proxy or login page is in the way.',
    { status, verdict: { kind: 'fatal' } },
  );
}
