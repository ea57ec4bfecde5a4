/** The HTML standard's rules for an event stream, and the limit on an event's size. */
import fc from 'fast-check';
import type { EndpointOptions } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { sse } from 'hawser/transports';
import { describe, expect, it } from 'vitest';
import { deferred, observed } from '../endpoint/harness.ts';
import { startSseServer } from '../support/sse-server.ts';

/** Serves each text as one connection's whole stream, and then a silent one. */
async function connections(texts: string[], settings: Partial<EndpointOptions> = {}) {
  const { url, exchanges } = await startSseServer((exchange, index) =>
    index < texts.length ? exchange.open().end(texts[index]) : exchange.open(),
  );
  const clock = createSteppingClock();
  const frames: unknown[] = [];
  const seen = observed({ transport: sse({ url }), clock, ...settings });
  seen.endpoint.messages$.subscribe((frame) => frames.push(frame));
  await seen.endpoint.start();
  const waits: number[] = [];
  while (exchanges.length <= texts.length || seen.endpoint.state !== 'open') {
    const { nextRetryAt } = seen.endpoint.status;
    if (nextRetryAt === undefined) await new Promise(setImmediate);
    else await clock.advance(waits[waits.push(nextRetryAt - clock.now()) - 1]!);
  }
  const resumedFrom = exchanges.slice(1).map(({ request }) => request.headers['last-event-id']);
  return { ...seen, frames, waits, resumedFrom };
}

describe('the last event id', () => {
  it.each([
    ['is cleared by an empty id', ['id: 1\ndata: a\n\n', 'id:\ndata: b\n\n'], ['1', undefined]],
    ['is cleared by a bare field name', ['id: 1\ndata: a\n\nid\n\n'], [undefined]],
    ['moves with a block that has no data', ['id: 1\ndata: a\n\nid: 2\n\n'], ['2']],
    ['outlasts a connection without ids', ['id: 1\n\n', 'data: a\n\n'], ['1', '1']],
    ['ignores an unfinished block, and a NUL', ['id: 1\n\nid: 2\0\n\nid: 3\n'], ['1']],
  ])('%s', async (_, texts, expected) => {
    expect((await connections(texts)).resumedFrom).toEqual(expected);
  });

  it('is on each frame, beside any id of its own', async () => {
    const texts = ['data: a\n\nid: 1\ndata: b\n\nid: 2\n\n', 'data: c\n\nid\ndata: d\n\n'];
    expect((await connections(texts)).frames).toEqual([
      { event: 'message', data: 'a' },
      { event: 'message', data: 'b', id: '1', lastEventId: '1' },
      { event: 'message', data: 'c', lastEventId: '2' },
      { event: 'message', data: 'd', lastEventId: '' },
    ]);
  });

  it('does not pass a frame that is refused', async () => {
    const accepted = deferred();
    const receive: EndpointOptions['receive'] = ({ data }) =>
      data === 'b' ? accepted.promise : undefined;
    const skip = () => accepted.reject(new Error('refused'));
    const text = 'id: 1\ndata: a\n\nid: 2\ndata: b\n\nid: 3\n\n';
    expect((await connections([text], { receive, skip })).resumedFrom).toEqual(['1']);
  });

  it('is given up, with a gap, if no header can carry it', async () => {
    const { resumedFrom, gaps } = await connections(['id: a\x01\ndata: a\n\n']);
    expect([resumedFrom, gaps()]).toEqual([[undefined], 1]);
  });

  it('is not taken for a frame by a handshake', async () => {
    const { url } = await startSseServer((exchange) =>
      exchange.open().write('id: 1\n\ndata: a\n\n'),
    );
    const arrived = deferred();
    const taken: unknown[] = [];
    const { endpoint } = observed({
      transport: sse({ url }),
      intercept: () => arrived.resolve(),
      handshake: (link) =>
        arrived.promise.then(link.next.bind(link)).then((f) => void taken.push(f.data)),
    });
    await endpoint.start();
    expect(taken).toEqual(['a']);
  });
});

it('takes retry as a lasting floor under the backoff, up to maxRetryAfterMs', async () => {
  const texts = [
    'retry: 10000\n',
    'retry: 1x\nretry: -1\nretry\n',
    '',
    'retry: 1\n',
    'retry: 9999999\n',
  ];
  const reconnect = { initialIntervalMs: 2000, maxIntervalMs: 12_000, maxRetryAfterMs: 60_000 };
  const { waits } = await connections(texts, { reconnect });
  expect(waits).toEqual([10_000, 10_000, 12_000, 12_000, 60_000]);
});

