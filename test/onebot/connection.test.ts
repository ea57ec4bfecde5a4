import { onebot } from 'hawser/adapters/onebot';
import { describe, expect, it } from 'vitest';
import { startBot } from '../support/bot.ts';
import { SELF, startOneBot, text, TOKEN } from '../support/onebot-server.ts';
import { RKEY_URL, startQq } from './harness.ts';

describe('the config', () => {
  it.each([
    [{}, /url: must be a WebSocket address/],
    [{ url: 'http://127.0.0.1:3000' }, /such as ws:/],
    [{ url: 'ws://127.0.0.1:6700/api' }, /Remove \/api or \/event/],
    [{ url: 'ws://127.0.0.1:6700/event/?access_token=x' }, /Remove \/api or \/event/],
    [{ url: 'ws://127.0.0.1:6700', connection: 'http' }, /must be "ws"/],
    [{ url: 'ws://127.0.0.1:6700', accessToken: 'x' }, /Did you mean "access_token"/],
  ])('refuses %j with a remedy', (config, message) => {
    expect(() => onebot(config as never)).toThrow(message);
  });

  it('redials after 5 s and pings every 30 s by default', async () => {
    const [plan] = await onebot({ url: 'ws://127.0.0.1:6700' }).plan(console);
    expect(plan!.config).toMatchObject({
      connection: 'ws',
      reconnect_interval: 5000,
      heartbeat_interval: 30_000,
    });
  });

  it('sends the token as a header, and warns only when there is none', async () => {
    const { server, log } = await startQq({ config: { access_token: ` ${TOKEN}\n` } });
    expect(server.requests[0]).toMatchObject({
      url: '/',
      headers: { authorization: `Bearer ${TOKEN}` },
    });
    const inQuery = await startBot(onebot({ url: `${server.url}?access_token=${TOKEN}` }));
    expect(inQuery.runtime.status().healthy).toBe(true);
    expect([...log, ...inQuery.log].join()).not.toContain('no access_token');
    expect((await startQq({ config: { access_token: '' } })).log.join()).toContain(
      'no access_token',
    );
  });
});

describe('the connection', () => {
  it('is open only once the server has named its account', async () => {
    const { server, status, client } = await startQq();
    expect(client.selfId).toBe(String(SELF));
    server.override.get_login_info = () => {};
    server.cut();
    await expect.poll(() => server.calls.length).toBe(2);
    expect(status().state).toBe('reconnecting');
    await expect(client.call('get_msg', { message_id: 1 })).rejects.toMatchObject({
      outcome: 'unsent',
    });

    server.calls[1]!.answer({ user_id: 0, nickname: '' });
    await expect.poll(() => server.calls.length).toBe(3);
    expect(status().error?.code).toBe('not_logged_in');
    server.calls[2]!.perform();
    await expect.poll(() => status().state).toBe('open');
  });

  it('waits the same time before every attempt, with no cap, growth or jitter', async () => {
    const { server, clock, status } = await startQq({
      config: { reconnect_interval: 654_321 },
      prepare: (server) => (server.override.get_login_info = ({ peer }) => peer.cut()),
    });
    for (const dials of [2, 3, 4, 5]) {
      await clock.fire(654_321);
      await expect.poll(() => server.peers.length).toBe(dials);
    }
    expect(status().healthy).toBe(false);
  });

  it('pings, and replaces a server that has frozen', async () => {
    const { server } = await startQq({ config: { heartbeat_interval: 100 } });
    await expect.poll(() => server.peers.at(-1)!.pings).toBeGreaterThan(0);
    const before = server.peers.length;
    server.peers.at(-1)!.freeze();
    await expect.poll(() => server.peers.length).toBeGreaterThan(before);
  });

  it.each([true, false])(
    'shows a wrong token as failed while another account serves (NapCat: %s)',
    async (napcat) => {
      const [good, bad] = [await startOneBot({ napcat }), await startOneBot({ napcat })];
      const endpoints = [
        { name: 'bad', ...bad.config, access_token: 'wrong-token' },
        { name: 'good', ...good.config },
      ];
      const { runtime, log } = await startBot(onebot({ endpoints }), { reply: () => 'pong' });
      good.say('ping');
      await expect.poll(good.texts).toEqual(['pong']);
      expect(runtime.status().endpoints).toMatchObject([
        {
          id: 'onebot~bad',
          state: 'failed',
          error: { code: 'credentials_refused', message: expect.stringContaining('token') },
        },
        { id: 'onebot~good', state: 'open' },
      ]);
      expect(bad.requests).toHaveLength(1);
      expect(JSON.stringify([log, runtime.status()])).not.toContain('wrong-token');
    },
  );

  it('gives up on 1401 without an echo, but not on a call that is refused with it', async () => {
    const { server, client, status } = await startQq();
    server.override.get_msg = (call) => call.answer(null, { status: 'failed', retcode: 1401 });
    await expect(client.call('get_msg', { message_id: 1 })).rejects.toMatchObject({
      retcode: 1401,
    });
    expect(status().state).toBe('open');
    server.emit({ status: 'failed', retcode: 1401, data: null });
    await expect.poll(() => status().state).toBe('failed');
  });

  it('skips frames that it cannot use, and stays connected', async () => {
    const { server, hear, log } = await startQq();
    const deep = `{"post_type":"message","x":${'['.repeat(1e5)}${']'.repeat(1e5)}}`;
    for (const frame of ['{', 'null', '[]', { status: 'ok', echo: 'unknown' }, deep])
      server.emit(frame);
    server.post({ post_type: 'message', message_type: 'group' });
    server.say('still here');
    expect((await hear()).text).toBe('still here');
    expect(log.filter((line) => line.includes('was skipped'))).toHaveLength(5);
    expect(server.peers).toHaveLength(1);
  });
});

