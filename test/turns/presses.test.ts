/** A second press on a question's button, as each platform and each store carries it. */
import { discord } from 'hawser/adapters/discord';
import { slack } from 'hawser/adapters/slack';
import { telegram } from 'hawser/adapters/telegram';
import { postgresStore } from 'hawser/postgres';
import { expect, test } from 'vitest';
import { aborted } from '../channels/harness.ts';
import { startChatBot } from '../support/chat-bot.ts';
import { gate } from '../support/chat-platform.ts';
import { startDiscord } from '../support/discord-server.ts';
import { describeWithPostgres } from '../support/postgres.ts';
import { startSlack } from '../support/slack-server.ts';
import { startTelegram } from '../support/telegram-server.ts';

const platforms = {
  async Telegram() {
    const server = await startTelegram();
    const press = () => server.press(server.sent[0], 'yes');
    const say = (text, more?) => server.post(text, more);
    return { texts: server.texts, say, press, adapter: telegram(server.config) };
  },
  async Discord() {
    const server = await startDiscord();
    return { ...server, press: () => server.press('Yes'), adapter: discord(server.config) };
  },
  async Slack() {
    const server = await startSlack();
    return { ...server, press: () => server.press('Yes'), adapter: slack(server.config) };
  },
};

const handlers = {
  async onMessage({ text }, turn) {
    const buttons = [[{ label: 'Yes', value: 'yes' }]];
    await turn.send(text === 'a' ? { text: 'a?', channelData: { buttons } } : `${text}?`);
    turn.reply(`${text} ${(await turn.nextControl()).text}`);
  },
  isControl: ({ text }) => text === 'no',
  onControl: (_, control) => (control.running ? control.forward() : control.reply('idle')),
  stopTimeoutMs: 0,
};

async function pressTwice({ texts, say, press, adapter }, options?) {
  const bot = await startChatBot(adapter, { ...handlers, ...options });
  await expect.poll(() => bot.status().state).toBe('open');
  say('a');
  say('b');
  await expect.poll(texts).toEqual(['a?']);
  press();
  await expect.poll(texts).toEqual(['a?', 'a yes', 'b?']);
  press();
  await expect.poll(() => bot.logged('another question').length + texts().length).toBe(4);
  say('no');
  await expect.poll(() => texts().length).toBeGreaterThan(3);
  expect(texts()[3]).toBe('b no');
}

test.each(Object.keys(platforms))('does not answer the next question on %s', async (name) =>
  pressTwice(await platforms[name]()),
);

describeWithPostgres('on PostgreSQL', (server) => {
  test('a second press does not answer the next question', async () =>
    pressTwice(await platforms.Discord(), { store: postgresStore(server.fresh()) }));

  test('an answer that comes before the rerun is kept for it', async () => {
    const { texts, say, press, adapter } = await platforms.Telegram();
    const [options, busy] = [server.fresh(), gate()];
    const boot = (work, more?) =>
      startChatBot(adapter, {
        ...handlers,
        ...more,
        store: postgresStore(options),
        onMessage: (message, turn) =>
          message.text === 'work' ? work(turn) : handlers.onMessage(message, turn),
      });
    const first = await boot((turn) => aborted(turn.signal));
    say('work', { chat: { id: 99, type: 'private' } });
    say('a');
    await expect.poll(() => first.reported('sender.sent')).toHaveLength(1);
    await first.runtime.stop();
    const second = await boot(() => busy.opened, { concurrency: 1 });
    press();
    await expect.poll(() => second.reported('ingress.admitted')).not.toEqual([]);
    await expect.poll(() => second.status().inbox.backlog).toBe(3);
    busy.open();
    await expect.poll(texts).toEqual(['a?', 'a yes']);
  });
});
