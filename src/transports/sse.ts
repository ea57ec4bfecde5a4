import { EventSource, type FetchLikeResponse } from 'eventsource';
import { ConnectionError } from '../core/connection-failure.ts';
import { FETCH_ALONE, hasFetchAlone } from '../core/network.ts';
import { callable, parseOptions, positive, strictOptions } from '../core/options.ts';
import type { Connection, Dial, Transport } from '../core/transport.ts';
import { Address, addressShape, type AddressOptions } from './address.ts';
import {
  broken,
  MAX_FRAME_BYTES,
  oversized,
  refusal,
  undecodable,
  unreachable,
} from './failures.ts';
import { createStreamFetch, type StreamRequest } from './network/fetch-stream.ts';
import { EventMeter } from './sse-meter.ts';

/** The options of `sse`. */
export interface SseOptions extends AddressOptions {
  /** The largest event, in bytes, field names included. A larger one ends the connection. Default 16 MiB. */
  maxFrameBytes?: number | undefined;
  /** Makes the request in place of `node:http`, `proxy` and `tls`, and decodes its body. */
  fetch?: ((url: string, init: StreamRequest) => Promise<Response>) | undefined;
}

const sseOptions = strictOptions({
  ...addressShape,
  maxFrameBytes: positive.default(MAX_FRAME_BYTES),
  fetch: callable().optional(),
}).refine(hasFetchAlone, FETCH_ALONE);

const EVENT_STREAM = 'text/event-stream';

/** Statuses with which a server may be objecting to `Last-Event-ID`. */
const RESUME_REFUSALS = new Set([400, 409, 410, 412, 416, 422]);

/** A Server-Sent Events client. Each event is a frame, with its name and its id if it has one. */
export function sse(options: SseOptions): Transport {
  const settings = parseOptions('sse', sseOptions, options);
  const { maxFrameBytes } = settings;
  const address = new Address('sse', options, ['http:', 'https:']);
  const get = options.fetch ?? createStreamFetch(settings);
  return {
    redact: (text) => address.redact(text),
    async connect(dial) {
      const { url, headers } = await address.resolve(dial);
      const { signal, cursor } = dial;
      // A header is bytes, and an id is any text.
      if (cursor) headers['last-event-id'] = Buffer.from(cursor).toString('latin1');
      const init = {
        signal,
        headers: { accept: EVENT_STREAM, 'cache-control': 'no-cache', ...headers },
      };
      const response = await get(url.href, init).catch((error: unknown) => {
        throw unreachable(url.host, error);
      });
      const problem = objectionTo(response, url.host, cursor);
      if (problem || signal.aborted || !response.body) {
        response.body?.cancel().catch(() => {});
        throw problem ?? ended(url.host);
      }
      return read(response.body.getReader(), url, maxFrameBytes, dial);
    },
  };
}

function objectionTo(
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

function ended(host: string): ConnectionError {
  return new ConnectionError('connection_closed', `${host} ended the stream.`, '');
}

/**
 * Lets an `EventSource` parse the body. It is closed before it can learn that the body has ended,
 * so it never redials and never arms its retry timer.
 */
function read(
  body: ReadableStreamDefaultReader<Uint8Array>,
  { host, origin }: URL,
  maxFrameBytes: number,
  dial: Dial,
): Connection {
  const meter = new EventMeter(maxFrameBytes);
  let paused: Promise<void> | undefined;
  let resume = (): void => {};

  async function nextChunk(): Promise<{ done: false; value: Uint8Array } | { done: true }> {
    try {
      await paused;
      const chunk = meter.isOverrun ? undefined : (await body.read()).value;
      if (chunk) {
        dial.alive();
        return { done: false, value: meter.pass(chunk) };
      }
      dial.closed(meter.isOverrun ? oversized(host, maxFrameBytes) : ended(host));
    } catch (error) {
      dial.closed(broken(host, error));
    }
    source.close();
    return { done: true };
  }

  const response: FetchLikeResponse = {
    url: origin,
    status: 200,
    redirected: false,
    headers: { get: () => EVENT_STREAM },
    body: { getReader: () => ({ read: nextChunk, cancel: () => body.cancel() }) },
  };
  const source = new EventSource(origin, { fetch: () => Promise.resolve(response) });
  // There is no wildcard listener. Only what the server sent is a MessageEvent, whatever its name.
  source.dispatchEvent = (event) => {
    if (event instanceof MessageEvent) {
      const { data, type, lastEventId } = event;
      dial.frame(lastEventId ? { data, event: type, id: lastEventId } : { data, event: type });
    }
    return true;
  };
  dial.signal.addEventListener('abort', () => {
    source.close();
    body.cancel().catch(() => {});
    resume();
  });
  return {
    pause: () => void (paused = new Promise((resolve) => (resume = resolve))),
    resume: () => resume(),
  };
}
