import { defineAdapter, type MessageHandler } from 'hawser';
import { telegram, type TelegramClient } from 'hawser/adapters/telegram';
import { createWebhookMount } from 'hawser/transports';
import { TelegramServer } from 'telegram-test-api/lib/telegramServer.js';
import { describe, expect, it, onTestFinished } from 'vitest';
import { deferred, fail } from '../endpoint/harness.ts';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { post } from '../support/signers.ts';
import { faults, FORUM, GROUP, PERSON, PRIVATE } from '../support/telegram-server.ts';
import { startTelegram, TOKEN, WRONG_TOKEN } from '../support/telegram-server.ts';
import { createUnstarted, startWatchedBot } from '../support/watched-bot.ts';

async function start(handler?: MessageHandler, config = {}) {
  const server = await startTelegram();
  const bot = await startWatchedBot(telegram({ ...server.config, ...config }), handler);
  return { server, bot };
}

/** For tests that go through several reconnects. */
async function startImpatient() {
  const server = await startTelegram();
  const adapter = defineAdapter({
    id: 'telegram',
    capabilities: telegram.capabilities,
    schema: telegram.schema,
    create: async (context) => ({
      ...(await telegram.create(context)),
      reconnect: { initialIntervalMs: 20, maxIntervalMs: 20, jitterMs: 0 },
    }),
  });
  return { server, bot: await startWatchedBot(adapter(server.config)) };
}

describe('messages', () => {
  it('gives each its chat, topic, author and quote', async () => {
    const { server, bot } = await start();
    const first = server.post('hello', { date: 1700 });
    const topic = { chat: FORUM, is_topic_message: true, message_thread_id: 3 };
    server.post('topic', {
      ...topic,
      reply_to_message: { message_id: 3, forum_topic_created: {} },
    });
    server.post('chain', { chat: GROUP, message_thread_id: 1, reply_to_message: first });
    const channel = { id: -1002, type: 'channel', title: 'News' };
    server.update({
      channel_post: { message_id: 1, date: 1, chat: channel, sender_chat: channel, text: 'news' },
    });
    await expect.poll(() => bot.heard.length).toBe(4);
    const heard = Object.fromEntries(bot.heard.map((message) => [message.text, message]));
    expect(heard).toMatchObject({
      hello: {
        id: '1',
        conversation: { kind: 'private', id: '7' },
        author: { id: '7', displayName: 'Test User' },
        timestamp: 1_700_000,
        raw: { update_id: 1000, message: first },
      },
      topic: {
        conversation: { kind: 'group', id: '-1009', threadId: '3' },
        segments: [{ type: 'text' }],
      },
      chain: { segments: [{ type: 'reply', data: { id: '1', text: 'hello' } }, { type: 'text' }] },
      news: { conversation: { kind: 'channel' }, author: { id: '-1002', displayName: 'News' } },
    });
    expect(heard.chain.conversation.threadId).toBeUndefined();
  });

  it('hears a repeated message once, and each edit of it', async () => {
    const { server, bot } = await start();
    const message = server.post('one');
    server.update({ message });
    for (const text of ['two', 'three']) {
      server.update({ edited_message: { ...message, text, edit_date: message.date } });
    }
    await expect.poll(bot.texts).toEqual(['one', 'two', 'three']);
  });

  it('confirms what starts no turn, and says so once for an unknown kind', async () => {
    const { server, bot } = await start();
    server.update({ hologram: {} });
    server.update({ hologram: {} });
    server.update({ message: { text: 'no chat' } });
    server.post(undefined, { new_chat_members: [PERSON] });
    server.post(undefined, { location: { latitude: 1, longitude: 2 } });
    await expect.poll(server.unconfirmed).toEqual([]);
    await expect.poll(() => bot.heard).toMatchObject([{ segments: [{ type: 'location' }] }]);
    expect(bot.log.filter((line) => line.includes('hologram'))).toHaveLength(1);
    expect(bot.log.join()).toContain('cannot be read');
  });

  it('admits a press as a control event with its value, and answers it after the commit', async () => {
    const server = await startTelegram();
    const stored = deferred();
    const admitted: unknown[] = [];
    const [plan] = await telegram(server.config).plan(console);
    const { receive } = await plan.create({
      ...plan,
      within: (_ms, work) => work(new AbortController().signal),
      ingress: { scopeTo() {}, admit: (message) => (admitted.push(message), stored.promise) },
    } as never);
    const message = { message_id: 5, date: 0, chat: PRIVATE };
    const update = {
      update_id: 1,
      callback_query: { id: '99', from: PERSON, message, data: 'yes' },
    };
    const received = receive!({ data: JSON.stringify(update) }, undefined as never);
    await fetch(`${server.url}/bot${TOKEN}/getMe`);
    expect(admitted).toMatchObject([
      { id: '5:99', control: true, text: 'yes', conversation: { id: '7' }, author: { id: '7' } },
    ]);
    expect(server.paramsOf('answerCallbackQuery')).toEqual([]);
    stored.resolve();
    await received;
    await expect
      .poll(() => server.paramsOf('answerCallbackQuery'))
      .toEqual([{ callback_query_id: '99' }]);
  });

  it('gives attachments as references that resolve to bytes, never to an address', async () => {
    const { server, bot } = await start();
    server.files.set('large', Buffer.from('picture')).set('huge', Buffer.alloc(21 * 1024 * 1024));
    server.post(undefined, {
      caption: 'look',
      photo: [{ file_id: 'small' }, { file_id: 'large' }],
    });
    server.post(undefined, { document: { file_id: 'huge', file_name: 'a.zip', file_size: 9 } });
    server.post(undefined, { voice: { file_id: 'gone', mime_type: 'audio/ogg' } });
    await expect.poll(bot.texts).toEqual(['look', '', '']);
    const attachments = bot.heard.map(({ segments }) => segments.at(-1)!);
    expect(attachments).toEqual([
      { type: 'image', data: { media: { kind: 'file', value: 'large', mime_type: 'image/jpeg' } } },
      {
        type: 'file',
        data: { media: { kind: 'file', value: 'huge', file_name: 'a.zip', size: 9 } },
      },
      { type: 'audio', data: { media: { kind: 'file', value: 'gone', mime_type: 'audio/ogg' } } },
    ]);
    const { conversation } = bot.heard[0];
    const results = await Promise.all(
      attachments.map(({ data }) =>
        bot.runtime.resolveContent({ kind: 'media', conversation, ...data } as never),
      ),
    );
    expect(results).toMatchObject([
      { status: 'resolved', value: { kind: 'base64', value: btoa('picture'), size: 7 } },
      { status: 'unsupported', code: 'file_too_large' },
      { status: 'not_found' },
    ]);
    expect(JSON.stringify(results)).not.toContain(TOKEN);
  });
});

