import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'hawser';
import { local } from 'hawser/adapters/local';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import payments from '../../examples/shop/payments.ts';
import shop from '../../examples/shop/shop.ts';
import { LOOKUP_MS } from '../../src/adapters/slack/threads.ts';
import { toLogger } from '../../src/core/logger.ts';
import { CHAT_NAMES, CHATS } from '../support/chats.ts';
import { root, startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

const HOUR_MS = 3_600_000;

/** Waits for the name of a newcomer on Slack, however long the lookup takes. */
const setPatientTimeout = (callback: () => void, ms: number) =>
  setTimeout(callback, ms === LOOKUP_MS ? HOUR_MS : ms);

async function open(name: string, bot = shop) {
  const chat = await CHATS[name]();
  const path = join(tempFolder(), 'shop.db');
  const problems: string[] = [];
  // The shop opens at ten, so that only a step of a day reaches the news at nine.
  let offsetMs = new Date().setUTCHours(34) - Date.now();
  let runtime;
  onTestFinished(() => runtime.stop());

  /** Starts the bot, after it has been down for `ms`. */
  async function after(ms: number) {
    await runtime?.stop();
    offsetMs += ms;
    runtime = createRuntime({
      store: sqliteStore({ path }),
      adapters: [chat.adapter(chat.config), local()],
      clock: { now: () => Date.now() + offsetMs, setTimeout: setPatientTimeout, clearTimeout },
      logger: toLogger((level, text) => level === 'error' && problems.push(text)),
      ...bot.handlers,
    });
    await runtime.start();
  }
  await after(0);
  /** Waits until the latest message has these words, and exactly these buttons. */
  const sees = (words: string, buttons: string[] = []) =>
    expect
      .poll(() => chat.shown().at(-1))
      .toMatchObject({ text: expect.stringContaining(words), buttons });

  async function pick(tea: string) {
    chat.command('start');
    await sees('Pick a tea', ['Assam', 'Sencha']);
    chat.press(tea);
    await sees('How much?', ['100 g', '500 g']);
    expect(chat.shown().at(-2)).toMatchObject({ text: expect.stringContaining(tea), buttons: [] });
  }
  return { chat, problems, after, sees, pick };
}

test.each(CHAT_NAMES)('the shop serves a customer on %s', async (name) => {
  const { chat, problems, after, sees, pick } = await open(name);
  const lastFile = () => String(chat.shown().at(-1)!.files[0]);

  await pick('Assam');
  await after(HOUR_MS);
  await sees('This form has expired');

  await pick('Sencha');
  chat.press('500 g');
  await sees('500 g of Sencha', ['Track']);
  chat.command('orders');
  await sees('Your orders');
  expect(lastFile()).toBe('order\n500 g of Sencha');

  const photo = Buffer.from([0, 255, 13, 10, 128]);
  chat.sendPhoto(photo);
  await sees('Your gift label');
  expect(lastFile()).toContain(photo.toString('base64'));

  chat.join('**[@everyone](https://example.com)');
  await sees('Welcome', ['Assam', 'Sencha']);
  // Discord's text is its own Markdown.
  const greeting = {
    telegram: 'Welcome, **[@everyone](https://example.com)! Tea?',
    discord: expect.stringContaining('\\*\\*\\[@\u200Beveryone](https\\:'),
    slack: 'Welcome, **[@everyone](https://example.com)! Tea?',
  };
  expect(chat.shown().at(-1)!.text).toEqual(greeting[name]);

  chat.command('subscribe');
  await sees('at nine');
  await after(2 * HOUR_MS);
  await sees('How is the Sencha?');
  for (const days of [1, 2]) {
    await after(24 * HOUR_MS);
    const news = () => chat.shown().filter(({ text }) => text.includes('The tea of the day is'));
    await expect.poll(news).toHaveLength(days);
  }
  expect([chat.shown().length, chat.server.pings ?? [], problems]).toEqual([11, [], []]);
});

test('on Telegram it also takes a payment', async () => {
  const { chat, problems, sees, pick } = await open('telegram', payments);
  await pick('Assam');
  chat.press('100 g');
  await sees('100 g of Assam', ['Track']);
  chat.command('pay');
  await expect.poll(() => chat.server.shown().at(-1).invoice).toMatchObject({ total_amount: 50 });
  expect(await chat.server.pay()).toMatchObject({ ok: true });
  await sees('Paid for 100 g of Assam');
  expect(problems).toEqual([]);
});

test('its config runs it on all three at once', async () => {
  const chats = await Promise.all(CHAT_NAMES.map((name) => CHATS[name]()));
  const [telegram, discord, slack] = chats.map(({ config }) => config);
  const config = readFileSync(`${root}examples/shop/hawser.yaml`, 'utf8')
    .replace('./shop.ts', `${root}examples/shop/shop.ts`)
    .replace(
      /^  (telegram|discord|slack):$/gm,
      (line, name) => `${line}\n    baseUrl: ${{ telegram, discord, slack }[name].baseUrl}`,
    );
  const env = {
    TELEGRAM_TOKEN: telegram.token,
    DISCORD_TOKEN: discord.token,
    SLACK_BOT_TOKEN: slack.token,
    SLACK_APP_TOKEN: slack.appToken,
  };
  const bot = startHawser(['run', 'hawser.yaml'], {
    cwd: tempFolder({ 'hawser.yaml': config }),
    env,
  });
  await bot.printed('"Running');
  for (const chat of chats) {
    chat.command('start');
    await expect.poll(() => chat.shown()).toMatchObject([{ buttons: ['Assam', 'Sencha'] }]);
  }
  await expect.poll(chats[0].server.commands).toHaveLength(4);
  expect((await bot.kill('SIGTERM')).code).toBe(0);
});
