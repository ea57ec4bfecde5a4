import { EventEmitter, once } from 'node:events';
import { request as forward, type IncomingMessage, type ServerResponse } from 'node:http';
import { ntfy } from 'hawser/adapters/ntfy';
import { expect, it } from 'vitest';
import { positionAfter } from '../../src/adapters/ntfy/position.ts';
import { systemClock } from '../../src/core/clock.ts';
import { startBot } from '../support/bot.ts';
import { startChatBot } from '../support/chat-bot.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWith } from '../support/programs.ts';

const echo = { reply: ({ text }: { text: string }) => `re: ${text}` };
type Server = Awaited<ReturnType<typeof startNtfy>>;
const texts = async (server: Server, topic = 'a') =>
  (await server.history(topic)).map(({ message }) => message);

/** A proxy in front of ntfy. `meddle` may answer itself, or choose when and whether to `pass`. */
function proxy(
  server: Server,
  meddle: (
    request: IncomingMessage,
    response: ServerResponse,
    pass: (lose?: boolean) => void,
  ) => unknown,
) {
  return serve((request, response) => {
    meddle(request, response, (loseAnswer) => {
      const { method, headers } = request;
      const onward = forward(server.url + request.url, { method, headers }, (answer) => {
        if (loseAnswer) return response.destroy();
        answer.on('error', () => response.destroy());
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
      });
      request.pipe(onward).on('error', () => response.destroy());
      response.on('close', () => onward.destroy());
    });
  });
}