describe('the client', () => {
  it('matches responses to calls by a unique echo, in any order', async () => {
    const { server, client } = await startQq();
    server.override.extension = () => {};
    const answers = Promise.all(
      Array.from({ length: 20 }, (_, n) => client.call('extension', { n })),
    );
    await expect.poll(() => server.calls.length).toBe(21);
    for (const call of server.calls.toReversed()) call.answer(call.params.n);
    expect(await answers).toEqual([...Array(20).keys()]);
    expect(new Set(server.calls.map(({ echo }) => typeof echo === 'string' && echo)).size).toBe(21);
  });

  it('sends a string as text, unless it is told to send codes', async () => {
    const { server, client } = await startQq();
    const message = '[CQ:at,qq=all]';
    await client.call('send_msg', { group_id: '9', message });
    await client.call('send_msg', { group_id: '9', message, auto_escape: false });
    expect(server.sent).toMatchObject([{ group_id: 9, message: [text(message)] }, { message }]);
  });

  it.each([
    ['refused', { status: 'failed', retcode: 1200, message: 'muted' }, 'muted'],
    ['refused', { status: 'failed', retcode: 100, wording: `bad ${RKEY_URL}` }, 'bad ***'],
    ['unknown', { status: 'async', retcode: 1 }, ''],
    [
      'unknown',
      { status: 'failed', retcode: 1200, message: 'Timeout: NTEvent' },
      'Timeout: NTEvent',
    ],
  ])('rejects as %s for the answer %j', async (outcome, answer, text) => {
    const { server, client } = await startQq();
    server.override.act = (call) => call.answer(null, answer);
    const { status, retcode } = answer;
    await expect(client.call('act')).rejects.toMatchObject({
      name: 'OneBotError',
      outcome,
      status,
      retcode,
      text,
    });
  });

  it.each(['timeout', 'cut', 'stop', 'abort'] as const)(
    'rejects a pending call as unknown at a %s',
    async (how) => {
      const { server, client, clock, runtime } = await startQq();
      const controller = new AbortController();
      server.override.act = () => {};
      const failure = client.call('act', {}, controller).catch((error: unknown) => error);
      await expect.poll(() => server.calls.length).toBe(2);
      if (how === 'timeout') await clock.fire(30_000);
      if (how === 'cut') server.cut();
      if (how === 'stop') await runtime.stop();
      if (how === 'abort') controller.abort();
      expect(await failure).toMatchObject({ outcome: 'unknown' });
    },
  );

  it('rejects a call as unsent when the socket has no room for it', async () => {
    const { server, client } = await startQq();
    server.peers[0]!.freeze();
    client.call('act', { padding: 'x'.repeat(32 * 1024 * 1024) }).catch(() => {});
    await expect(client.call('act')).rejects.toMatchObject({ outcome: 'unsent' });
  });

  it('has released its socket after a stop, and refuses calls at once', async () => {
    const { server, client, runtime } = await startQq();
    await runtime.stop();
    await expect(client.call('get_login_info')).rejects.toMatchObject({ outcome: 'unsent' });
    await expect.poll(() => server.sockets.size).toBe(0);
  });

  it('still answers a turn that is finishing during a stop', async () => {
    let answer: unknown;
    const { server, runtime } = await startQq({
      onMessage: async (_, turn) => void (answer = await turn.client.call('act')),
    });
    server.override.act = () => {};
    server.say('go');
    await expect.poll(() => server.calls.length).toBe(2);
    const stopped = runtime.stop();
    server.calls[1]!.answer('late');
    await stopped;
    expect(answer).toBe('late');
  });
});
