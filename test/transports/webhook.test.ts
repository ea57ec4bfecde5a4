import { once } from 'node:events';
import { connect } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import express from 'express';
import Fastify from 'fastify';
import { createSteppingClock } from 'hawser/testing';
import { createWebhookMount, webhook, WebhookRefusal } from 'hawser/transports';
import type { WebhookMount, WebhookOptions } from 'hawser/transports';
import { Hono } from 'hono';
import { describe, expect, it, onTestFinished } from 'vitest';
import { deferred, fail, never, observed, until } from '../endpoint/harness.ts';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { OTHER_SECRET, post, SECRET, signers, type Scheme } from '../support/signers.ts';

/** Parsing and printing this would change its bytes. */
const BODY = '{ "id" : "evt_1",\r\n\t"type":"paid", "n": 1.0, "text": "é😀\\u00e9" }\n';
const verify = { scheme: 'standard', secret: SECRET } as const;

async function listening(options: Partial<WebhookOptions> = {}, settings = {}) {
  const port = options.port ?? (await freePort());
  const seen = observed({ transport: webhook({ verify: false, ...options, port }), ...settings });
  await seen.endpoint.start();
  return { ...seen, port, url: `http://127.0.0.1:${port}${options.path ?? ''}` };
}

const chunked = (...chunks: string[]) => ReadableStream.from(chunks.map((c) => Buffer.from(c)));

describe.each<Scheme>(['standard', 'github', 'stripe'])('%s signatures', (scheme) => {
  const sign = signers[scheme];

  it("accepts the platform's own, over the exact bytes, under any of its secrets", async () => {
    const frames: unknown[] = [];
    const { url } = await listening(
      { verify: { scheme, secret: [`${OTHER_SECRET}\n`, SECRET] } },
      { receive: (frame) => void frames.push(frame) },
    );
    for (const secret of [SECRET, OTHER_SECRET]) {
      expect((await post(url, BODY, await sign(BODY, { secret, id: 'evt_1' }))).status).toBe(204);
    }
    const event = { standard: undefined, github: 'issues', stripe: 'paid' }[scheme];
    expect(frames).toEqual(Array(2).fill({ data: BODY, id: 'evt_1', event }));
  });

  it('refuses a wrong secret, a changed body, and a malformed or missing header', async () => {
    const { url, data, logs } = await listening({ verify: { scheme, secret: SECRET } });
    const good: Record<string, string> = await sign(BODY);
    const name = Object.keys(good).find((key) => key.includes('signature'))!;
    const malformed = ['v1,', 'sha256=zz', 't=,v1=', ',,=', good[name].slice(0, -2), 'é'];
    const answers = [
      await post(url, BODY, await sign(BODY, { secret: OTHER_SECRET })),
      await post(url, BODY.trim(), good),
      ...(await Promise.all(malformed.map((bad) => post(url, BODY, { ...good, [name]: bad })))),
    ];
    expect(answers.map(({ status }) => status)).toEqual(Array(8).fill(401));
    expect(await post(url, BODY)).toMatchObject({
      status: 400,
      text: expect.stringContaining(name),
    });
    expect(data).toEqual([]);
    expect(logs.filter(({ message }) => message.includes('401'))).toMatchObject([
      { level: 'warn', fields: { error: expect.stringContaining('the same secret') } },
    ]);
  });
});

describe.each<Scheme>(['standard', 'stripe'])('the signed time of %s', (scheme) => {
  it('may be five minutes off either way, and no more', async () => {
    const clock = createSteppingClock();
    const { url, data } = await listening({ verify: { scheme, secret: SECRET } }, { clock });
    const statuses = [];
    for (const seconds of [-301, -300, 300, 301]) {
      const headers = await signers[scheme](BODY, { at: clock.now() + seconds * 1000 });
      statuses.push((await post(url, BODY, headers)).status);
    }
    expect([statuses, data.length]).toEqual([[401, 204, 204, 401], 2]);
  });
});

