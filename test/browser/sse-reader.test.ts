import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Dial } from '../../src/core/transport.ts';
import { readEvents as inBrowser } from '../../src/transports/browser/sse-reader.ts';
import { readEvents as onNode } from '../../src/transports/sse-reader.ts';

/** Everything that a reader reports of a stream, until it ends. */
function read(reader: typeof onNode, chunks: Uint8Array[], maxSize: number, maySkip: boolean) {
  return new Promise((resolve) => {
    const seen: unknown[] = [];
    let retryMs: number | undefined;
    const dial: Partial<Dial> = {
      signal: new AbortController().signal,
      cursor: 'a',
      maySkip,
      frame: (frame) => seen.push(frame),
      skip: ({ error, ...position }) => seen.push({ skipped: error?.code, ...position }),
      delayRetries: (waitMs) => (retryMs = waitMs),
      closed: (reason) => resolve({ seen, retryMs, end: Object(reason).code }),
      alive() {},
      warn() {},
    };
    const body = new ReadableStream<Uint8Array>({
      start(controller) {
        for (const chunk of chunks) controller.enqueue(chunk);
        controller.close();
      },
    });
    reader(body.getReader(), new URL('http://127.0.0.1'), maxSize, dial as Dial);
  });
}

/** A stream with these values in its fields, cut into chunks of any sizes. */
function streams(...values: string[]) {
  const line = fc.tuple(
    fc.constantFrom('data', 'data', 'event', 'id', 'retry', '', 'other'),
    fc.constantFrom(':', ': ', ':  ', ''),
    fc.constantFrom('', 'a', '12', 'a:b', '\0', 'x'.repeat(30), ...values),
    fc.constantFrom('\n', '\r', '\r\n', '\n\n', '\r\r', '\r\n\r\n'),
  );
  return fc
    .tuple(fc.array(line, { maxLength: 30, size: 'max' }), fc.integer({ min: 1, max: 40 }))
    .map(([lines, size]) => {
      const bytes = Buffer.from(lines.flat().join(''));
      return Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
        bytes.subarray(index * size, (index + 1) * size),
      );
    });
}

it.each([
  ['any text', streams('é€😀', '\u2028', '\uFEFF'), Infinity],
  ['events over the limit', streams(), 25],
])("a browser's SSE reader agrees with Node's on %s", (_, stream, maxSize) =>
  fc.assert(
    fc.asyncProperty(stream, fc.boolean(), async (chunks, maySkip) => {
      expect(await read(inBrowser, chunks, maxSize, maySkip)).toEqual(
        await read(onNode, chunks, maxSize, maySkip),
      );
    }),
    { seed: 1, numRuns: 200 },
  ),
);
