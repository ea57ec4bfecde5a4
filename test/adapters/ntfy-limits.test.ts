import { request as forward, type IncomingMessage, type ServerResponse } from 'node:http';
import { ntfy } from 'hawser/adapters/ntfy';
import { createLivePreview, sendDurableMessageBatch } from 'hawser/channels';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stepUntil } from '../channels/harness.ts';
import { serve } from '../support/http.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWith } from '../support/programs.ts';
import { startWatchedBot } from '../support/watched-bot.ts';

/** The server's limits apply to the bot, and not to requests with these headers. */
const EXEMPT = { 'x-forwarded-for': '127.0.0.9' };
const LIMITED = {
  NTFY_BEHIND_PROXY: 'true',
  NTFY_VISITOR_REQUEST_LIMIT_EXEMPT_HOSTS: '127.0.0.9',
  // No request is given back during a test, so a slow bot meets the limit too.
  NTFY_VISITOR_REQUEST_LIMIT_REPLENISH: '1h',
};

/** A real server behind a proxy that records each request once it is answered. */
async function startLimited(settings = {}) {
  const server = await startNtfy({ settings: { ...LIMITED, ...settings } });
  const requests: { method: string; path: string; status: number; priority?: string }[] = [];
  let isLifted = false;
  const { url } = await serve((request, response) => {
    const { method, headers, url: path } = request;
    if (isLifted) Object.assign(headers, EXEMPT);
    const onward = forward(server.url + path, { method, headers }, (answer) => {
      requests.push({ method, path, status: answer.statusCode, priority: headers.priority });
      answer.on('error', () => response.destroy());
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
    });
    request.pipe(onward).on('error', () => response.destroy());
    response.on('close', () => onward.destroy());
  });
  return {
    url,
    requests,
    liftLimits: () => void (isLifted = true),
    posts: () => requests.filter(({ method }) => method === 'POST'),
    publish: (topic: string, text: string) => server.publish(topic, text, EXEMPT),
  };
}

/** A bot on a stepping clock, whose watchdog is out of the way. */
async function startStepped(config: { url: string; topics: string[] }) {
  const clock = createSteppingClock({ now: Date.now() });
  const adapter = ntfy({ ...config, keepaliveMs: 86_400_000 });
  const bot = await startWatchedBot(adapter, undefined, { clock, sending: { timeoutMs: 1e8 } });
  onTestFinished(() => stepUntil(clock, bot.runtime.stop()));
  return { bot, clock, place: { runtime: bot.runtime, channel: 'ntfy', to: 'a' } };
}

describeWith('ntfy', "within ntfy's limits", () => {
  it('catching up keeps the stream, and goes on at the topic where it was refused', async () => {
    const server = await startLimited();
    const topics = Array.from({ length: 70 }, (_, index) => `t${index}`);
    for (const topic of topics) await server.publish(topic, topic);
    const bot = await startWatchedBot(ntfy({ url: server.url, topics, since: 'all' }));

    await expect.poll(() => bot.log.join()).toContain('catching up has to wait');
    await server.publish('t0', 'live');
    await expect.poll(bot.texts).toContain('live');
    expect(bot.heard.length).toBeLessThan(71);
    server.liftLimits();
    await expect.poll(() => bot.texts().toSorted()).toEqual([...topics, 'live'].toSorted());

    const read = server.requests.filter(
      ({ path, status }) => status === 200 && path.includes('since=all'),
    );
    expect(read).toHaveLength(1 + topics.length);
    expect(server.requests.filter(({ path }) => path.endsWith('/sse'))).toHaveLength(1);
    expect(bot.status().state).toBe('open');
  });

  it('a first connection is kept although its first read is refused', async () => {
    const server = await startLimited({ NTFY_VISITOR_REQUEST_LIMIT_BURST: '1' });
    const { bot } = await startStepped({ url: server.url, topics: ['a'] });
    expect(server.requests.slice(0, 2).map(({ status }) => status)).toEqual([200, 429]);
    expect(bot.status().state).toBe('open');
  });

  it('a long silent stream takes a message every ten seconds, each of them silent', async () => {
    const server = await startLimited();
    const { clock, place } = await startStepped({ url: server.url, topics: ['a'] });
    const preview = createLivePreview({ ...place, silent: true });
    preview.update('0');
    await preview.flush();
    for (let second = 1; second <= 85; second++) {
      preview.update(String(second));
      await clock.advance(1000);
      if (second % 10 !== 1) continue;
      // The clock waits for no request, so each edit is awaited when it is due, and then its answer.
      await expect.poll(server.posts).toHaveLength(2 + (second - 1) / 10);
      await preview.flush();
    }
    expect((await preview.deliver({ text: 'final' })).kind).toBe('preview-finalized');
    expect(server.posts().map(({ priority }) => priority)).toEqual(Array(11).fill('low'));
  });

  it('a spent daily quota is named, and asked about twice an hour', async () => {
    const server = await startLimited({ NTFY_VISITOR_MESSAGE_DAILY_LIMIT: '1' });
    const { bot, clock, place } = await startStepped({ url: server.url, topics: ['a'] });
    await sendDurableMessageBatch({ ...place, payloads: [{ text: 'one' }, { text: 'two' }] });
    await expect.poll(() => bot.log.join()).toMatch(/"warn".*daily message quota is spent/);
    const [{ dueAt }] = bot.reports('sender.waiting');
    expect(dueAt - clock.now()).toBe(1_800_000);
    await clock.advance(1_800_000);
    await expect.poll(() => bot.reports('sender.waiting')).toHaveLength(2);
    expect(server.posts().map(({ status }) => status)).toEqual([200, 429, 429]);
  });
});

