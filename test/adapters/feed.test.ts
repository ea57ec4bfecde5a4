import { feed } from 'hawser/adapters/feed';
import { expect, it } from 'vitest';
import { WebSocketServer } from 'ws';
import { startBot } from '../support/bot.ts';
import { serve } from '../support/http.ts';

async function serveFrames(frames: (string | Buffer)[]) {
  const { server, wsUrl } = await serve();
  new WebSocketServer({ server }).on('connection', (socket) => {
    for (const frame of frames) socket.send(frame);
  });
  return wsUrl;
}

it('sends its headers and its frames on every connection', async () => {
  const { server, wsUrl: url } = await serve();
  const seen: unknown[] = [];
  new WebSocketServer({ server }).on('connection', (socket, request) => {
    seen.push(request.headers['x-client']);
    socket.on('message', (data: Buffer) => seen.push(String(data)) === 3 && socket.terminate());
  });
  await startBot(feed({ url, headers: { 'X-Client': 'me' }, send: ['hello', { op: 1 }] }));
  const once = ['me', 'hello', '{"op":1}'];
  await expect.poll(() => seen).toEqual([...once, ...once]);
});

it('takes identity and lane from dotted paths, and keeps frames that have neither', async () => {
  const frame = (id: string, lane: string) => `{"d":[{"n":"\\"1","id":${id}}],"s":${lane}}`;
  const url = await serveFrames([
    frame('1', '"btc"'),
    frame('1', '"btc"'),
    frame('9007199254740992', '7'),
    frame('9007199254740993', '7'),
    'pong',
    'pong',
    '{"s":"btc","d":[{"id":"last"}]}',
  ]);
  const bot = await startBot(feed({ url, id: 'd.0.id', lane: 's' }));
  const lane = (id: string) => bot.heard.filter(({ conversation }) => conversation.id === id);
  await expect.poll(() => lane('btc').map(({ id }) => id)).toEqual(['1', 'last']);
  await expect
    .poll(() => lane('7').map(({ id }) => id))
    .toEqual(['9007199254740992', '9007199254740993']);
  await expect.poll(() => lane('default').map(({ text }) => text)).toEqual(['pong', 'pong']);
});

it('gives a binary frame as text, or else as base64', async () => {
  const bot = await startBot(feed({ url: await serveFrames([Buffer.from('é'), Buffer.of(255)]) }));
  await expect.poll(bot.texts).toEqual(['é', '/w==']);
  expect(bot.heard.map(({ raw }) => raw)).toEqual([{}, { encoding: 'base64' }]);
});

it('resumes SSE from the stored id after a restart, and drops a repeated event', async () => {
  const resumedFrom: unknown[] = [];
  const { url } = await serve((request, response) => {
    const ids = resumedFrom.push(request.headers['last-event-id']) === 1 ? [1, 2] : [2, 3];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const id of ids) response.write(`event: tick\nid: ${id}\ndata: n${id}\n\ndata: anon\n\n`);
  });
  const first = await startBot(feed({ url }));
  await expect.poll(first.texts).toEqual(['n1', 'anon', 'n2', 'anon']);
  await first.runtime.stop();
  const second = await startBot(feed({ url }), { folder: first.folder });
  await expect.poll(second.texts).toEqual(['anon', 'n3', 'anon']);
  expect(resumedFrom).toEqual([undefined, '2']);
  expect(second.heard[1]).toMatchObject({ id: '3', raw: { event: 'tick' } });
});

it.each([
  [{ url: 'ftp://127.0.0.1' }, 'url: must begin with ws://'],
  [{ url: 'http://127.0.0.1', send: ['hi'] }, 'send: needs a WebSocket'],
  [{ url: 'ws://127.0.0.1', headers: { a: 'b\r\nc: d' } }, 'headers.a: must be one line'],
  [{ url: 'ws://127.0.0.1', headers: { 'Authorization:': 'b' } }, 'is not the name of a header'],
  [{ url: 'ws://127.0.0.1', headers: 'Authorization: b' }, 'must be names with their values'],
])('refuses %j', (config, message) => {
  expect(() => feed(config)).toThrow(message);
});

it('warns once of a path that no frame has, and not of one that only a greeting lacks', async () => {
  const trades = Array.from({ length: 45 }, (_, tradeId) => JSON.stringify({ tradeId, s: 'btc' }));
  const url = await serveFrames(['welcome', ...trades]);
  const bot = await startBot(feed({ url, id: 'trade_id', lane: 's' }));
  await expect.poll(() => bot.heard.length).toBe(46);
  const warnings = bot.log.filter((line) => line.startsWith('["warn"'));
  expect(warnings).toEqual([expect.stringContaining('trade_id')]);
});
