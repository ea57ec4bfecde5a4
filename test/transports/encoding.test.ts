import { createHmac } from 'node:crypto';
import { brotliCompressSync, createBrotliCompress, createDeflate, createGzip } from 'node:zlib';
import { deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import express from 'express';
import { createWebhookMount, longPoll, sse, webhook } from 'hawser/transports';
import { describe, expect, it } from 'vitest';
import { requestJson } from '../../src/adapter-kit/http.ts';
import { createFetch } from '../../src/transports/network/fetch.ts';
import { observed, until } from '../endpoint/harness.ts';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { startProxy } from '../support/network.ts';
import { post, SECRET, signers } from '../support/signers.ts';

const ENCODINGS: [string, (text: string) => Buffer][] = [
  ['gzip', gzipSync],
  ['X-Gzip', gzipSync],
  ['deflate', deflateSync],
  ['deflate', deflateRawSync],
  ['br', brotliCompressSync],
  ['identity', (text) => Buffer.from(text)],
  ['deflate, gzip', (text) => gzipSync(deflateSync(text))],
];

/** 4 GiB of one letter in a few kilobytes: gzip members may follow one another. */
const BOMB = gzipSync(Buffer.concat(Array(4096).fill(gzipSync(Buffer.alloc(2 ** 20, 'x')))));

async function serveBody(encoding: string, body: Buffer | string) {
  const headers = { 'content-type': 'text/event-stream', 'content-encoding': encoding };
  return (await serve((_, response) => response.writeHead(200, headers).end(body))).url;
}

describe('an event stream', () => {
  async function follow(body: Buffer | string, more = {}) {
    const headers = { 'content-type': 'text/event-stream', ...more };
    const { url } = await serve((_, response) => void response.writeHead(200, headers).write(body));
    const following = observed({ transport: sse({ url }) });
    await following.endpoint.start();
    return following;
  }

  it('is decoded from its Transfer-Encoding', async () => {
    const { data } = await follow(gzipSync('data: é\n\n'), {
      'transfer-encoding': 'gzip, chunked',
    });
    await expect.poll(() => data).toEqual(['é']);
  });

  it('draws a warning if it has lines but no fields', async () => {
    const { logs } = await follow('{"price":1}\n{"price":2}\n');
    await expect.poll(() => JSON.stringify(logs)).toContain('lines that are no SSE fields');
  });

  it('draws none for an unknown field beside its data', async () => {
    const { data, logs } = await follow('trace: 7\ndata: a\n\n');
    await expect.poll(() => data).toEqual(['a']);
    expect(JSON.stringify(logs)).not.toContain('SSE fields');
  });
});

describe.each([
  ['sse', sse, 'data: é\n\n'],
  ['longPoll', longPoll, 'é'],
] as const)('%s', (_, transport, text) => {
  it.each(ENCODINGS)('decodes %s', async (encoding, encode) => {
    const url = await serveBody(encoding, encode(text));
    const { endpoint, data } = observed({ transport: transport({ url }), reconnect: false });
    await endpoint.start();
    await until(() => data.length > 0 || !endpoint.started);
    expect(data[0]).toBe('é');
  });

  it.each(['compress', Array(6).fill('gzip').join(', ')])('refuses %s by name', async (name) => {
    const { endpoint } = observed({ transport: transport({ url: await serveBody(name, text) }) });
    await expect(endpoint.start()).rejects.toMatchObject({
      code: 'unsupported_encoding',
      message: expect.stringContaining(`Content-Encoding "${name}"`),
    });
  });

  it.each([
    ['gzip, gzip', BOMB, /more than 100000 bytes/],
    ['gzip', Buffer.from(text), /Content-Encoding "gzip" \(incorrect header check\)/],
    ['gzip', gzipSync(text).subarray(0, -9), /Content-Encoding "gzip" \(unexpected end/],
  ])('fails on a bad body in %s (%#)', async (encoding, body, message) => {
    const url = await serveBody(encoding, body);
    const { endpoint } = observed({ transport: transport({ url, maxFrameBytes: 100_000 }) });
    await endpoint.start().catch(() => {});
    await until(() => endpoint.status.error);
    expect(endpoint.status.error?.message).toMatch(message);
  });
});

it.each([
  ['gzip', createGzip],
  ['deflate', createDeflate],
  ['br', createBrotliCompress],
])('gives each event of a %s stream as soon as it is flushed', async (encoding, create) => {
  const stream = create();
  let cut = () => {};
  const { url } = await serve((_, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream', 'content-encoding': encoding });
    stream.pipe(response).flushHeaders();
    cut = () => response.socket!.end();
  });
  const { endpoint, data } = observed({ transport: sse({ url }), reconnect: false });
  await endpoint.start();
  for (const count of [1, 2]) {
    stream.write(`data: ${count}\n\n`);
    stream.flush();
    await expect.poll(() => data.length).toBe(count);
  }
  stream.write('data: last\n\n');
  stream.flush(() => setImmediate(cut));
  await until(() => !endpoint.started);
  expect(data).toEqual(['1', '2', 'last']);
});

it.each([false, true])(
  "decodes or refuses an API's answer, with a proxy: %s",
  async (isProxied) => {
    const fetch = createFetch({ proxy: isProxied ? (await startProxy()).url : undefined });
    const ask = async (encoding: string, body: Buffer | string) =>
      requestJson({ platform: 'Chat', fetch, now: Date.now }, await serveBody(encoding, body), {});
    for (const [encoding, encode] of ENCODINGS) {
      expect((await ask(encoding, encode('"é"'))).body).toBe('é');
    }
    await expect(ask('compress', '{}')).rejects.toThrow('Content-Encoding "compress"');
    await expect(ask('gzip, gzip', BOMB)).rejects.toThrow('over the limit of 16 MiB');
    await expect(ask('gzip', gzipSync('['.repeat(1e6)))).rejects.toThrow('1,000 deep');
  },
);

describe('webhook', () => {
  const verify = { scheme: 'github', secret: SECRET } as const;

  async function listening() {
    const port = await freePort();
    const seen = observed({ transport: webhook({ port, verify }) });
    await seen.endpoint.start();
    const send = async (encoding: string, body: Buffer, headers = {}) =>
      post(`http://127.0.0.1:${port}`, body, {
        ...(await signers.github('é')),
        'content-encoding': encoding,
        ...headers,
      });
    return { ...seen, send };
  }

  it('decodes a body, whether it was signed before or after it was compressed', async () => {
    const { send, data } = await listening();
    for (const [encoding, encode] of ENCODINGS) {
      const body = encode('é');
      const signature = `sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`;
      expect((await send(encoding, body)).status).toBe(204);
      expect((await send(encoding, body, { 'x-hub-signature-256': signature })).status).toBe(204);
    }
    expect(data).toEqual(Array(ENCODINGS.length * 2).fill('é'));
  });

  it('refuses what is forged, unknown, corrupt, or too large at any layer', async () => {
    const { send, data } = await listening();
    const padded = gzipSync(Buffer.concat([...Array(60_000).fill(gzipSync('')), gzipSync('é')]));
    expect([
      await send('gzip', gzipSync('forged')),
      await send('compress', Buffer.from('é')),
      await send('gzip', Buffer.from('é')),
      await send('gzip, gzip', BOMB),
      await send('gzip, gzip', padded),
    ]).toMatchObject([
      { status: 401 },
      { status: 415, text: expect.stringContaining('"compress"') },
      { status: 400 },
      { status: 413 },
      { status: 413 },
    ]);
    expect(data).toEqual([]);
  });

  it('does not decode again what express.raw() has inflated', async () => {
    const mount = createWebhookMount();
    const { url } = await serve(express().post('/', express.raw({ type: '*/*' }), mount.node));
    const { endpoint, data } = observed({ transport: webhook({ mount, verify }) });
    await endpoint.start();
    await post(url, gzipSync('é'), { ...(await signers.github('é')), 'content-encoding': 'gzip' });
    expect(data).toEqual(['é']);
  });
});
