import { adapterConformance } from 'hawser/testing';
import { describe, test } from 'vitest';
import { CHATS } from '../support/chats.ts';
import { DISCORD_TOKEN, WRONG_DISCORD_TOKEN } from '../support/discord-server.ts';
import { freePort } from '../support/free-port.ts';
import { SLACK_APP_TOKEN, SLACK_TOKEN } from '../support/slack-server.ts';
import { TOKEN, WRONG_TOKEN } from '../support/telegram-server.ts';

async function telegramHook() {
  const port = await freePort();
  return { webhook: { port, url: `http://127.0.0.1:${port}`, secret: 'made-up-secret' } };
}

const catchingUp = async () => ({ catchUpMs: 86_400_000 });

const telegram = {
  start: CHATS.telegram,
  wrong: { token: WRONG_TOKEN },
  secrets: [TOKEN.split(':')[1], WRONG_TOKEN.split(':')[1], 'made-up-secret'],
};
const SLACK_SECRETS = ['socket', 'verification', 'response'].map((kind) => `${kind}-secret`);

describe.each([
  { name: 'Telegram, by polling', ...telegram },
  { name: 'Telegram, by webhook', ...telegram, more: telegramHook },
  {
    name: 'Discord',
    start: CHATS.discord,
    more: catchingUp,
    wrong: { token: WRONG_DISCORD_TOKEN },
    secrets: [DISCORD_TOKEN, WRONG_DISCORD_TOKEN, 'interaction-secret', 'press-secret'],
  },
  {
    name: 'Slack',
    start: CHATS.slack,
    more: catchingUp,
    wrong: { appToken: 'xapp-refused' },
    secrets: [SLACK_TOKEN, SLACK_APP_TOKEN, 'xapp-refused', ...SLACK_SECRETS],
  },
])('$name', ({ start, more, wrong, secrets }) => {
  test.for(adapterConformance)('$title', async ({ run }) => {
    const { adapter, post, press, shown, cause, ...chat } = await start();
    const config = { ...(chat.fullConfig ?? chat.config), ...(await more?.()) };
    const refused = adapter({ ...config, ...wrong });
    await run({ adapter: adapter(config), refused, secrets, post, press, shown, cause });
  });
});
