import fc from 'fast-check';
import type { Frame } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { sse } from 'hawser/transports';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { deferred, observed, until } from '../endpoint/harness.ts';
import { freePort } from '../support/free-port.ts';
import { startSseServer } from '../support/sse-server.ts';

const quick = { reconnect: { initialIntervalMs: 1, maxIntervalMs: 1 } };

/** Feeds `text` to an endpoint, cut at these byte offsets, and returns what came of it. */
async function parse(text: string, cuts: number[] = [], maxFrameBytes?: number) {
  const bytes = Buffer.from(text);
  const edges = [0, ...cuts.toSorted((a, b) => a - b), bytes.length];
  const chunks = edges.slice(1).map((end, index) => bytes.subarray(edges[index], end));
  let next = 0;
  const body = new ReadableStream({
    pull: (stream) => (next < chunks.length ? stream.enqueue(chunks[next++]) : stream.close()),
  });
  const headers = { 'content-type': 'Text/Event-Stream' };
  const fetch = async () => new Response(body, { headers });
  const frames: Frame[] = [];
  const { endpoint } = observed({
    transport: sse({ url: 'http://127.0.0.1/', fetch, maxFrameBytes }),
    reconnect: false,
    receive: (frame) => void frames.push(frame),
  });
  await endpoint.start();
  await until(() => endpoint.state === 'closed');
  return { frames, code: endpoint.status.error?.code };
}

const anyCuts = (text: string) => fc.array(fc.nat(Buffer.byteLength(text)), { maxLength: 40 });

