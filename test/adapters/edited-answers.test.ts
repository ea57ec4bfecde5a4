/** An edit of an earlier "yes" approves nothing, on each platform that reports edits. */
import { discord } from 'hawser/adapters/discord';
import { slack } from 'hawser/adapters/slack';
import { telegram } from 'hawser/adapters/telegram';
import { expect, it } from 'vitest';
import { startDiscord } from '../support/discord-server.ts';
import { startSlack } from '../support/slack-server.ts';
import { startTelegram } from '../support/telegram-server.ts';
import { startWatchedBot } from '../support/watched-bot.ts';

const platforms = {
  async Telegram() {
    const server = await startTelegram();
    const edit = (message) =>
      server.update({ edited_message: { ...message, edit_date: message.date } });
    return { adapter: telegram(server.config), say: (text) => server.post(text), edit };
  },
  async Discord() {
    const server = await startDiscord();
    const edit = ({ id }) => server.edit(id, 'yes');
    return { adapter: discord(server.config), say: server.say, edit };
  },
  async Slack() {
    const server = await startSlack();
    const edit = (message) => server.edit(message, 'Yes');
    return { adapter: slack(server.config), say: server.say, edit };
  },
};

it.each(Object.entries(platforms))('on %s', async (_, start) => {
  const { adapter, say, edit } = await start();
  const answers = [];
  const bot = await startWatchedBot(
    adapter,
    async (__, turn) => {
      await turn.send('Sure?');
      answers.push((await turn.nextControl()).text);
    },
    { isControl: ({ text }) => text !== 'go', onControl: (__, control) => control.forward() },
  );
  const ask = async (count) => {
    say('go');
    await expect.poll(() => bot.reports('sender.sent')).toHaveLength(count);
  };
  await ask(1);
  const yes = say('yes');
  await ask(2);
  edit(yes);
  await expect.poll(() => answers.length > 1 || bot.log.join().includes('an edit')).toBe(true);
  say('no');
  await expect.poll(() => answers).toEqual(['yes', 'no']);
});