describe('answering', () => {
  it('says nothing until the frame is accepted', async () => {
    const stored = deferred();
    const { url, data } = await listening(
      {},
      { receive: ({ data }) => data === 'slow' && stored.promise },
    );
    let status;
    const slow = post(url, 'slow').then((answer) => (status = answer.status));
    await until(() => data.length === 1);
    expect((await post(url, 'quick')).status).toBe(204);
    expect(status).toBeUndefined();
    stored.resolve();
    expect(await slow).toBe(204);
  });

  it.each([
    ['throws', () => fail(new Error('disk full'))],
    ['rejects', async () => fail(new Error('disk full'))],
  ])('answers 503 when receive %s, and goes on listening', async (_, refuse) => {
    const { url, endpoint, logs } = await listening(
      {},
      { receive: ({ data }) => (data === 'bad' ? refuse() : undefined) },
    );
    const refused = await post(url, 'bad');
    expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '5']);
    expect(refused.text).not.toContain('disk full');
    expect(JSON.stringify(logs)).toContain('disk full');
    expect([(await post(url, 'good')).status, endpoint.state]).toEqual([204, 'open']);
  });

  it.each([
    ['the window is full', {}, { inbound: { maxFrames: 1 } }],
    ['too many bytes are waiting', { maxPendingBytes: 6 }, {}],
  ])('answers 503 while %s', async (_, options, settings) => {
    const stored = deferred();
    const { url, data } = await listening(options, { ...settings, receive: () => stored.promise });
    const first = post(url, 'first');
    await until(() => data.length === 1);
    expect((await post(url, 'second')).status).toBe(503);
    stored.resolve();
    await first;
    expect((await post(url, 'third')).status).toBe(204);
    expect(data).toEqual(['first', 'third']);
  });

  it('answers 503 to whoever waits at a stop, and frees the port for the next start', async () => {
    const { url, data, endpoint } = await listening(
      {},
      { receive: ({ data }) => (data === 'waits' ? never() : undefined) },
    );
    const waiting = post(url, 'waits');
    await until(() => data.length === 1);
    await endpoint.stop();
    expect((await waiting).status).toBe(503);
    await endpoint.start();
    await expect.poll(async () => (await post(url, 'again')).status).toBe(204);
  });

  it('counts a frame that intercept keeps as accepted', async () => {
    const { url, data } = await listening({}, { intercept: () => true });
    expect([(await post(url, 'ping')).status, data]).toEqual([204, []]);
  });

  it('refuses an oversized body, declared or not, and takes one at the limit', async () => {
    const { url, data } = await listening({ maxBodyBytes: 10 });
    expect((await post(url, 'x'.repeat(3_000_000))).status).toBe(413);
    expect((await post(url, chunked('123456', '78901'))).status).toBe(413);
    expect((await post(url, chunked('123456', '7890'))).status).toBe(204);
    expect(data).toEqual(['1234567890']);
  });

  it('receives nothing of a body that is cut short', async () => {
    const { port, data, logs } = await listening();
    const socket = connect(port, '127.0.0.1');
    socket.end('POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\nhalf').resume();
    await until(() => logs.some(({ level }) => level === 'warn'));
    expect(data).toEqual([]);
  });

  it('gives bytes that are not text as they came', async () => {
    const { url, data } = await listening();
    await post(url, Uint8Array.of(0xff, 0));
    expect(data).toEqual([Buffer.of(0xff, 0)]);
  });

  it.each([
    ['a refusal', () => fail(new WebhookRefusal('no', 'No.', 'Go away.', 403)), 403],
    ['any other error', () => fail(new Error('private detail')), 401],
    ['false', () => false, 401],
  ])('refuses when a verifier gives %s', async (_, check, status) => {
    const { url, data } = await listening({ verify: check as never });
    const answer = await post(url, BODY);
    expect([answer.status, data]).toEqual([status, []]);
    expect(answer.text).not.toContain('private');
  });
});

describe('listening', () => {
  it('is marked as a listener, and is never dropped for silence', async () => {
    const clock = createSteppingClock();
    const { reports } = await listening({}, { clock });
    await clock.advance(3_600_000);
    expect(reports).toMatchObject([{ state: 'connecting' }, { state: 'open' }]);
    expect(webhook({ port: 1, verify }).listens).toBe(true);
  });

  it('binds to loopback, and names a port that is taken', async () => {
    const { url } = await serve();
    const port = Number(new URL(url).port);
    await expect(listening({ port })).rejects.toMatchObject({
      code: 'address_in_use',
      message: expect.stringMatching(`in use 127.0.0.1:${port}.*choose another`),
    });
  });

  it('shares a port by path, for as long as any path is served', async () => {
    const first = await listening({ path: '/first' });
    const second = await listening({ path: '/second', port: first.port });
    await expect(listening({ path: '/first/', port: first.port })).rejects.toThrow(
      'path of its own',
    );
    await post(`${first.url}/?query`, 'one');
    await first.endpoint.stop();
    await post(second.url, 'two');
    expect([first.data, second.data]).toEqual([['one'], ['two']]);
    expect((await post(first.url, 'three')).status).toBe(404);
    expect((await fetch(second.url)).status).toBe(405);
  });

  it('cuts off a caller that is still sending at a stop', async () => {
    const { port, url, endpoint } = await listening();
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    socket.resume().write('POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\nhalf');
    await post(url, 'a later request');
    await Promise.all([endpoint.stop(), once(socket, 'close')]);
    expect(socket.destroyed).toBe(true);
  });

  it('refuses bad options at once, without repeating a secret', () => {
    const make = (options: object) => () => webhook(options as WebhookOptions);
    expect(make({ port: 1 })).toThrow('false to accept anyone');
    expect(make({ verify })).toThrow('either "port"');
    expect(make({ verify, mount: {} })).toThrow('createWebhookMount()');
    expect(make({ port: 1, verify: { scheme: 'github', secret: ' ' } })).toThrow('secret');
    expect(make({ port: 1, verify: { ...verify, secret: 'not base64!' } })).toThrow(
      /^webhook: verify: secret: a Standard Webhooks secret is "whsec_" and then base64$/,
    );
  });
});

