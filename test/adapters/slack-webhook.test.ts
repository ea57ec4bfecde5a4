/** Slack's Events API, interactions and slash commands over HTTP. */
import { slack } from 'hawser/adapters/slack';
import { createWebhookMount } from 'hawser/transports';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { gate } from '../support/chat-platform.ts';
import { freePort } from '../support/free-port.ts';
import { post } from '../support/signers.ts';
import { signForSlack, SLACK_SIGNING_SECRET } from '../support/slack-requests.ts';
import { SLACK_APP_TOKEN, SLACK_TOKEN, startSlack } from '../support/slack-server.ts';

const OK = { status: 200, text: '' };
const EVENT = JSON.stringify({
  type: 'event_callback',
  event: { type: 'message', channel: 'C1', user: 'UADA', ts: '1.1', text: 'forged' },
});

async function listening(options = {}, config = {}) {
  const server = await startSlack();
  const port = await freePort();
  const webhook = { port, path: '/slack', secret: ['next-made-up', SLACK_SIGNING_SECRET] };
  const adapter = slack({ ...server.config, appToken: undefined, webhook, ...config });
  const bot = await startChatBot(adapter, options);
  const url = (server.requestUrl = `http://127.0.0.1:${port}/slack`);
  return { server, bot, url };
}

describe('Slack over HTTP', () => {
  it('brings messages, commands, presses and events to one address, each once', async () => {
    const buttons = [[{ label: 'Tea', value: 'tea' }]];
    const { server, bot } = await listening({
      presses: 'turn',
      onMessage: ({ text }, turn) => turn.reply({ text: `re: ${text}`, buttons }),
      onEvent: ({ kind }, turn) => turn.reply(kind),
    });
    server.say('hi');
    await expect.poll(server.texts).toEqual(['re: hi']);
    server.command('/order thé + cake');
    server.press('Tea');
    server.join();
    for (const again of server.delivered.slice()) server.deliver(...again);
    server.say('last');
    await expect
      .poll(server.texts)
      .toEqual(['re: hi', 're: /order thé + cake', 're: tea', 'join', 're: last']);
    for (const answer of await Promise.all(server.answers)) expect(answer).toEqual(OK);
    expect(server.callsTo(/connections\.open/)).toEqual([]);
    expect(bot.output()).not.toMatch(/-secret|made-up/);
  });

  it('answers 200 only for what is stored, without waiting for the handler', async () => {
    const busy = gate();
    const { server, bot } = await listening({
      backlog: { maxEvents: 2 },
      onMessage: () => busy.opened,
    });
    server.say('a');
    server.command('/b');
    server.say('c');
    const statuses = (await Promise.all(server.answers)).map(({ status }) => status);
    expect(statuses).toEqual([200, 200, 503]);
    busy.open();
    await expect.poll(() => bot.reported('ingress.completed').length).toBe(2);
    server.deliver(...server.delivered.at(-1)!);
    await expect.poll(bot.texts).toEqual(['a', '/b', 'c']);
  });

  it('takes nothing that Slack did not sign just now', async () => {
    const { server, bot, url } = await listening();
    const smuggled = String(new URLSearchParams({ ssl_check: '1', payload: EVENT }));
    const challenge = JSON.stringify({ type: 'url_verification', challenge: 'abc' });
    const cases = [
      [EVENT, {}, 400],
      [challenge, {}, 400],
      [EVENT, signForSlack(EVENT, { secret: 'wrong' }), 401],
      [EVENT, signForSlack(`${EVENT} `), 401],
      [EVENT, signForSlack(EVENT, { at: Date.now() - 360_000 }), 401],
      [EVENT, signForSlack(EVENT, { at: Date.now() + 360_000 }), 401],
      ['[]', signForSlack('[]'), 400],
      [smuggled, {}, 200],
    ] as const;
    for (const [body, headers, status] of cases)
      expect((await post(url, body, headers)).status).toBe(status);
    server.say('genuine');
    await expect.poll(bot.texts).toEqual(['genuine']);
  });

  it("answers Slack's challenge, also on a server of the application's", async () => {
    const body = JSON.stringify({ type: 'url_verification', challenge: 'abc', token: 'a-secret' });
    const headers = signForSlack(body);
    const { server, bot, url } = await listening();
    expect(await post(url, body, headers)).toMatchObject({ status: 200, text: 'abc' });
    const mount = createWebhookMount();
    const webhook = { mount, secret: SLACK_SIGNING_SECRET };
    await startChatBot(slack({ ...server.config, appToken: undefined, webhook }));
    const response = await mount.fetch(new Request(url, { method: 'POST', body, headers }));
    expect([response.status, await response.text(), bot.logged('Skipping')]).toEqual([
      200,
      'abc',
      [],
    ]);
  });

  it('gives up on a token that Slack refuses', async () => {
    const { bot } = await listening({}, { token: 'xoxb-refused' });
    expect(bot.status()).toMatchObject({ state: 'failed' });
  });

  it.each([
    [{}, /appToken: .*set "webhook"/],
    [{ appToken: SLACK_APP_TOKEN, webhook: { port: 1, secret: 'a' } }, /Leave one of them out/],
    [{ webhook: { port: 1, secret: SLACK_TOKEN } }, /Signing Secret/],
    [{ webhook: { secret: 'a' } }, /either "port"/],
  ])('names what is wrong with %j', (config, advice) => {
    expect(() => slack({ token: SLACK_TOKEN, ...config })).toThrow(advice);
  });
});