/** Everything that an endpoint makes of these chunks, in order. */
async function read(chunks: Iterable<Uint8Array>, maxFrameBytes: number) {
  const headers = { 'content-type': 'text/event-stream' };
  const fetch = async () => new Response(ReadableStream.from(chunks), { headers });
  const seen: object[] = [];
  const closed = deferred();
  const { endpoint } = observed({
    transport: sse({ url: 'http://127.0.0.1/', fetch, maxFrameBytes }),
    reconnect: false,
    receive: (frame) => void seen.push(frame),
    skip: ({ error, ...skipped }) => void seen.push({ ...skipped, error: error?.code }),
  });
  endpoint.state$.subscribe((state) => state === 'closed' && closed.resolve());
  await endpoint.start();
  await closed.promise;
  return { seen, code: endpoint.status.error?.code };
}

/** The standard's algorithm, on a whole stream. */
function reference(bytes: Buffer, limit: number) {
  const seen: object[] = [];
  let lastEventId: string | undefined;
  let block: { size: number; data: string[]; event?: string; id?: string } = { size: 0, data: [] };
  const lines = bytes
    .toString('latin1')
    .split(/\r\n|\r|\n/)
    .slice(0, -1);
  for (const [index, raw] of lines.entries()) {
    const line = new TextDecoder('utf-8', { ignoreBOM: index > 0 }).decode(
      Buffer.from(raw, 'latin1'),
    );
    const [, field, value = ''] = /^([^:]*)(?:: ?(.*))?$/s.exec(line)!;
    if (!raw.startsWith(':')) block.size += raw.length;
    if (field === 'data') block.data.push(value);
    if (field === 'event') block.event = value;
    if (field === 'id' && !value.includes('\0') && raw.length <= limit) block.id = value;
    if (line !== '') continue;
    const { size, data, event, id } = block;
    const hasMoved = (id ?? lastEventId) !== lastEventId;
    lastEventId = id ?? lastEventId;
    const ids = { id: id || undefined, lastEventId };
    if (data.length === 0) seen.push(...(hasMoved ? [{ lastEventId }] : []));
    else if (size > limit) seen.push({ ...ids, error: 'frame_too_large' });
    else seen.push({ ...ids, event: event || 'message', data: data.join('\n') });
    block = { size: 0, data: [] };
  }
  return seen;
}

it('agrees with the standard on any bytes, cut anywhere, under any limit', async () => {
  const word = fc.oneof(
    fc
      .constantFrom('', ' ', ':', 'x', '7', 'é😀', '\0', '\uFEFF', 'y'.repeat(30))
      .map((w) => Buffer.from(w)),
    fc.uint8Array({ maxLength: 3 }),
  );
  const line = fc.tuple(
    fc.constantFrom(
      '',
      '',
      '',
      'data',
      'data:',
      'data: ',
      'id',
      'id:',
      'event:',
      'retry:',
      ':',
      '\uFEFFdata:',
    ),
    fc.oneof(fc.constant([]), fc.array(word, { maxLength: 3 })),
    fc.constantFrom('\n', '\n\n', '\r', '\r\n'),
  );
  const property = fc.asyncProperty(
    fc.array(line, { maxLength: 30, size: 'max' }),
    fc.array(fc.nat(300), { maxLength: 60, size: 'max' }),
    fc.constantFrom(1, 8, 20, 50, Infinity),
    async (lines, cuts, limit) => {
      const bytes = Buffer.concat(lines.flat(2).map((part) => Buffer.from(part as string)));
      const edges = [0, ...cuts.toSorted((a, b) => a - b), Infinity];
      const chunks = edges.slice(1).map((end, index) => bytes.subarray(edges[index], end));
      const seen = reference(bytes, limit);
      expect(await read(chunks, limit)).toEqual({ seen, code: 'connection_closed' });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 400 });
});

function* repeated(start: string, text: string, times: number, end = '\n\ndata: end\n\n') {
  const chunk = Buffer.from(text);
  yield Buffer.from(start);
  for (let count = 0; count < times; count++) yield chunk;
  yield Buffer.from(end);
}

// Going over what has been read at each chunk, or at each line, would take hours on these.
it.each([
  ['one line in many chunks', repeated('data: ', 'x'.repeat(500), 60_000)],
  ['one id in many chunks', repeated('id: ', 'x'.repeat(500), 60_000, '\0\n\ndata: end\n\n')],
  ['many lines in one chunk', repeated('', 'data\r'.repeat(1_000_000), 1)],
  ['many lines without a colon', repeated('', 'x\n'.repeat(2_000_000), 1)],
])('reads %s in linear time', async (_, chunks) => {
  expect((await read(chunks, 2 ** 26)).seen.at(-1)).toMatchObject({ data: 'end' });
});

it('gives up on a skipped event that goes on for another GiB', async () => {
  const endless = repeated('data: ', 'x'.repeat(2 ** 19), Infinity);
  expect(await read(endless, 100)).toEqual({ seen: [], code: 'frame_too_large' });
});
