/**
 * Turns the body of an event stream into frames, as the HTML standard says. Node's reader needs
 * `Buffer` and the `eventsource` package, and a test holds the two to the same results.
 */
import type { Connection, Dial } from '../../core/transport.ts';
import { broken, ended, MAX_SKIPPED_BYTES, oversized } from '../failures.ts';

/** Sizes are in characters, with field names and without line ends. */
export function readEvents(
  body: ReadableStreamDefaultReader<Uint8Array>,
  { host }: URL,
  maxSize: number,
  dial: Dial,
): Connection {
  const giveUpSize = maxSize + (dial.maySkip ? MAX_SKIPPED_BYTES : 0);
  let lastEventId = dial.cursor;
  let block: { size: number; data?: string; event?: string; id?: string } = { size: 0 };
  let paused: Promise<void> | undefined;
  let resume = (): void => {};

  function finishBlock(): void {
    const { size, data, event, id } = block;
    const hasMoved = id !== undefined && id !== lastEventId;
    block = { size: 0 };
    lastEventId = id ?? lastEventId;
    const position = { ...(id && { id }), ...(lastEventId !== undefined && { lastEventId }) };
    if (data === undefined) {
      if (hasMoved) dial.skip({ lastEventId });
    } else if (size > maxSize) dial.skip({ ...position, error: oversized(host, maxSize) });
    else dial.frame({ data, event: event || 'message', ...position });
  }

  /** A line over the limit has been cut short, so its `size` may be more than its length. */
  function takeLine(line: string, size: number): void {
    if (!line) return finishBlock();
    const [, field, value = ''] = /^([^:]*):? ?(.*)/s.exec(line)!;
    if (field) block.size += size;
    if (field === 'data') {
      if (block.size > maxSize) block.data = '';
      else block.data = block.data === undefined ? value : `${block.data}\n${value}`;
    } else if (size > maxSize) return;
    else if (field === 'event') block.event = value;
    else if (field === 'id' && !value.includes('\0')) block.id = value;
    else if (field === 'retry' && /^\d+$/.test(value)) dial.delayRetries(Number(value));
  }

  /** Resolves to the reason why the stream is over. */
  async function read(): Promise<unknown> {
    const decoder = new TextDecoder();
    let [line, size, endedWithCr] = ['', 0, false];
    for (let chunk; (chunk = (await body.read()).value); await paused) {
      dial.alive();
      const text = decoder.decode(chunk, { stream: true });
      const pieces = text.slice(endedWithCr && text[0] === '\n' ? 1 : 0).split(/\r\n?|\n/);
      if (text) endedWithCr = text.endsWith('\r');
      for (const [index, piece] of pieces.entries()) {
        if (index > 0) {
          takeLine(line, size);
          [line, size] = ['', 0];
        }
        if (size <= maxSize + 'data:'.length) line += piece;
        size += piece.length;
        // A comment is measured alone.
        if (size + (line[0] === ':' ? 0 : block.size) > giveUpSize) return oversized(host, maxSize);
      }
    }
    return ended(host);
  }

  read().then(
    (reason) => dial.closed(reason),
    (error: unknown) => dial.closed(broken(host, error)),
  );
  dial.signal.addEventListener('abort', () => void body.cancel().catch(() => {}));
  return {
    pause: () => void (paused = new Promise((resolve) => (resume = resolve))),
    resume: () => resume(),
  };
}
