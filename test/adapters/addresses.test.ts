/** What each adapter makes of an address, which has an id and perhaps a kind, and never a parent. */
import { discord } from 'hawser/adapters/discord';
import { feed } from 'hawser/adapters/feed';
import { local } from 'hawser/adapters/local';
import { ntfy } from 'hawser/adapters/ntfy';
import { onebot } from 'hawser/adapters/onebot';
import { slack } from 'hawser/adapters/slack';
import { telegram } from 'hawser/adapters/telegram';
import { webhook } from 'hawser/adapters/webhook';
import { describe, expect, it } from 'vitest';
import { silentLogger } from '../../src/core/logger.ts';
import { startChatBot } from '../support/chat-bot.ts';
import { CHANNEL, DIRECT_CHANNEL, DISCORD_TOKEN, startDiscord } from '../support/discord-server.ts';
import { startOneBot } from '../support/onebot-server.ts';
import { SECRET } from '../support/signers.ts';
import { SLACK_APP_TOKEN, SLACK_TOKEN, startSlack } from '../support/slack-server.ts';
import { startTelegram, TOKEN } from '../support/telegram-server.ts';

const DIRECT_MESSAGES = '-2002147483649';

/** Never started. */
const adapters = {
  telegram: telegram({ token: TOKEN }),
  slack: slack({ token: SLACK_TOKEN, appToken: SLACK_APP_TOKEN }),
  discord: discord({ token: DISCORD_TOKEN }),
  onebot: onebot({ url: 'ws://127.0.0.1:1' }),
  ntfy: ntfy({ url: 'http://127.0.0.1:1', topics: ['a'] }),
  feed: feed({ url: 'ws://127.0.0.1:1' }),
  webhook: webhook({ port: 1, secret: SECRET }),
  local: local(),
};
const planOf = async (name: string) => (await adapters[name].plan(silentLogger))[0];

it.each([
  ['telegram', '7', 'private'],
  ['telegram', '-999999999999', 'group'],
  ['telegram', '-1001234567890', undefined],
  ['telegram', DIRECT_MESSAGES, 'group'],
  ['telegram', '@news', undefined],
  ['slack', 'D1', 'private'],
  ['slack', 'C1', 'channel'],
  ['slack', 'G1', 'channel'],
  ['slack', 'UADA', undefined],
  ['slack', 'Design', undefined],
  ['discord', CHANNEL, undefined],
  ['onebot', '42', undefined],
])('on %s, the kind of %s is %s', async (name, id, kind) => {
  expect((await planOf(name)).kindOf(id)).toBe(kind);
});

it.each(Object.keys(adapters))('%s says whether it names authors and kinds', async (name) => {
  const { anonymous = false, kindOf } = await planOf(name);
  const isChat = ['telegram', 'slack', 'discord', 'onebot'].includes(name);
  expect([anonymous, kindOf !== undefined]).toEqual([!isChat, isChat]);
});

describe.each(['a kind', 'no kind'])('a send to an address with %s', (given) => {
  async function connect(adapter) {
    const { sender, status } = await startChatBot(adapter);
    await expect.poll(() => status().state).toBe('open');
    return (kind: string, to: string, threadId?: string) => {
      const conversation = given === 'a kind' ? { kind, id: to, threadId } : undefined;
      return sender.send.text({ to, threadId, conversation, text: 'hi', idempotencyKey: to });
    };
  }

  it('reaches its chat and topic on Telegram', async () => {
    const server = await startTelegram();
    const send = await connect(telegram(server.config));
    await send('private', '7');
    await send('group', '-1009', '12');
    await send('group', DIRECT_MESSAGES, '7');
    expect(server.paramsOf('sendMessage')).toMatchObject([
      { chat_id: '7' },
      { chat_id: '-1009', message_thread_id: 12 },
      { chat_id: DIRECT_MESSAGES, direct_messages_topic_id: 7 },
    ]);
  });

  it('reaches its channel on Discord', async () => {
    const server = await startDiscord();
    const send = await connect(discord(server.config));
    await send('channel', CHANNEL);
    await send('private', DIRECT_CHANNEL);
    expect([server.texts(), server.texts(DIRECT_CHANNEL)]).toEqual([['hi'], ['hi']]);
  });

  it('reaches its thread or user on Slack', async () => {
    const server = await startSlack();
    const send = await connect(slack(server.config));
    await send('channel', 'C1', '1.1');
    await send('private', 'UADA');
    expect([server.posts(), server.texts('D1')]).toMatchObject([[{ thread_ts: '1.1' }], ['hi']]);
  });

  it('reaches a group or a person on OneBot, which a bare number does not tell apart', async () => {
    const server = await startOneBot();
    const send = await connect(onebot(server.config));
    const hasKind = given === 'a kind';
    await send('group', hasKind ? '42' : 'group:42');
    await send('private', hasKind ? '43' : 'private:43');
    expect(server.sent.map(({ group_id, user_id }) => String(group_id ?? `to ${user_id}`))).toEqual(
      ['42', 'to 43'],
    );
    await expect(send('channel', '42')).rejects.toThrow(/give the address its kind/);
  });
});
