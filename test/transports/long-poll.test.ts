import type { ServerResponse } from 'node:http';
import { createSteppingClock } from 'hawser/testing';
import { longPoll, type LongPollOptions } from 'hawser/transports';
import { describe, expect, it } from 'vitest';
import { deferred, fail, observed, until } from '../endpoint/harness.ts';
import { serve } from '../support/http.ts';

/** An endpoint on a stepping clock, and a server whose every poll the test answers. */
async function polling(settings = {}, options: Partial<LongPollOptions> = {}) {
  const polls: { query: string; response: ServerResponse }[] = [];
  const { url } = await serve((request, response) =>
    polls.push({ query: request.url!.slice(2), response }),
  );
  const clock = createSteppingClock();
  const transport = longPoll({
    url: ({ cursor = '', waitMs }) => `${url}/?after=${cursor}&wait=${waitMs}`,
    parse: (body) => JSON.parse(body),
    ...options,
  });
  const seen = observed({ transport, clock, ...settings });
  async function poll(n: number) {
    await until(() => polls[n]);
    return polls[n];
  }
  async function answer(n: number, events: string[], cursor?: string | null) {
    (await poll(n)).response.end(JSON.stringify({ events, cursor }));
  }
  async function open() {
    await Promise.all([seen.endpoint.start(), answer(0, ['a'], '1')]);
    await until(() => seen.data.length > 0);
    await clock.advance(0);
  }
  const isIn = (state: string) => () =>
    JSON.stringify(seen.endpoint.actor.getSnapshot().value).includes(`"${state}"`);
  const waitMs = () => seen.endpoint.status.nextRetryAt! - clock.now();
  return { ...seen, clock, polls, poll, answer, open, isIn, waitMs };
}

describe('polling', () => {
  it('opens on an instant poll, then waits from the cursor of each answer', async () => {
    const { open, answer, poll, polls, data, clock } = await polling();
    await open();
    await answer(1, ['b', 'c'], '3');
    await until(() => data.length === 3);
    await clock.advance(0);
    await poll(2);
    expect(data).toEqual(['a', 'b', 'c']);
    expect(polls.map(({ query }) => query)).toEqual([
      'after=&wait=0',
      'after=1&wait=30000',
      'after=3&wait=30000',
    ]);
  });

  it('hands the first answer to a subscriber who comes after the start', async () => {
    const { url } = await serve((_request, response) => response.end('hello'));
    const { endpoint } = observed({ transport: longPoll({ url }), clock: createSteppingClock() });
    await endpoint.start();
    expect((await endpoint[Symbol.asyncIterator]().next()).value).toEqual({ data: 'hello' });
  });

  it('does not poll again, nor time out, until every frame is accepted', async () => {
    const stored = deferred();
    const { open, clock, polls, poll, endpoint } = await polling({ receive: () => stored.promise });
    await open();
    await clock.advance(600_000);
    expect([endpoint.state, polls.length]).toEqual(['open', 1]);
    stored.resolve();
    await clock.advance(0);
    expect((await poll(1)).query).toBe('after=1&wait=30000');
  });

  it('asks again from the old cursor after a frame is refused', async () => {
    const received: unknown[] = [];
    const { open, answer, poll, clock, endpoint, gaps } = await polling({
      receive: ({ data }) => (data === 'bad' ? fail() : void received.push(data)),
    });
    await open();
    await answer(1, ['b', 'bad', 'c'], '4');
    await until(() => endpoint.state === 'reconnecting');
    await clock.advance(10_000);
    expect((await poll(2)).query).toBe('after=1&wait=0');
    await answer(2, []);
    await until(() => endpoint.state === 'open');
    expect([received, gaps()]).toEqual([['a', 'b'], 0]);
  });

  it('paces a server that answers at once with nothing, and keeps or forgets the cursor', async () => {
    const { open, answer, poll, clock, isIn } = await polling();
    await open();
    for (const [n, cursor, next] of [
      [1, undefined, '1'],
      [2, '9', '9'],
      [3, null, ''],
    ] as const) {
      await answer(n, [], cursor);
      await until(isIn('pausing'));
      await clock.advance(249);
      expect(isIn('pausing')()).toBe(true);
      await clock.advance(1);
      expect((await poll(n + 1)).query).toBe(`after=${next}&wait=30000`);
    }
  });

  it('stays open for as long as empty answers come', async () => {
    const { open, poll, clock, isIn, reports } = await polling();
    await open();
    for (let n = 1; n <= 6; n++) {
      const { response } = await poll(n);
      await clock.advance(30_000);
      response.writeHead(204).end();
      await until(isIn('pausing'));
      await clock.advance(0);
    }
    expect(reports).toMatchObject([{ state: 'connecting' }, { state: 'open' }]);
  });

  it('aborts a poll that outlasts its wait by the grace', async () => {
    const { open, poll, clock, endpoint } = await polling();
    await open();
    const { response } = await poll(1);
    await clock.advance(39_999);
    expect(endpoint.state).toBe('open');
    await clock.advance(1);
    expect(endpoint.status).toMatchObject({
      state: 'reconnecting',
      error: { code: 'poll_timeout' },
    });
    await until(() => response.destroyed);
  });

  it('lets a server hold the first poll as long as any other', async () => {
    const { poll, answer, clock, endpoint } = await polling();
    const started = endpoint.start();
    await poll(0);
    await clock.advance(30_000);
    await Promise.all([answer(0, []), started]);
    expect(endpoint.state).toBe('open');
  });

  it('polls through the fetch that it is given', async () => {
    const fetched: unknown[] = [];
    const { open } = await polling(
      {},
      { fetch: (url, init) => (fetched.push(url), fetch(url, init)) },
    );
    await open();
    expect(fetched[0]).toContain('after=&wait=0');
  });

  it('leaves no request or timer after a stop', async () => {
    const { open, poll, clock, endpoint } = await polling();
    await open();
    const { response } = await poll(1);
    await endpoint.stop();
    await until(() => response.destroyed);
    expect(clock.armed).toBe(0);
  });
});