describe('buttons', () => {
  it('lets a press reach the turn that waits for it', async () => {
    const server = await startTelegram();
    const buttons = [[{ label: 'Yes', value: 'approve' }]];
    await startWatchedBot(
      telegram(server.config),
      async (_message, turn) => {
        await turn.send({ text: 'Sure?', channelData: { buttons } });
        turn.reply(`You chose ${(await turn.nextControl())?.text}`);
      },
      { onControl: (_message, control) => control.forward() },
    );
    server.post('deploy');
    await expect.poll(server.texts).toEqual(['Sure?']);
    server.press(server.sent[0], 'approve');
    await expect.poll(server.texts).toEqual(['Sure?', 'You chose approve']);
  });
});

describe('polling', () => {
  it('confirms an update only after its commit, and without waiting for its turn', async () => {
    const [stored, handled] = [deferred(), deferred()];
    const { server, bot } = await start(() => handled.promise);
    let isAppending = false;
    bot.appends.before = () => ((isAppending = true), stored.promise);
    server.post('hello');
    await expect.poll(() => isAppending).toBe(true);
    await fetch(`${server.url}/bot${TOKEN}/getMe`);
    expect(server.paramsOf('getUpdates').filter(({ offset }) => offset)).toEqual([]);
    stored.resolve();
    await expect.poll(server.unconfirmed).toEqual([]);
    handled.resolve();
  });

  it('leaves with Telegram what does not fit the backlog, and loses or reorders none', async () => {
    const server = await startTelegram();
    const handled = deferred();
    const texts = ['a', 'b', 'c', 'd'];
    for (const text of texts) server.post(text);
    const bot = await startWatchedBot(telegram(server.config), () => handled.promise, {
      backlog: { maxEvents: 2 },
    });
    await expect.poll(() => bot.status().refused).toBeGreaterThan(0);
    expect(server.unconfirmed()).toHaveLength(4);
    handled.resolve();
    await expect.poll(bot.texts).toEqual(texts);
  });

  it('hears updates whose ids restart lower, or repeat', async () => {
    const { server, bot } = await start(undefined, { pollWaitMs: 1000 });
    server.post('before');
    await expect.poll(server.unconfirmed).toEqual([]);
    await expect.poll(() => server.paramsOf('getUpdates').at(-1)?.offset).toBeUndefined();
    server.restartIdsAt(999);
    server.post('lower');
    server.post('the same');
    await expect.poll(bot.texts).toEqual(['before', 'lower', 'the same']);
    expect(server.paramsOf('getUpdates')[0].allowed_updates).toContain('callback_query');
  });

  it('gives up on a refused token, and says where to get another', async () => {
    const { bot } = await start(undefined, { token: WRONG_TOKEN });
    expect(bot.status()).toMatchObject({
      state: 'failed',
      error: { code: 'credentials_refused', message: expect.stringContaining('@BotFather') },
    });
    expect(bot.output()).not.toContain('made-up');
  });

  it('names a rival that keeps polling, and recovers when it has gone', async () => {
    const { server, bot } = await startImpatient();
    const codes = () => bot.reports('endpoint.state').map(({ error }) => error?.code);
    for (let round = 0; round < 3; round++) {
      await expect.poll(() => bot.status().state === 'open' && server.isHoldingPoll()).toBe(true);
      const rival = fetch(`${server.url}/bot${TOKEN}/getUpdates?timeout=30`);
      expect((await rival).status).toBe(409);
    }
    expect([...new Set(codes().filter(Boolean))]).toEqual(['poll_conflict', 'rival_poller']);
    expect(bot.status()).toMatchObject({
      healthy: false,
      error: { message: expect.stringContaining('Stop it') },
    });
    server.post('alone again');
    await expect.poll(bot.texts).toEqual(['alone again']);
  });

  it('names a registered webhook, leaves it there, and polls once it is removed', async () => {
    const { server, bot } = await startImpatient();
    const { url } = await serve((_request, response) => response.end());
    await post(`${server.url}/bot${TOKEN}/setWebhook`, JSON.stringify({ url }));
    await expect.poll(() => bot.log.join()).toContain('"error","Telegram sends the updates');
    expect(bot.status().error).toMatchObject({
      code: 'webhook_registered',
      message: expect.stringContaining('deleteWebhook'),
    });
    expect(server.paramsOf('deleteWebhook')).toEqual([]);
    await fetch(`${server.url}/bot${TOKEN}/deleteWebhook`);
    server.post('hello');
    await expect.poll(bot.texts).toEqual(['hello']);
  });

  it('stays away for the retry_after of a 429', async () => {
    const server = await startTelegram();
    server.fail('getUpdates', faults.rateLimit(120));
    const before = Date.now();
    const bot = await startWatchedBot(telegram(server.config));
    expect(bot.status().nextRetryAt).toBeGreaterThanOrEqual(before + 120_000);
  });

  it.each([
    ['a page with status 502', faults.proxyPage(502), 'any proxy'],
    ['a page with status 403', faults.proxyPage(403), 'any proxy'],
    ['a page with status 200', faults.proxyPage(200), 'any proxy'],
    ['a lost answer', faults.loseAnswer, 'Cannot connect'],
  ])('polls again after %s', async (_, fault, advice) => {
    const server = await startTelegram();
    server.post('hello');
    server.fail('getUpdates', fault);
    const bot = await startWatchedBot(telegram(server.config));
    await expect.poll(bot.texts).toEqual(['hello']);
    expect(bot.log.join()).toContain(advice);
    expect(bot.output()).not.toMatch(/made-up|<html>/);
  });

  it('uses the fetch that it is given, and hides the token in its errors', async () => {
    const broken = async (url: unknown) => fail(new Error(`cannot fetch ${String(url)}`));
    const { server, bot } = await start(undefined, { fetch: broken });
    expect(bot.status().error?.message).toContain('cannot fetch');
    expect(bot.output()).not.toContain('made-up');
    const { client } = await createUnstarted(telegram({ ...server.config, fetch: broken }));
    const error = await (client as TelegramClient).call('getMe').catch((thrown: Error) => thrown);
    expect(error.message).toContain('cannot fetch');
    expect([error.message, error.stack, error.cause].join()).not.toContain('made-up');
  });
});