describe('parsing', () => {
  it('gives the same events for any chunking', async () => {
    const text = [
      '\uFEFFdata: é😀\r\n: comment\r\ndata:  two: spaces\r\n\r\n',
      'event: open\rid: 7\rdata\runknown: x\r\r',
      'id: 8\nevent: lost\n\n',
      'event: error\nid: a\0b\nretry: 1\ndata:tight\n\n',
      'data: last\r\r',
    ].join('');
    const property = fc.asyncProperty(anyCuts(text), async (cuts) => {
      expect((await parse(text, cuts)).frames).toEqual([
        { event: 'message', data: 'é😀\n two: spaces' },
        { event: 'open', id: '7', lastEventId: '7', data: '' },
        { event: 'error', lastEventId: '8', data: 'tight' },
        { event: 'message', lastEventId: '8', data: 'last' },
      ]);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it('stops at the first event over the cap for any chunking, and counts no comments', async () => {
    const text = `${': keepalive\n'.repeat(9)}data: 1234\ndata: 5678\n\ndata: 1234\ndata: 56789\n\ndata: z\n\n`;
    const property = fc.asyncProperty(anyCuts(text), async (cuts) => {
      expect(await parse(text, cuts, 20)).toEqual({
        frames: [{ event: 'message', data: '1234\n5678' }],
        code: 'frame_too_large',
      });
    });
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });

  it('takes an event of 8 MB in small chunks', async () => {
    const cuts = Array.from({ length: 8000 }, (_, index) => index * 1000);
    const { frames } = await parse(`data: ${'x'.repeat(8e6)}\n\n`, cuts);
    expect(frames.map(({ data }) => data.length)).toEqual([8e6]);
  });

  it('gives up on a line that never ends', async () => {
    const { url } = await startSseServer((exchange) => exchange.open().write(':'.repeat(2000)));
    const { endpoint } = observed({ transport: sse({ url, maxFrameBytes: 1000 }) });
    await endpoint.start();
    await until(() => endpoint.status.error);
    expect(endpoint.status.error?.message).toMatch(/more than 1000 bytes\. Raise maxFrameBytes/);
  });
});

describe('resuming', () => {
  it('names the last whole event that had an id', async () => {
    const { url, exchanges } = await startSseServer((exchange, index) =>
      index
        ? exchange.open()
        : exchange.open().end('id: 日1\ndata: a\n\ndata: b\n\nid: 2\ndata: c\n'),
    );
    const { endpoint, data, gaps } = observed({ transport: sse({ url }), ...quick });
    await endpoint.start();
    await until(() => exchanges.length === 2 && endpoint.state === 'open');
    const { accept, 'last-event-id': id } = exchanges[1]!.request.headers;
    expect([accept, Buffer.from(String(id), 'latin1').toString()]).toEqual([
      'text/event-stream',
      '日1',
    ]);
    expect([data, gaps()]).toEqual([['a', 'b'], 0]);
  });

  it('asks for address and headers at each attempt, and announces a gap without ids', async () => {
    const { url, exchanges } = await startSseServer((exchange, index) =>
      index ? exchange.open() : exchange.open().end('data: a\n\n'),
    );
    let ticket = 0;
    const transport = sse({
      url: async () => new URL(`/${++ticket}`, url).href,
      headers: async () => ({ 'x-ticket': `t${ticket}` }),
    });
    const { endpoint, gaps } = observed({ transport, ...quick });
    await endpoint.start();
    await until(() => gaps() === 1);
    expect(exchanges.map(({ request }) => request)).toMatchObject(
      [1, 2].map((n) => ({ url: `/${n}`, headers: { 'x-ticket': `t${n}` } })),
    );
  });

  it('starts afresh, announcing the gap, after three refusals of its id', async () => {
    const { url, exchanges } = await startSseServer((exchange, index) => {
      if (exchange.request.headers['last-event-id']) exchange.response.writeHead(410).end();
      else if (index === 0) exchange.open().end('id: 1\ndata: a\n\n');
      else exchange.open();
    });
    const { endpoint, gaps } = observed({ transport: sse({ url }), ...quick });
    await endpoint.start();
    await until(() => gaps() === 1);
    const ids = exchanges.map(({ request }) => request.headers['last-event-id']);
    expect(ids).toEqual([undefined, '1', '1', '1', undefined]);
  });

  it('leaves redialling to the chart, with no timer of the parser', async () => {
    const timers = vi.spyOn(globalThis, 'setTimeout');
    await parse('retry: 4321\ndata: a\n\n');
    await new Promise(setImmediate);
    const delays = timers.mock.calls.map(([, delay]) => delay);
    timers.mockRestore();
    expect(delays).toContain(20_000);
    expect(delays).not.toContain(4321);
  });
});

describe('responses', () => {
  it.each([
    [408, 'reconnecting', 'server_unavailable'],
    [429, 'reconnecting', 'server_unavailable'],
    [502, 'reconnecting', 'server_unavailable'],
    [401, 'closed', 'credentials_refused'],
    [404, 'reconnecting', 'wrong_address'],
    [200, 'reconnecting', 'wrong_content_type'],
  ])('after a page with status %i is %s, and lets go of the body', async (status, state, code) => {
    const { url, exchanges } = await startSseServer((exchange, index) => {
      if (index === 0) return exchange.open();
      const headers = { 'content-type': 'text/html', 'retry-after': '99' };
      return exchange.response.writeHead(status, headers).write('<html>');
    });
    const clock = createSteppingClock();
    const { endpoint } = observed({ transport: sse({ url }), clock });
    await endpoint.start();
    endpoint.reconnectNow();
    await until(() => endpoint.status.error && exchanges.every(({ isClosed }) => isClosed));
    expect(endpoint.status).toMatchObject({ state, error: { code } });
    expect(endpoint.status.nextRetryAt === clock.now() + 99_000).toBe(status === 429);
  });

  it('follows redirects, keeping its headers from another origin', async () => {
    const elsewhere = await startSseServer();
    const { url, exchanges } = await startSseServer(({ response }, index) =>
      response.writeHead(307, { location: index ? elsewhere.url : '/moved' }).end(),
    );
    const { endpoint } = observed({ transport: sse({ url, headers: { 'X-Key': 'k' } }) });
    await endpoint.start();
    const keys = [...exchanges, ...elsewhere.exchanges].map(
      ({ request }) => request.headers['x-key'],
    );
    expect(keys).toEqual(['k', 'k', undefined]);
  });

  it('gives up on a redirect loop', async () => {
    const { url } = await startSseServer(({ response }) =>
      response.writeHead(302, { location: '/' }).end(),
    );
    await expect(observed({ transport: sse({ url }) }).endpoint.start()).rejects.toThrow(
      'HTTP 302',
    );
  });

  it("resumes after a cut, by its own client and by Node's fetch", async () => {
    for (const options of [{}, { fetch }]) {
      const { url, exchanges } = await startSseServer((exchange, index) =>
        exchange.open().write(`id: ${index}\ndata: ${index}\n\n`),
      );
      const { endpoint, data } = observed({ transport: sse({ url, ...options }), ...quick });
      await endpoint.start();
      await until(() => data.length === 1);
      exchanges[0]!.response.destroy();
      await until(() => data.length === 2);
      expect(exchanges[1]!.request.headers['last-event-id']).toBe('0');
    }
  });

  it("does not use Node's fetch, which would end a quiet stream after 300 s", async () => {
    const { url } = await startSseServer();
    const nodeFetch = vi.spyOn(globalThis, 'fetch');
    onTestFinished(() => nodeFetch.mockRestore());
    await observed({ transport: sse({ url }) }).endpoint.start();
    expect(nodeFetch).not.toHaveBeenCalled();
  });

  it('ends quietly on 204', async () => {
    const { url } = await startSseServer(({ response }) => response.writeHead(204).end());
    const { endpoint, at } = observed({ transport: sse({ url }) });
    await endpoint.start();
    expect([endpoint.state, at('warn')]).toEqual(['closed', []]);
    expect(await endpoint[Symbol.asyncIterator]().next()).toMatchObject({ done: true });
  });

  it('names an absent server, and not its query', async () => {
    const port = await freePort();
    const { endpoint } = observed({ transport: sse({ url: `http://127.0.0.1:${port}/?k=v` }) });
    await expect(endpoint.start()).rejects.toThrow(`to 127.0.0.1:${port} (ECONNREFUSED). Check`);
  });

  it('logs in with the user in the address, and cannot send', async () => {
    const { url, exchanges } = await startSseServer();
    const { endpoint } = observed({ transport: sse({ url: url.replace('//', '//me:p%40ss@') }) });
    await endpoint.start();
    expect(exchanges[0]!.request.headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
    await expect(endpoint.send('x')).rejects.toMatchObject({ code: 'read_only' });
  });
});

it('takes comments for life, and replaces a stream that sends nothing', async () => {
  let stream!: ReadableStreamDefaultController;
  const body = new ReadableStream({ start: (controller) => void (stream = controller) });
  const headers = { 'content-type': 'text/event-stream' };
  const fetch = async () => new Response(body, { headers });
  const clock = createSteppingClock();
  const { endpoint } = observed({ transport: sse({ url: 'http://127.0.0.1/', fetch }), clock });
  await endpoint.start();
  for (let count = 0; count < 10; count++) {
    await clock.advance(59_000);
    stream.enqueue(Buffer.from(':\n'));
  }
  expect(endpoint.status).toMatchObject({ state: 'open', retries: 0 });
  await clock.advance(70_000);
  expect(endpoint.status.error?.code).toBe('peer_silent');
});

it('stops reading while the receiver is behind, and loses nothing', async () => {
  const sent = Array.from({ length: 3000 }, (_, index) => String(index).padEnd(500));
  const { url } = await startSseServer((exchange) =>
    exchange.open().end(sent.map((text) => `data: ${text}\n\n`).join('')),
  );
  const { endpoint, data } = observed({
    transport: sse({ url }),
    reconnect: false,
    inbound: { maxFrames: 4, maxQueuedFrames: 1500 },
    receive: () => new Promise(setImmediate),
  });
  await endpoint.start();
  await until(() => data.length === sent.length);
  expect(data).toEqual(sent);
});

it('releases a response that arrives after a stop', async () => {
  const late = deferred<Response>();
  const [fetch, cancel] = [vi.fn(() => late.promise), vi.fn()];
  const { endpoint } = observed({ transport: sse({ url: 'http://127.0.0.1/', fetch }) });
  void endpoint.start();
  await until(() => fetch.mock.calls.length);
  await endpoint.stop();
  const headers = { 'content-type': 'text/event-stream' };
  late.resolve(new Response(new ReadableStream({ cancel }), { headers }));
  await expect.poll(() => cancel.mock.calls.length).toBe(1);
});