/** Each serves the mount at /hook, and at /parsed behind its JSON parser. */
const frameworks: Record<string, (mount: WebhookMount) => Promise<string>> = {
  async Express(mount) {
    const app = express();
    app.post('/hook', mount.node);
    app.post('/parsed', express.json(), mount.node);
    return (await serve(app)).url;
  },
  async 'Express with a raw parser'(mount) {
    const app = express();
    app.post('/hook', express.raw({ type: '*/*' }), mount.node);
    app.post('/parsed', express.text({ type: '*/*' }), mount.node);
    return (await serve(app)).url;
  },
  async Fastify(mount) {
    const app = Fastify({ forceCloseConnections: true });
    await app.register(async (scope) => {
      scope.removeAllContentTypeParsers();
      scope.addContentTypeParser('*', (_request, _body, done) => done(null));
      scope.post('/hook', (request, reply) => mount.node(request.raw, reply.hijack().raw));
    });
    app.post('/parsed', (request, reply) => mount.node(request.raw, reply.hijack().raw));
    onTestFinished(() => app.close());
    return app.listen({ host: '127.0.0.1', port: 0 });
  },
  async Hono(mount) {
    const app = new Hono();
    app.post('/hook', (c) => mount.fetch(c.req.raw));
    app.post('/parsed', async (c) => (await c.req.json(), mount.fetch(c.req.raw)));
    return (await serve(getRequestListener(app.fetch, { overrideGlobalObjects: false }))).url;
  },
};

describe.each(Object.keys(frameworks))('mounted in %s', (name) => {
  async function mounted() {
    const mount = createWebhookMount();
    const seen = observed({
      transport: webhook({ mount, verify, maxBodyBytes: 200 }),
      receive: async ({ id }) => id === 'unstorable' && fail(),
    });
    const url = await frameworks[name](mount);
    const send = async (path: string, signing = {}, body = BODY) =>
      post(url + path, body, await signers.standard(body, signing));
    return { ...seen, mount, url, send };
  }

  it('answers 204 only while open and storing, and refuses bad requests', async () => {
    const { endpoint, send, data, url } = await mounted();
    expect((await send('/hook')).status).toBe(503);
    await endpoint.start();
    expect((await send('/hook', { secret: OTHER_SECRET })).status).toBe(401);
    expect((await send('/hook', {}, JSON.stringify('x'.repeat(200)))).status).toBe(413);
    expect((await post(`${url}/hook`, chunked('x'.repeat(150), 'x'.repeat(150)))).status).toBe(413);
    expect(data).toEqual([]);
    expect((await send('/hook')).status).toBe(204);
    expect(data).toEqual([BODY]);
    expect((await send('/hook', { id: 'unstorable' })).status).toBe(503);
    await endpoint.stop();
    expect((await send('/hook')).status).toBe(503);
  });

  it('explains a body that was parsed first', async () => {
    const { endpoint, send, data, logs } = await mounted();
    await endpoint.start();
    const advice = 'ahead of any body parser';
    expect(await send('/parsed')).toMatchObject({
      status: 500,
      text: expect.stringContaining(advice),
    });
    expect(JSON.stringify(logs)).toContain(advice);
    expect(data).toEqual([]);
  });
});

it('lets one endpoint at a time serve a mount', async () => {
  const mount = createWebhookMount();
  const start = () => observed({ transport: webhook({ mount, verify }) }).endpoint.start();
  await start();
  await expect(start()).rejects.toThrow('already serves this mount');
});