describe('by webhook', () => {
  const update = JSON.stringify({
    update_id: 1,
    message: { message_id: 1, date: 1, chat: PRIVATE, text: 'hello' },
  });
  const secretToken = (secret: string) => ({ 'x-telegram-bot-api-secret-token': secret });

  it('registers its address and secret, and stays registered after a stop', async () => {
    const port = await freePort();
    const webhook = { port, path: '/tg', url: `http://127.0.0.1:${port}/tg`, secret: 'shared' };
    const { server, bot } = await start((message, turn) => turn.reply(message.text), { webhook });
    server.post('hello');
    await expect.poll(server.texts).toEqual(['hello']);
    await bot.runtime.stop();
    expect(server.webhook()).toMatchObject({ secret_token: 'shared', max_connections: 1 });
    expect(server.paramsOf('getUpdates')).toEqual([]);
  });

  it('stores nothing forged, unreadable or oversized, and answers 503 when it cannot store', async () => {
    const mount = createWebhookMount();
    const { url } = await serve(mount.node);
    const { server, bot } = await start(undefined, { webhook: { mount, secret: ['new', 'old'] } });
    const statusOf = async (body: string, headers = {}) => (await post(url, body, headers)).status;
    expect(await statusOf(update)).toBe(401);
    expect(await statusOf(update, secretToken('guess'))).toBe(401);
    expect(await statusOf('<html>', secretToken('new'))).toBe(400);
    expect(await statusOf(update + ' '.repeat(1024 * 1024), secretToken('new'))).toBe(413);
    bot.appends.before = fail;
    expect(await statusOf(update, secretToken('new'))).toBe(503);
    expect(bot.reports('ingress.admitted')).toEqual([]);
    bot.appends.before = undefined;
    expect(await statusOf(update, secretToken('old'))).toBe(204);
    await expect.poll(bot.texts).toEqual(['hello']);
    expect(server.paramsOf('setWebhook')).toEqual([]);
  });

  it('gives up on a refused token', async () => {
    const webhook = { mount: createWebhookMount(), secret: 'shared' };
    const { bot } = await start(undefined, { token: WRONG_TOKEN, webhook });
    expect(bot.status()).toMatchObject({ state: 'failed', error: { code: 'credentials_refused' } });
  });
});

