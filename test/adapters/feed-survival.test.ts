/** What a feed does about sources that restart, send too much, or must be reached in a certain way. */
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { defineAdapter } from 'hawser';
import { feed } from 'hawser/adapters/feed';
import { createOperator } from 'hawser/inspector';
import { sqliteStore } from 'hawser/sqlite';
import { sse } from 'hawser/transports';
import { describe, expect, it } from 'vitest';
import { WebSocketServer } from 'ws';
import { startBot } from '../support/bot.ts';
import { startHawser, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';
import { certificates, mutual, serveSecurely, startProxy } from '../support/network.ts';
import { startSseServer } from '../support/sse-server.ts';
import { startWsServer } from '../support/ws-server.ts';

const events = (prefix: string, ...ids: number[]) =>
  ids.map((id) => `id: ${id}\ndata: ${prefix}${id}\n\n`).join('');

/** Answers each connection with the next stream or status, and holds the last one open. */
async function source(...answers: (string | number)[]) {
  const { url, exchanges } = await startSseServer((exchange, index) => {
    const answer = answers[index] ?? '';
    if (typeof answer === 'number') exchange.response.writeHead(answer).end();
    else exchange.open()[index < answers.length - 1 ? 'end' : 'write'](answer);
  });
  const resumedFrom = () => exchanges.map(({ request }) => request.headers['last-event-id']);
  return { url, resumedFrom };
}

async function deadLetters(folder: string) {
  const store = sqliteStore({ path: join(folder, 'bot.db') });
  const letters = [];
  for await (const letter of createOperator(store).letters()) letters.push(letter);
  await store.close();
  return letters;
}

/** Stores events as the feed of version 0.1.0 did. It has no `skip` of its own. */
const releasedFeed = defineAdapter<{ url: string }>({
  id: 'feed',
  capabilities: ['inbound'],
  create: ({ config, ingress }) => ({
    transport: sse({ url: config.url, maxFrameBytes: 1000 }),
    receive: ({ id, data }) =>
      ingress.admit(
        { id: id!, conversation: { id: 'default' }, text: String(data) },
        { cursor: id },
      ),
  }),
});

async function releasedStore() {
  const { url } = await source(events('a', 1, 2, 3));
  const bot = await startBot(releasedFeed({ url }));
  await expect.poll(bot.texts).toEqual(['a1', 'a2', 'a3']);
  await bot.runtime.stop();
  return { folder: bot.folder };
}

describe('a source that gives its ids again', () => {
  it('has its new events handled, and its true repeats dropped', async () => {
    const restarted = events('b', 1, 2, 3, 4);
    const { url } = await source(events('a', 1, 2, 3), restarted + restarted + events('b', 5));
    const bot = await startBot(feed({ url }));
    await expect.poll(() => bot.texts().at(-1)).toBe('b5');
    expect(bot.texts()).toEqual(['a1', 'a2', 'a3', 'b1', 'b2', 'b3', 'b4', 'b5']);
    expect(bot.heard.map(({ id }) => id).join('')).toBe('12312345');
  });

  it('has repeats of what a released store remembers dropped, with a word, across restarts', async () => {
    const store = await releasedStore();
    for (const last of [4, 5]) {
      const { url } = await source(events('a', 1, 2, 3, 4, last));
      const bot = await startBot(feed({ url }), store);
      await expect.poll(() => bot.texts().at(-1)).toBe(`a${last}`);
      expect(bot.texts()).toEqual([`a${last}`]);
      expect(bot.log.filter((line) => line.includes('by id alone'))).toHaveLength(1);
      await bot.runtime.stop();
    }
  });

  it('is believed over a released store once it has refused the cursor', async () => {
    const store = await releasedStore();
    const { url } = await source(410, 410, 410, events('b', 1), events('b', 2, 3, 4));
    const bot = await startBot(feed({ url }), store);
    await expect.poll(() => bot.texts().at(-1)).toBe('b4');
    expect(bot.texts()).toEqual(['b1', 'b2', 'b3', 'b4']);
  });
});

it('stores the cursor as the standard moves it, and bears a blank id', async () => {
  const blank = 'id:  \ndata: blank\n\n';
  const { url, resumedFrom } = await source(`${blank}${events('a', 1)}id: 2\n\n`, 'id:\n\n', '');
  const bot = await startBot(feed({ url }));
  await expect.poll(resumedFrom).toEqual([undefined, '2', undefined]);
  expect(bot.texts()).toEqual(['blank', 'a1']);
});

it('comes back after a 404 from a proxy', async () => {
  const { url } = await source(events('a', 1), 404, events('a', 2));
  const bot = await startBot(feed({ url }));
  await expect
    .poll(() => bot.texts().length === 2 || bot.log.join().includes('giving up'))
    .toBe(true);
  expect(bot.texts()).toEqual(['a1', 'a2']);
});

describe('an SSE event over the limit', () => {
  const huge = `data: ${'x'.repeat(2000)}\n`;

  it('is set aside by its id, once, and the cursor passes it', async () => {
    const first = `${events('a', 1)}${huge}id: 2\n\n`;
    const { url, resumedFrom } = await source(first, first + events('a', 3));
    const bot = await startBot(feed({ url, maxFrameBytes: 1000 }));
    await expect.poll(() => resumedFrom().slice(0, 2)).toEqual([undefined, '2']);
    await expect.poll(bot.texts).toEqual(['a1', 'a3']);
    await bot.runtime.stop();
    expect(await deadLetters(bot.folder)).toMatchObject([
      {
        id: expect.stringMatching(/^default\/2\//),
        attempts: 1,
        error: expect.stringMatching(/2011 bytes, which is more than 1000 bytes. Raise maxFrame/),
      },
    ]);
  });

  it("is set aside for anyone's adapter", async () => {
    const { url } = await source(`id: 1\n${huge}\n${events('a', 2)}`);
    const bot = await startBot(releasedFeed({ url }));
    await expect.poll(bot.texts).toEqual(['a2']);
    await bot.runtime.stop();
    expect(await deadLetters(bot.folder)).toHaveLength(1);
  });

  const unstorable = `data: ${'\x01'.repeat(6e6)}\n\n`;
  const letter = { error: expect.stringContaining('32 MiB'), text: '\x01'.repeat(65_536) };

  it("is set aside in its place if it is within the feed's limit but over the store's", async () => {
    const { url, resumedFrom } = await source(`id: 1\n${unstorable}${events('a', 2)}`, '');
    const bot = await startBot(feed({ url }));
    await expect.poll(bot.texts).toEqual(['a2']);
    await expect.poll(resumedFrom).toEqual([undefined, '2']);
    await bot.runtime.stop();
    expect(await deadLetters(bot.folder)).toMatchObject([letter]);
  });

  it("is set aside if it is over the store's limit and has no id", async () => {
    const { url } = await source(unstorable);
    const bot = await startBot(feed({ url }));
    await expect.poll(() => deadLetters(bot.folder)).toMatchObject([letter]);
  });
});

describe('in a heap of 256 MB', () => {
  async function runUntilLast(config: object) {
    const folder = tempFolder();
    const program = `
      import { createRuntime } from 'hawser';
      import { feed } from 'hawser/adapters/feed';
      import { sqliteStore } from 'hawser/sqlite';
      const runtime = createRuntime({
        store: sqliteStore({ path: process.argv[1] }),
        adapters: [feed(${JSON.stringify(config)})],
        onMessage({ id }) {
          console.log(id);
          if (id === 'last') void runtime.stop();
        },
      });
      await runtime.start();`;
    const flags = ['--max-old-space-size=256', '--input-type=module', '-e', program];
    const { code, stdout } = await startNode([...flags, join(folder, 'bot.db')]).exited;
    const errors = (await deadLetters(folder)).map(({ error }) => error);
    return { code, heard: stdout.trim().split('\n'), errors };
  }

  it('passes a compressed event of 400 MB', async () => {
    const body = [
      gzipSync('id: 1\ndata: '),
      ...Array(400).fill(gzipSync(Buffer.alloc(1e6, 'x'))),
      gzipSync('\n\nid: last\ndata\n\n'),
    ];
    const headers = { 'content-type': 'text/event-stream', 'content-encoding': 'gzip' };
    const { url } = await serve((_, response) => {
      response.writeHead(200, headers).write(Buffer.concat(body));
    });
    expect(await runUntilLast({ url })).toEqual({
      code: 0,
      heard: ['last'],
      errors: [expect.stringContaining('400000011 bytes')],
    });
  });

  it('passes an event of millions of short lines', async () => {
    const { url } = await source(`id: 1\n${'data\n'.repeat(4e6)}\nid: last\ndata\n\n`);
    expect(await runUntilLast({ url })).toEqual({
      code: 0,
      heard: ['last'],
      errors: [expect.stringContaining('more than 1000000 lines')],
    });
  });

  it('sets a frame aside whose lane is too long to name a conversation', async () => {
    const frames = [
      { id: 'long', to: 'x'.repeat(4097) },
      { id: 'last', to: 'x'.repeat(4096) },
    ];
    const { url } = await source(
      frames.map((each) => `data: ${JSON.stringify(each)}\n\n`).join(''),
    );
    expect(await runUntilLast({ url, id: 'id', lane: 'to' })).toEqual({
      code: 0,
      heard: ['last'],
      errors: [expect.stringContaining('4,096 characters')],
    });
  });

  it('sets JSON that is too complex aside, on one connection', async () => {
    const frames = [
      '['.repeat(7e6) + ']'.repeat(7e6),
      `[${'{},'.repeat(5e6)}{}]`,
      `{"text":"${'\\n'.repeat(5e6)}","id":7400000000000000001}`,
      '{"id":"last"}',
    ];
    const { url, peers } = await startWsServer({
      onPeer: ({ socket }) => frames.forEach((frame) => socket.send(frame)),
    });
    expect(await runUntilLast({ url, id: 'id' })).toEqual({
      code: 0,
      heard: ['7400000000000000001', 'last'],
      errors: [expect.stringContaining('1,000 deep'), expect.stringContaining('1,000,000 values')],
    });
    expect(peers).toHaveLength(1);
  });
});

describe('a source that needs a subprotocol', () => {
  const errorOf = async (config: Parameters<typeof feed>[0]) => {
    const { runtime } = await startBot(feed(config));
    await expect.poll(() => runtime.status().endpoints[0]?.error).toBeDefined();
    return runtime.status().endpoints[0]!;
  };

  it('is given it, and one that takes none of those offered says so', async () => {
    const { server, wsUrl: url } = await serve();
    const handleProtocols = (offered: Set<string>) => offered.has('v2.feed') && 'v2.feed';
    new WebSocketServer({ server, handleProtocols }).on('connection', (socket) =>
      socket.on('error', () => {}).send(socket.protocol),
    );
    const bot = await startBot(feed({ url, protocols: ['v3.feed', 'v2.feed'] }));
    await expect.poll(bot.texts).toEqual(['v2.feed']);
    expect(await errorOf({ url, protocols: 'v1.feed' })).toMatchObject({
      state: 'failed',
      error: { code: 'wrong_subprotocol', message: expect.stringContaining('Correct "protocols"') },
    });
  });

  it('has it named, and is not retried, when it answers with one', async () => {
    const { server, wsUrl: url } = await serve();
    new WebSocketServer({ server })
      .on('headers', (headers) => headers.push('Sec-WebSocket-Protocol: v2.feed'))
      .on('connection', (socket) => socket.on('error', () => {}));
    expect(await errorOf({ url })).toMatchObject({
      state: 'failed',
      error: { message: expect.stringMatching(/"v2.feed".*Name it in "protocols"/) },
    });
  });

  it.each([400, 426, 1002, 4406])('has the option suggested after a %i', async (code) => {
    const { url } = await startWsServer({
      admit: () => (code < 1000 ? { status: code } : undefined),
      onPeer: ({ socket }) => socket.close(code),
    });
    expect((await errorOf({ url })).error?.message).toContain('name that in "protocols"');
  });

  it.each([
    [{ url: 'ws://127.0.0.1', protocols: 'a, b' }, 'no space or comma'],
    [{ url: 'ws://127.0.0.1', protocols: ['a', 'a'] }, 'must name each once'],
    [{ url: 'http://127.0.0.1', protocols: 'a' }, 'protocols: needs a WebSocket'],
  ])('refuses %j', (config, message) => {
    expect(() => feed(config)).toThrow(message);
  });
});

describe('behind a proxy and mutual TLS', () => {
  const files = { 'ca.pem': certificates.ca, 'me.pem': certificates.client.cert };

  async function guarded() {
    const { server, wsUrl: url } = await serveSecurely(undefined, mutual);
    new WebSocketServer({ server }).on('connection', (socket) =>
      socket.on('error', () => {}).send(`spoke ${socket.protocol}`),
    );
    return { url, proxy: await startProxy() };
  }

  it('runs from a config file, whose paths start at the file', async () => {
    const { url, proxy } = await guarded();
    const folder = tempFolder({
      ...files,
      'bot.mjs': 'export default ({ text }) => console.log(text);',
      'hawser.yaml': `
store: bot.db
handler: ./bot.mjs
adapters:
  feed:
    proxy: \${PROXY}
    protocols: v1.feed
    endpoints:
      - name: one
        url: ${url}
        tls: { ca: ca.pem, cert: ./me.pem, key: "\${KEY}" }`,
    });
    const env = { PROXY: proxy.url, KEY: certificates.client.key, DEBUG: '*' };
    const bot = startHawser(['run', join(folder, 'hawser.yaml')], { env });
    await bot.printed('spoke v1.feed');
    expect(proxy.tunnels).toHaveLength(1);
    expect(bot.output.all).not.toMatch(/pr0xy|PRIVATE KEY/);
  });

  it('is followed by hawser tail', async () => {
    const { url, proxy } = await guarded();
    const cwd = tempFolder({ ...files, 'me.key': certificates.client.key });
    const flags = '--proxy env --ca ca.pem --cert me.pem --key me.key --protocol v1.feed';
    const env = { https_proxy: proxy.url, no_proxy: 'none.test' };
    await startHawser(['tail', url, ...flags.split(' ')], { cwd, env }).printed('spoke v1.feed');
    expect(proxy.tunnels).toHaveLength(1);
  });
});
