/** Turns the body of an event stream into frames, as the HTML standard says. */
import { EventSource, type FetchLikeResponse } from 'eventsource';
import { ConnectionError } from '../core/connection/failure.ts';
import type { Connection, Dial } from '../core/transport.ts';
import { broken, ended, MAX_SKIPPED_BYTES, oversized } from './failures.ts';
import { EVENT_STREAM } from './sse-client.ts';
import { EventMeter, MAX_LINES, type Block } from './sse-meter.ts';

function tooManyLines(host: string): ConnectionError {
  return new ConnectionError(
    'frame_too_large',
    `${host} sent an event of more than ${MAX_LINES} lines.`,
    'Have the server send less at once.',
  );
}

function notEvents(host: string): ConnectionError {
  return new ConnectionError(
    'not_event_stream',
    `${host} sends lines that are no SSE fields, and has sent no event.`,
    'Have it begin each line with "data:", and declare any compression in Content-Encoding.',
  );
}

/**
 * Lets an `EventSource` parse the body. It is closed before it can learn that the body has ended,
 * so it never redials and never arms its retry timer.
 */
export function readEvents(
  body: ReadableStreamDefaultReader<Uint8Array>,
  { host, origin }: URL,
  maxFrameBytes: number,
  dial: Dial,
): Connection {
  const giveUpBytes = maxFrameBytes + (dial.maySkip ? MAX_SKIPPED_BYTES : 0);
  const meter = new EventMeter(maxFrameBytes, giveUpBytes);
  let lastEventId = dial.cursor;
  /** The blocks of the chunk being parsed, and how many of them have been handled. */
  let blocks: readonly Block[] = [];
  let done = 0;
  /** Stray lines get one warning, and only before the first event. */
  let mayWarn = true;
  let paused: Promise<void> | undefined;
  let resume = (): void => {};

  function finish(block: Block, parsed?: { data: string; type: string }): void {
    const { id, oversizedBytes } = block;
    const hasMoved = id !== undefined && id !== lastEventId;
    lastEventId = id ?? lastEventId;
    if (oversizedBytes !== undefined) {
      const error = block.hasTooManyLines
        ? tooManyLines(host)
        : oversized(host, maxFrameBytes, oversizedBytes);
      dial.skip({ id: id || undefined, lastEventId, error });
    } else if (parsed) {
      const { data, type: event } = parsed;
      if (id) dial.frame({ data, event, id, lastEventId });
      else dial.frame(lastEventId === undefined ? { data, event } : { data, event, lastEventId });
    } else if (hasMoved) dial.skip({ lastEventId });
  }

  /** Handles blocks in order, up to the next one for which the parser has an event. */
  function finishUndispatched(): void {
    while (blocks[done]?.isDispatched === false) finish(blocks[done++]!);
  }

  async function nextChunk(): Promise<{ done: false; value: Uint8Array } | { done: true }> {
    try {
      finishUndispatched();
      await paused;
      const chunk = meter.isOverrun ? undefined : (await body.read()).value;
      if (chunk) {
        dial.alive();
        const metered = meter.pass(chunk);
        [blocks, done] = [metered.blocks, 0];
        if (mayWarn && blocks.some(({ isDispatched }) => isDispatched)) mayWarn = false;
        if (mayWarn && metered.hasStrayLine) {
          mayWarn = false;
          dial.warn('lines of the stream are ignored', notEvents(host));
        }
        if (metered.retryMs !== undefined) dial.delayRetries(metered.retryMs);
        return { done: false, value: metered.bytes };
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
      finishUndispatched();
      finish(blocks[done++]!, event);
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