describe('on a server that limits its replays', () => {
  const item = (id: string, more = {}) =>
    `${JSON.stringify({ id, time: 100, event: 'message', topic: 'a', message: id, ...more })}\n`;
  const truncated = (response: ServerResponse) =>
    response.writeHead(200, { 'x-messages-truncated': '1' });

  /** Opens a stream, and leaves every other request to `answer`. */
  function startMock(answer: (request: IncomingMessage, response: ServerResponse) => unknown) {
    return serve((request, response) => {
      if (!request.url!.endsWith('/sse')) return void answer(request, response);
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.write(`data: ${item('open', { event: 'open' })}\n`);
    });
  }

  it.each([[['a']], [['a', 'b']]])('a truncated replay of %j is a gap', async (topics) => {
    const { url } = await startMock(({ url }, response) =>
      url!.startsWith('/b') ? response.end() : truncated(response).end(item('newest')),
    );
    const bot = await startWatchedBot(ntfy({ url, topics, since: 'all' }));
    await expect.poll(() => bot.reports('endpoint.gap')).toHaveLength(1);
    await expect.poll(bot.texts).toEqual(['newest']);
    expect(bot.log.join()).toContain('truncated its replay');
  });

  it('a truncated read-back parks the send', async () => {
    let posts = 0;
    const { url } = await startMock(({ method, url }, response) => {
      if (method === 'POST') return (posts++, response.destroy());
      return (url!.includes('tags=') ? truncated(response) : response).end();
    });
    const bot = await startWatchedBot(ntfy({ url, topics: ['a'], settleMs: 0 }));
    const payloads = [{ text: 'hi' }];
    await sendDurableMessageBatch({ runtime: bot.runtime, channel: 'ntfy', to: 'a', payloads });
    await expect.poll(() => bot.reports('sender.parked')[0]?.error.message).toContain('truncated');
    expect(posts).toBe(1);
  });

  it('a replay that ends in a limit goes on after its last item', async () => {
    const limit = { code: 42901, http: 429, error: 'limit reached: too many requests' };
    const { url } = await startMock(({ url }, response) => {
      if (url!.includes('since=one')) return response.end(item('two'));
      return response
        .writeHead(200, { 'retry-after': '0.01' })
        .end(item('one') + JSON.stringify(limit));
    });
    const bot = await startWatchedBot(ntfy({ url, topics: ['a'], since: 'all' }));
    await expect.poll(bot.texts).toEqual(['one', 'two']);
  });

  it('a 503 with Retry-After is waited out before the read-back', async () => {
    const { url } = await startMock(({ method }, response) =>
      method === 'POST' ? response.writeHead(503, { 'retry-after': '600' }).end() : response.end(),
    );
    const { bot, clock, place } = await startStepped({ url, topics: ['a'] });
    const send = (to: string) =>
      sendDurableMessageBatch({ ...place, to, payloads: [{ text: 'hi' }] });
    await send('a');
    await clock.advance(599_000);
    expect((await send('b')).status).toBe('queued');
    await expect.poll(() => bot.reports('sender.retrying')).toMatchObject([{ to: 'a' }]);
  });
});