describe('configuration', () => {
  it('names a mistake without repeating the token', () => {
    expect(() => telegram({ token: `bot${TOKEN}` })).toThrow(/^(?!.*made-up).*@BotFather alone/s);
    expect(() => telegram({ token: TOKEN, baseUrl: 'http://a:b@127.0.0.1' })).toThrow('password');
    expect(() => telegram({ token: TOKEN, webhook: { secret: 'a' } })).toThrow('either "port"');
    expect(() => telegram({ token: TOKEN, webhook: { port: 1, secret: 'a b' } })).toThrow(
      'letters',
    );
  });

  it('takes a token with a line break, and an address with a slash', async () => {
    const server = await startTelegram();
    const bot = await startWatchedBot(telegram({ token: `${TOKEN}\n`, baseUrl: `${server.url}/` }));
    expect(bot.status().state).toBe('open');
  });
});

describe.each(['polling', 'webhook'])('against telegram-test-api, by %s', (mode) => {
  it('answers a user, with buttons', async () => {
    const server = new TelegramServer({ host: '127.0.0.1', port: await freePort() });
    await server.start();
    // That server sends no secret token, so a route in front of the mount adds it.
    const mount = createWebhookMount();
    const front = await serve((request, response) => {
      request.headers['x-telegram-bot-api-secret-token'] = 'shared';
      mount.node(request, response);
    });
    const webhook = mode === 'webhook' ? { mount, url: front.url, secret: 'shared' } : undefined;
    onTestFinished(() => server.stop().then(() => {}));
    await startWatchedBot(
      telegram({ token: TOKEN, baseUrl: server.config.apiURL, webhook }),
      ({ text }, turn) =>
        turn.reply({
          text: `got ${text}`,
          channelData: { buttons: [[{ label: 'Yes', value: 'y' }]] },
        }),
    );
    const user = server.getClient(TOKEN, { chatId: 12, timeout: 30_000, interval: 10 });
    await user.sendMessage(user.makeMessage('hello'));
    await expect
      .poll(() => server.storage.botMessages.map(({ message }) => message))
      .toMatchObject([
        {
          chat_id: '12',
          text: 'got hello',
          reply_markup: { inline_keyboard: [[{ text: 'Yes', callback_data: 'y' }]] },
        },
      ]);
  });
});
