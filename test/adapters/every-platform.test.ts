import { expect, it } from 'vitest';
import { COUNTING_HANDLER } from '../support/bot.ts';
import { startHawser } from '../support/child.ts';
import { startDiscord } from '../support/discord-server.ts';
import { tempFolder } from '../support/folder.ts';
import { startNtfy } from '../support/ntfy.ts';
import { startOneBot } from '../support/onebot-server.ts';
import { describeWith } from '../support/programs.ts';
import { startSlack } from '../support/slack-server.ts';
import { startTelegram } from '../support/telegram-server.ts';

describeWith('ntfy', 'one handler file', () => {
  it('runs unchanged on ntfy, OneBot, Telegram, Discord and Slack at once', async () => {
    const [ntfy, onebot, telegram, discord, slack] = await Promise.all([
      startNtfy(),
      startOneBot(),
      startTelegram(),
      startDiscord(),
      startSlack(),
    ]);
    const adapters = {
      ntfy: { url: ntfy.url, topics: ['help'] },
      onebot: onebot.config,
      telegram: telegram.config,
      discord: discord.config,
      slack: slack.config,
    };
    const cwd = tempFolder({
      'bot.mjs': COUNTING_HANDLER,
      'hawser.json': JSON.stringify({ store: 'bot.db', handler: './bot.mjs', adapters }),
    });
    const bot = startHawser(['run', 'hawser.json'], { cwd });
    await bot.printed('"Running');

    for (const word of ['hello', 'again']) {
      await ntfy.publish('help', `${word} ntfy`);
      onebot.say(`${word} onebot`);
      telegram.post(`${word} telegram`);
      discord.say(`${word} discord`);
      slack.say(`${word} slack`);
    }
    const replies = async () => [
      (await ntfy.history('help')).map(({ message }) => message).filter((text) => text[0] === '#'),
      ...[onebot, telegram, discord, slack].map((server) => server.texts()),
    ];
    const expected = Object.keys(adapters).map((name) => [
      `#1: hello ${name}`,
      `#2: again ${name}`,
    ]);
    await expect.poll(replies).toEqual(expected);

    const { code, all } = await bot.kill('SIGTERM');
    expect([code, await replies()]).toEqual([0, expected]);
    expect(all).not.toMatch(/made-up|right-token|"level":"(warn|error)"/);
  });
});
