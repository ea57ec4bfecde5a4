import type { MessageHandler } from 'hawser';
import { telegram } from 'hawser/adapters/telegram';
import { describe, expect, it } from 'vitest';
import { GROUP, PERSON, startTelegram } from '../support/telegram-server.ts';
import { startWatchedBot } from '../support/watched-bot.ts';

const RIVAL = { id: 99, is_bot: true, first_name: 'Rival' };
const fromBot = { chat: GROUP, from: RIVAL };
const echo: MessageHandler = ({ text }, turn) => turn.reply(text);

async function start(config = {}, handler = echo, options = {}) {
  const server = await startTelegram();
  const bot = await startWatchedBot(telegram({ ...server.config, ...config }), handler, options);
  const warnings = (about: string) =>
    bot.log.filter((line) => line.startsWith('["warn"') && line.includes(about)).length;

  /** Posts `count` messages, each once the last was dropped or answered, and counts the answers. */
  async function exchange(count: number, fields: object = fromBot) {
    const before = server.sent.length;
    for (let n = 0; n < count; n++) {
      server.post('ping', fields);
      await expect.poll(server.unconfirmed).toEqual([]);
      await expect.poll(() => server.sent.length).toBe(bot.reports('ingress.admitted').length);
    }
    return server.sent.length - before;
  }
  return { server, bot, warnings, exchange };
}

describe('what starts no turn', () => {
  it('is named in one warning for each kind, and counted', async () => {
    const { server, bot, warnings } = await start();
    const kinds = ['successful_payment', 'web_app_data', 'story', 'pinned_message', 'hologram'];
    for (const kind of kinds) {
      server.post(undefined, { [kind]: {}, has_protected_content: true });
      server.post(undefined, { [kind]: {}, chat: GROUP, reply_to_message: {} });
    }
    server.update({ callback_query: { id: '1', from: PERSON, inline_message_id: '2', data: 'x' } });
    server.join();
    server.react(server.post(undefined, { story: {} }), ['👍', '👀']);
    server.post('last');
    await expect.poll(bot.texts).toEqual(['last']);
    const named = [...kinds, 'callback_query', 'join', 'reaction'];
    expect(named.map(warnings)).toEqual(named.map(() => 1));
    expect(bot.reports('ingress.skipped')).toHaveLength(16);
  });
});

describe('other bots', () => {
  it('are heard until 20 have been answered in a minute, and again once a person speaks', async () => {
    const { exchange, warnings } = await start();
    expect(await exchange(23)).toBe(20);
    expect(warnings('hearBots')).toBe(1);
    expect(await exchange(1, { ...fromBot, chat: { ...GROUP, id: -56 } })).toBe(1);
    expect(await exchange(1, { chat: GROUP })).toBe(1);
    expect(await exchange(2)).toBe(2);
  });

  it('are counted by the minute, and heard again after a pause of one', async () => {
    let skippedMs = 0;
    const monotonic = () => Math.floor(performance.now()) + skippedMs;
    const clock = { now: Date.now, monotonic, setTimeout, clearTimeout };
    const { exchange } = await start({}, echo, { clock });
    expect(await exchange(10)).toBe(10);
    skippedMs += 30_000;
    expect(await exchange(5)).toBe(5);
    skippedMs += 30_001;
    expect(await exchange(16)).toBe(15);
    for (const pauseMs of [40_000, 40_000, 60_000]) {
      skippedMs += pauseMs;
      expect(await exchange(1)).toBe(pauseMs < 60_000 ? 0 : 1);
    }
  });

  it('are always heard while they get no answer', async () => {
    const { server, bot } = await start({}, () => {});
    for (let n = 0; n < 30; n++) server.post('news', fromBot);
    await expect.poll(() => bot.heard.length).toBe(30);
    server.post('news', fromBot);
    await expect.poll(() => bot.heard.length).toBe(31);
  });

  it('are always heard with hearBots', async () => {
    expect(await (await start({ hearBots: true })).exchange(22)).toBe(22);
  });

  it('are never heard without hearBots, though channels and anonymous administrators are', async () => {
    const { server, bot, warnings } = await start({ hearBots: false }, () => {});
    const message = server.post('bot', fromBot);
    server.update({ edited_message: { ...message, edit_date: 1 } });
    server.post('anonymous', { ...fromBot, sender_chat: GROUP });
    const chat = { id: -1002, type: 'channel', title: 'News' };
    server.update({ channel_post: { message_id: 1, date: 1, chat, from: RIVAL, text: 'post' } });
    await expect.poll(() => bot.texts().sort()).toEqual(['anonymous', 'post']);
    expect(warnings('hearBots')).toBe(1);
  });

  it('do not include anonymous administrators, however often those are answered', async () => {
    expect(await (await start()).exchange(22, { ...fromBot, sender_chat: GROUP })).toBe(22);
  });
});
