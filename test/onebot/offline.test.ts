import { describe, expect, it } from 'vitest';
import { startQq } from './harness.ts';

/** It has one attempt for each send, so a spent one would show as a failure. */
const echoing = (options = {}) =>
  startQq({
    sending: { maxAttempts: 1 },
    onMessage: ({ text }, turn) => turn.reply(text),
    ...options,
  });
const OFFLINE = {
  healthy: false,
  error: { code: 'account_offline', message: expect.stringContaining('Log it in to QQ') },
};

describe('an account that is offline on QQ', () => {
  it.each([
    ['a heartbeat', (server) => server.heartbeat()],
    [
      "NapCat's notice",
      (server) => server.post({ post_type: 'notice', notice_type: 'bot_offline' }),
    ],
  ])('is unhealthy after %s, still hears, and sends once it is back', async (_sign, tell) => {
    const { server, status, hear, reports } = await echoing();
    server.account.online = false;
    tell(server);
    await expect.poll(status).toMatchObject(OFFLINE);
    server.say('one');
    server.say('two');
    await hear(2);
    const asked = () => server.calls.filter(({ action }) => action === 'get_status').length;
    await expect.poll(asked).toBeGreaterThan(asked() + 2);
    expect(status()).toMatchObject(OFFLINE);
    expect(server.calls.filter(({ action }) => action.startsWith('send'))).toEqual([]);

    server.account.online = true;
    await expect.poll(server.texts).toEqual(['one', 'two']);
    expect(status()).toMatchObject({ healthy: true, state: 'open', error: undefined });
    expect([server.peers.length, reports('endpoint.gap').length]).toEqual([1, 1]);
  });

  it('is followed by its heartbeats alone, across a cut, if the server has no get_status', async () => {
    const { server, status, hear } = await echoing();
    server.override.get_status = (call) => call.answer(null, { status: 'failed', retcode: 1404 });
    server.account.online = false;
    server.heartbeat();
    await expect.poll(status).toMatchObject(OFFLINE);
    server.cut();
    await expect.poll(() => server.peers.length).toBe(2);
    server.say('meanwhile');
    await hear();
    expect(status()).toMatchObject(OFFLINE);
    server.account.online = true;
    server.heartbeat();
    await expect.poll(server.texts).toEqual(['meanwhile']);
  });

  it('is found out by a refused send, which then waits', async () => {
    const { server, status, reports } = await echoing();
    server.account.online = false;
    server.say('one');
    await expect.poll(status).toMatchObject(OFFLINE);
    server.account.online = true;
    await expect.poll(server.texts).toEqual(['one']);
    expect(reports('sender.failed')).toEqual([]);
  });

  it('is never open if it says so while connecting, and hears what comes then', async () => {
    const { server, status, reports } = await echoing({
      prepare(server) {
        server.account.online = false;
        server.override.get_login_info = (call) => {
          server.heartbeat();
          server.say('early');
          call.perform();
        };
      },
    });
    await expect.poll(() => reports('ingress.admitted').length).toBe(1);
    expect(status()).toMatchObject(OFFLINE);
    expect(reports('endpoint.state')).not.toContainEqual(
      expect.objectContaining({ state: 'open' }),
    );
    server.account.online = true;
    await expect.poll(server.texts).toEqual(['early']);
  });

  it('is asked about before a first send, if nothing has told since connecting', async () => {
    const { server, endpoint, status } = await echoing({
      prepare: (server) => (server.account.online = false),
    });
    const send = { cfg: {}, to: 'group:9', text: 'hi', idempotencyKey: 'k' };
    await expect(endpoint.message!.send.text(send)).rejects.toMatchObject({
      code: 'message_not_dispatched',
    });
    expect(status()).toMatchObject(OFFLINE);
    expect(server.calls.map(({ action }) => action)).not.toContain('send_group_msg');
  });

  it('is not assumed of a server that cannot tell', async () => {
    const { server, status } = await echoing();
    const unsure = { online: null, good: true };
    server.post({ post_type: 'meta_event', meta_event_type: 'heartbeat', status: unsure });
    server.say('one');
    await expect.poll(server.texts).toEqual(['one']);
    expect(status().healthy).toBe(true);
  });
});