describe('failures', () => {
  it('backs off further while every poll fails, and never reads as open', async () => {
    const { poll, clock, endpoint, waitMs, reports } = await polling({
      reconnect: { retryFirstConnect: true },
    });
    void endpoint.start();
    const waits = [];
    for (let n = 0; n < 3; n++) {
      (await poll(n)).response.writeHead(409).end();
      await until(() => endpoint.status.nextRetryAt! > clock.now());
      waits.push(waitMs());
      await clock.advance(waitMs());
    }
    expect(waits).toEqual([5000, 10_000, 20_000]);
    expect(endpoint.status.error?.code).toBe('poll_conflict');
    expect(reports).not.toContainEqual(expect.objectContaining({ state: 'open' }));
  });

  it.each([
    [401, '', 'credentials_refused', 'closed'],
    [502, '<html>', 'server_unavailable', 'reconnecting'],
    [200, '<html>', 'unreadable_answer', 'reconnecting'],
    [200, 'x'.repeat(101), 'frame_too_large', 'reconnecting'],
  ])('takes HTTP %i with %.6s as %s', async (status, body, code, state) => {
    const { open, poll, endpoint } = await polling({}, { maxFrameBytes: 100 });
    await open();
    (await poll(1)).response.writeHead(status).end(body);
    await until(() => endpoint.state !== 'open');
    expect(endpoint.status).toMatchObject({ state, error: { code } });
  });

  it('waits as long as Retry-After asks', async () => {
    const { open, poll, endpoint, waitMs } = await polling();
    await open();
    (await poll(1)).response.writeHead(429, { 'retry-after': '90' }).end();
    await until(() => endpoint.state === 'reconnecting');
    expect(waitMs()).toBe(90_000);
  });

  it('refuses bad options at once', () => {
    expect(() => longPoll({ url: 'ws://127.0.0.1' })).toThrow('http://host/path');
    expect(() => longPoll({ url: 'http://127.0.0.1', waitMs: -1 })).toThrow('waitMs');
  });
});