describeWith('ntfy', 'the ntfy adapter', () => {
  it('starts from now, to within the second, and then misses nothing while away', async () => {
    const server = await startNtfy();
    const adapter = ntfy({ url: server.url, topics: ['a', 'b'] });
    await server.publish('a', 'before');
    const first = await startBot(adapter);
    await first.runtime.stop();
    await server.publish('a', 'while away');
    const second = await startBot(adapter, { folder: first.folder });
    const { id, time } = await server.publish('a', 'live', { title: 'Hi' });
    await expect.poll(second.texts).toContain('live');
    expect([...first.texts(), ...second.texts()]).toEqual(['while away', 'live']);
    expect(second.heard[1]).toMatchObject({
      id,
      conversation: { id: 'a' },
      timestamp: time * 1000,
      raw: { title: 'Hi' },
    });
  });

  it.each([-1, 1])('takes now from the server, when our clock is %i h off', async (hours) => {
    const server = await startNtfy();
    const adapter = ntfy({ url: server.url, topics: ['a'] });
    const clock = { ...systemClock, now: () => Date.now() + hours * 3_600_000 };
    const options = { clock, folder: tempFolder(), onMessage() {} };
    await server.publish('a', 'before');
    const first = await startChatBot(adapter, options);
    await first.runtime.stop();
    await server.publish('a', 'while away');
    const second = await startChatBot(adapter, options);
    await expect.poll(second.texts).toEqual(['while away']);
    expect(first.texts()).toEqual([]);
  });

  it('keeps history ahead of live messages that arrive while it is read', async () => {
    const server = await startNtfy();
    const expected = Array.from({ length: 30 }, (_, index) => `old ${index}`);
    for (const text of expected) await server.publish('a', text);
    const { url } = await proxy(server, async (request, _, pass) => {
      if (request.url!.includes('poll') && expected.length < 32) {
        await server.publish('a', `live ${expected.push(`live ${expected.length + 1}`)}`);
      }
      pass();
    });
    const bot = await startBot(ntfy({ url, topics: ['a', 'b'], since: 'all' }));
    await expect.poll(() => bot.heard.length).toBe(32);
    expect(bot.texts()).toEqual(expected);
  });

  it.each([
    ['ahead of the next message', ['late', 'next']],
    ['at the first keepalive', ['late']],
  ])('finds a message that was cached too late for the first read, %s', async (_, expected) => {
    const server = await startNtfy({ settings: { NTFY_KEEPALIVE_INTERVAL: '5s' } });
    await server.publish('a', 'late');
    let polls = 0;
    const { url } = await proxy(server, (request, response, pass) =>
      request.url!.includes('poll') && ++polls === 1 ? response.end() : pass(),
    );
    const bot = await startBot(ntfy({ url, topics: ['a'], since: 'all' }));
    for (const text of expected.slice(1)) await server.publish('a', text);
    await expect.poll(bot.texts).toEqual(expected);
  });

  it.each([
    ['takes the order from the cache when the stream swaps two messages', 200, ['one', 'two']],
    ['takes the order of delivery when it may not ask the cache', 429, ['two', 'one']],
  ])('%s', async (_, status, expected) => {
    const server = await startNtfy();
    let stream!: ServerResponse;
    let polls = 0;
    const deliver = (item: object) => stream.write(`data: ${JSON.stringify(item)}\n\n`);
    const caughtUp = new EventEmitter();
    const { url } = await proxy(server, (request, response, pass) => {
      if (request.url!.endsWith('/sse')) {
        stream = response.writeHead(200, { 'content-type': 'text/event-stream' });
        deliver({ id: 'x', event: 'open', topic: 'a', time: Math.floor(Date.now() / 1000) });
      } else if (++polls === 1) response.end(() => caughtUp.emit('done'));
      else if (status === 200) pass();
      else response.writeHead(status).end();
    });
    const adapter = ntfy({ url, topics: ['a'], since: 'all' });
    const [bot] = await Promise.all([startBot(adapter), once(caughtUp, 'done')]);
    const one = await server.publish('a', 'one');
    deliver(await server.publish('a', 'two'));
    deliver(one);
    await expect.poll(bot.texts).toEqual(expected);
    expect(polls).toBe(2);
  });

  it('takes messages that the stream brings before its greeting, after the history', async () => {
    const server = await startNtfy();
    await server.publish('a', 'one');
    const early = await server.publish('a', 'two');
    const uncached = await server.publish('a', 'three', { cache: 'no' });
    const greeting = { id: 'x', event: 'open', topic: 'a,b', time: early.time };
    const { url } = await proxy(server, (request, response, pass) => {
      if (!request.url!.endsWith('/sse')) return pass();
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      for (const item of [early, uncached, greeting])
        response.write(`data: ${JSON.stringify(item)}\n\n`);
    });
    const bot = await startBot(ntfy({ url, topics: ['a', 'b'], since: 'all' }));
    await expect.poll(() => bot.heard.length).toBe(3);
    expect(bot.texts()).toEqual(['one', 'two', 'three']);
  });

  it('never takes an order from a read that merges topics', async () => {
    const server = await startNtfy({ settings: { NTFY_KEEPALIVE_INTERVAL: '5s' } });
    const items = [await server.publish('a', 'one'), await server.publish('a', 'two')];
    const shuffled = items
      .toReversed()
      .map((item) => JSON.stringify(item))
      .join('\n');
    let merged = 0;
    const { url } = await proxy(server, (request, response, pass) =>
      request.url!.startsWith('/a,b/json') ? response.end(++merged > 1 ? shuffled : '') : pass(),
    );
    const bot = await startBot(ntfy({ url, topics: ['a', 'b'], since: 'all' }));
    await expect.poll(bot.texts).toEqual(['one', 'two']);
  });

  it('knows its own replies with no memory of them, and hears a person who repeats one', async () => {
    const server = await startNtfy({ auth: true });
    const adapter = ntfy({
      url: `${server.url}/`,
      topics: ['a'],
      token: server.token,
      since: 'all',
    });
    const first = await startBot(adapter, echo);
    await server.publish('a', 'hi');
    await expect.poll(() => texts(server)).toEqual(['hi', 're: hi']);
    await first.runtime.stop();
    await server.publish('a', 're: hi');
    await server.publish('a', 'end');
    const second = await startBot(adapter);
    await expect.poll(second.texts).toContain('end');
    expect(second.texts()).toEqual(['hi', 're: hi', 'end']);
  });

  it('splits long text below the attachment limit, and sends no blank message', async () => {
    const server = await startNtfy();
    const long = '€😀x'.repeat(1500);
    const replies: Record<string, string> = { blank: ' \n ', long };
    await startBot(ntfy({ url: server.url, topics: ['a'] }), {
      reply: ({ text }) => replies[text],
    });
    await server.publish('a', 'blank');
    await server.publish('a', 'long');
    await expect.poll(async () => (await texts(server)).join('')).toBe(`blanklong${long}`);
  });

  it.each(['answer', 'request'])('replies once when the %s of a send is lost', async (lost) => {
    const server = await startNtfy();
    let posts = 0;
    const { url } = await proxy(server, (request, response, pass) => {
      if (request.method !== 'POST' || ++posts > 1) pass();
      else if (lost === 'answer') pass(true);
      else response.writeHead(502).end();
    });
    await server.publish('a', 'one');
    await server.publish('a', 'two');
    await startBot(ntfy({ url, topics: ['a'], since: 'all', settleMs: 50 }), echo);
    await expect.poll(() => texts(server)).toContain('re: two');
    expect(await texts(server)).toEqual(['one', 'two', 're: one', 're: two']);
    expect(posts).toBe(lost === 'answer' ? 2 : 3);
  });

  it("waits out the server's rate limit", async () => {
    const server = await startNtfy({
      settings: {
        NTFY_VISITOR_REQUEST_LIMIT_EXEMPT_HOSTS: '127.0.0.9',
        NTFY_BEHIND_PROXY: 'true',
        NTFY_VISITOR_REQUEST_LIMIT_BURST: '5',
        NTFY_VISITOR_REQUEST_LIMIT_REPLENISH: '1h',
      },
    });
    const statuses: number[] = [];
    const { url } = await proxy(server, (request, response, pass) => {
      response.on('finish', () => statuses.push(response.statusCode));
      // Only the bot's sends are rationed, until one of them has been refused.
      if (request.method !== 'POST' || statuses.includes(429))
        request.headers['x-forwarded-for'] = '127.0.0.9';
      pass();
    });
    const sent = ['1', '2', '3', '4', '5', '6', '7', '8'];
    for (const text of sent) await server.publish('a', text, { 'x-forwarded-for': '127.0.0.9' });
    const adapter = ntfy({ url, topics: ['a'], since: 'all' });
    const bot = await startBot(adapter, echo);
    const read = async () => {
      const lines = (await (await fetch(`${url}/a/json?poll=1`)).text()).trim().split('\n');
      return lines.map((line) => JSON.parse(line).message);
    };
    await expect.poll(read).toEqual([...sent, ...sent.map((text) => `re: ${text}`)]);
    expect(statuses).toContain(429);
    expect(bot.heard).toHaveLength(8);
  });

  it('outlasts a proxy that answers 404 while the server restarts', async () => {
    const server = await startNtfy();
    let refusals = -1;
    const front = await proxy(server, (_, response, pass) =>
      refusals-- > 0 ? response.writeHead(404).end() : pass(),
    );
    const bot = await startBot(ntfy({ url: front.url, topics: ['a'] }));
    refusals = 2;
    await server.stop();
    await server.start();
    await server.publish('a', 'back');
    await expect.poll(bot.texts).toEqual(['back']);
  });
});

it("follows the server's clock back, but not an old message's time", () => {
  const item = { id: 'x', topic: 'a', time: 500 };
  expect(positionAfter({ since: 1000 }, { ...item, event: 'message' })).toEqual({ since: 1000 });
  expect(positionAfter({ since: 1000 }, { ...item, event: 'keepalive' })).toEqual({ since: 485 });
});
