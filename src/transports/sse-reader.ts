/** Turns the body of an event stream into frames, as the HTML standard says. */
import { ConnectionError } from '../core/connection/failure.ts';
import type { Connection, Dial } from '../core/transport.ts';
import { broken, oversized } from './failures.ts';
import { EventMeter, MAX_LINES, type Block, type Latin1 } from './sse-meter.ts';

export const EVENT_STREAM = 'text/event-stream';

/** How far past the limit an event is read in search of its end. An endless one must not look healthy. */
const MAX_SKIPPED_BYTES = 1024 * 1024 * 1024;

export function ended(host: string): ConnectionError {
  return new ConnectionError('connection_closed', `${host} ended the stream.`, '');
}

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

interface Parsed {
  data: string;
  type: string;
}

/** Reads the meter's bytes from `next` until it gives none, and dispatches each event in them before it reads on. */
export type Parser = (
  next: () => Promise<Uint8Array | undefined>,
  dispatch: (event: Parsed) => void,
  url: URL,
) => unknown;

export interface Decoding {
  latin1: Latin1;
  parse: Parser;
}

export function readEvents(
  body: ReadableStreamDefaultReader<Uint8Array>,
  url: URL,
  maxFrameBytes: number,
  dial: Dial,
  { latin1, parse }: Decoding,
): Connection {
  const { host } = url;
  const giveUpBytes = maxFrameBytes + (dial.maySkip ? MAX_SKIPPED_BYTES : 0);
  const meter = new EventMeter(maxFrameBytes, giveUpBytes, latin1);
  let lastEventId = dial.cursor;
  /** The blocks of the chunk being parsed, and how many of them have been handled. */
  let blocks: readonly Block[] = [];
  let done = 0;
  /** Stray lines get one warning, and only before the first event. */
  let mayWarn = true;
  let paused: Promise<void> | undefined;
  let resume = (): void => {};

  function finish(block: Block, parsed?: Parsed): void {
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

  async function nextChunk(): Promise<Uint8Array | undefined> {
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
        return metered.bytes;
      }
      dial.closed(meter.isOverrun ? oversized(host, maxFrameBytes) : ended(host));
    } catch (error) {
      dial.closed(broken(host, error));
    }
    return undefined;
  }

  function dispatch(event: Parsed): void {
    finishUndispatched();
    finish(blocks[done++]!, event);
  }

  parse(nextChunk, dispatch, url);
  dial.signal.addEventListener('abort', () => {
    body.cancel().catch(() => {});
    resume();
  });
  return {
    pause: () => void (paused = new Promise((resolve) => (resume = resolve))),
    resume: () => resume(),
  };
}
