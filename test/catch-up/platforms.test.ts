import { join } from 'node:path';
import { discord } from 'hawser/adapters/discord';
import { slack } from 'hawser/adapters/slack';
import { describe, expect, test } from 'vitest';
import { COUNTING_HANDLER } from '../support/bot.ts';
import { startChatBot } from '../support/chat-bot.ts';
import { startNode } from '../support/child.ts';
import { BOT, CHANNEL, DIRECT_CHANNEL, GUILD, startDiscord } from '../support/discord-server.ts';
import { tempFolder } from '../support/folder.ts';
import { freePort } from '../support/free-port.ts';
import { SLACK_SIGNING_SECRET } from '../support/slack-requests.ts';
import { startSlack } from '../support/slack-server.ts';
import { HOUR_MS, lastingStore } from './world.ts';

const HISTORY = /conversations\.history|GET .*\/messages\?/;
const numbered = (length: number) => Array.from({ length }, (_, index) => `missed ${index}`);

/** Returns a function that starts a bot on one store. `settled` waits until it has nothing left to do. */
function botsOf(adapter) {
  const store = lastingStore();
  return async (config) => {
    const bot = await startChatBot(adapter({ catchUpMs: HOUR_MS, ...config }), {
      store,
      onMessage() {},
    });
    async function settled(last: string) {
      await expect.poll(bot.texts).toContain(last);
      await expect.poll(async () => (await store.accounts())[0]!.inbox.backlog).toBe(0);
      return bot.texts();
    }
    return { ...bot, settled, gaps: () => bot.reported('endpoint.gap').length };
  };
}

describe('Slack', () => {
  /** A bot hears what `greet` posts and stops. `start` then starts another. */
  async function afterStop(config = {}, greet = (fake) => void fake.say('<@UBOT> hello')) {
    const fake = await startSlack();
    const startWith = botsOf(slack);
    const start = () => startWith({ ...fake.config, ...config });
    fake.say('before the first start');
    const first = await start();
    greet(fake);
    await first.settled('<@UBOT> hello');
    await first.runtime.stop();
    await expect.poll(() => fake.openLinks()).toEqual([]);
    return { fake, start };
  }

  test('reads channels and threads in order, whichever end a page comes from', async () => {
    let parent, heard;
    const { fake, start } = await afterStop({}, (slack_) => {
      parent = slack_.say('parent');
      heard = slack_.say('<@UBOT> hello', { thread_ts: parent.ts });
    });
    fake.pageSize = 3;
    for (const text of numbered(7)) {
      fake.say(text);
      fake.say(text, { thread_ts: parent.ts });
    }
    fake.say('loud', { thread_ts: parent.ts, subtype: 'thread_broadcast', reply_broadcast: true });
    fake.edit(heard, 'heard, then edited');
    const edited = fake.say('typo');
    fake.edit(edited, 'fixed');
    fake.say('own', { user: 'UBOT', bot_id: 'BBOT' });
    fake.say('other bot', { user: 'UOTHER', bot_id: 'BOTHER' });
    const bot = await start();
    // Slack's repeat of the edit, which the missed message already has.
    fake.emit({ type: 'message', subtype: 'message_changed', channel: 'C1', message: edited });
    fake.say('live');
    fake.say('live reply', { thread_ts: parent.ts });
    await bot.settled('live reply');
    const textsIn = (threadId?: string) =>
      bot.heard.filter((each) => each.conversation.threadId === threadId).map(({ text }) => text);
    expect(textsIn()).toEqual([...numbered(7), 'fixed', 'live']);
    expect(textsIn(parent.ts)).toEqual([...numbered(7), 'loud', 'live reply']);
    expect(bot.heard.filter(({ kind }) => kind !== 'message')).toEqual([]);
    expect(bot.gaps()).toBe(0);
  });

  test('follows a thread that began in the gap, and admits only mentions if so set', async () => {
    const { fake, start } = await afterStop(
      { hears: 'mentions', replyInThread: true },
      (slack_) => {
        slack_.say('direct', { channel: 'D1' });
        slack_.say('<@UBOT> hello');
      },
    );
    fake.say('chatter');
    const { ts } = fake.say('<@UBOT> question');
    fake.say('more chatter', { thread_ts: ts });
    fake.say('<@UBOT> detail', { thread_ts: ts });
    fake.say('needs no mention', { channel: 'D1' });
    const bot = await start();
    fake.say('<@UBOT> live', { thread_ts: ts });
    const texts = await bot.settled('<@UBOT> live');
    expect(texts).toContain('needs no mention');
    expect(texts.filter((text) => text !== 'needs no mention')).toEqual(
      ['question', 'detail', 'live'].map((text) => `<@UBOT> ${text}`),
    );
  });

  test('reads after a cut, but not after a refresh of the socket', async () => {
    const { fake, start } = await afterStop();
    const bot = await start();
    fake.say('first');
    await bot.settled('first');
    const reads = fake.callsTo(HISTORY).length;
    fake.disconnect('refresh_requested');
    await expect.poll(() => fake.openLinks()).toHaveLength(2);
    fake.say('second');
    await bot.settled('second');
    expect(fake.callsTo(HISTORY)).toHaveLength(reads);
    fake.cut();
    fake.say('missed');
    expect(await bot.settled('missed')).toEqual(['first', 'second', 'missed']);
    expect(bot.gaps()).toBe(0);
  });

  test('names a missing scope once, and reports the gap', async () => {
    const { fake, start } = await afterStop({ replyInThread: true });
    fake.scopes.delete('channels:history');
    fake.say('missed');
    const bot = await start();
    fake.say('live');
    expect(await bot.settled('live')).toEqual(['live']);
    expect(bot.logged('Add the scope channels:history')).toHaveLength(1);
    expect(bot.gaps()).toBe(1);
  });

  test('reads nothing by default', async () => {
    const { fake, start } = await afterStop({ catchUpMs: undefined });
    fake.say('missed');
    const bot = await start();
    fake.say('live');
    expect([await bot.settled('live'), fake.callsTo(HISTORY)]).toEqual([['live'], []]);
  });

  test('reads after downtime over HTTP, waiting out a rate limit', async () => {
    const fake = await startSlack();
    const start = botsOf(slack);
    const port = await freePort();
    const webhook = { port, path: '/slack', secret: SLACK_SIGNING_SECRET };
    const config = { ...fake.config, appToken: undefined, webhook };
    const first = await start(config);
    fake.requestUrl = `http://127.0.0.1:${port}/slack`;
    fake.say('hello');
    await first.settled('hello');
    await first.runtime.stop();
    fake.requestUrl = undefined;
    fake.say('missed');
    fake.fail(HISTORY, { status: 429, headers: { 'retry-after': '1' } });
    const bot = await start(config);
    fake.requestUrl = `http://127.0.0.1:${port}/slack`;
    fake.say('live');
    expect(await bot.settled('live')).toEqual(['missed', 'live']);
    const [refused, next] = fake.callsTo(HISTORY);
    expect(next!.at - refused!.at).toBeGreaterThanOrEqual(1000);
  });
});

describe('Discord', () => {
  /** A bot hears a server's channel and a direct chat, and stops. `start` then starts another. */
  async function afterStop() {
    const fake = await startDiscord();
    const startWith = botsOf(discord);
    const start = (config = {}) => startWith({ ...fake.config, ...config });
    const first = await start();
    fake.say('direct', { channel_id: DIRECT_CHANNEL });
    const heard = fake.say('hello');
    await first.settled('hello');
    await first.runtime.stop();
    return { fake, start, heard };
  }

  test('reads what came between two sessions, as it would have arrived', async () => {
    const { fake, start, heard } = await afterStop();
    fake.expireSessions();
    for (const text of numbered(105)) fake.say(text);
    fake.edit(heard.id, 'heard, then edited');
    const edited = fake.edit(fake.say('typo').id, 'fixed');
    fake.say('own', { author: BOT });
    fake.say('other bot', { author: { id: '5', username: 'other', bot: true } });
    fake.say('missed directly', { channel_id: DIRECT_CHANNEL });
    const bot = await start();
    await expect.poll(() => bot.status().state).toBe('open');
    // A link's preview repeats the edit.
    fake.dispatch('MESSAGE_UPDATE', edited);
    fake.say('live');
    await bot.settled('live');
    const inServer = bot.heard.filter(({ conversation }) => conversation.parent?.id === GUILD);
    expect(inServer.map(({ text }) => text)).toEqual([...numbered(105), 'fixed', 'live']);
    expect(bot.heard.filter((each) => !inServer.includes(each))).toMatchObject([
      { text: 'missed directly', conversation: { kind: 'private' } },
    ]);
    expect(bot.gaps()).toBe(0);
  });

  test('reads nothing after a resume', async () => {
    const { fake, start } = await afterStop();
    fake.say('replayed');
    const bot = await start();
    expect([await bot.settled('replayed'), fake.callsTo(HISTORY)]).toEqual([['replayed'], []]);
  });

  test('admits only what its intents would have brought', async () => {
    const { fake, start } = await afterStop();
    fake.say('chatter');
    fake.say('direct', { channel_id: DIRECT_CHANNEL });
    const { content } = fake.say(`<@${BOT.id}> hi`);
    const bot = await start({ intents: ['Guilds', 'GuildMessages'] });
    expect(await bot.settled(content)).toEqual([content]);
  });

  test.each([
    ['Read Message History', (fake) => (fake.mayReadHistory = false)],
    ['View Channel', (fake) => fake.hiddenChannels.add(CHANNEL)],
  ])('names the permission %s if it is missing, and reports the gap', async (name, deny) => {
    const { fake, start } = await afterStop();
    deny(fake);
    // Other intents need a new session.
    const bot = await start({ intents: ['GuildMessages', 'DirectMessages', 'MessageContent'] });
    fake.say('live');
    await bot.settled('live');
    expect([bot.logged(name).length, bot.gaps()]).toEqual([1, 1]);
  });

  test('goes on after a kill in the middle, although the session then resumes', async () => {
    const fake = await startDiscord();
    const script = `
      import { createRuntime } from 'hawser';
      import { discord } from 'hawser/adapters/discord';
      import { sqliteStore } from 'hawser/sqlite';
      await createRuntime({
        store: sqliteStore({ path: ${JSON.stringify(join(tempFolder(), 'bot.db'))} }),
        adapters: [discord(${JSON.stringify({ ...fake.config, catchUpMs: HOUR_MS })})],
        onMessage: ${COUNTING_HANDLER.replace('export default ', '')},
      }).start();
      console.log('started');`;
    const start = () => startNode(['--input-type=module', '--eval', script]);
    const first = start();
    await first.printed('started');
    fake.say('hello');
    await expect.poll(() => fake.texts()).toHaveLength(1);
    await first.kill();

    fake.expireSessions();
    fake.say('missed 1');
    fake.say('missed 2');
    fake.fail(HISTORY, 'hang');
    const second = start();
    await expect.poll(() => fake.callsTo(HISTORY)).toHaveLength(1);
    fake.say('live 1');
    // Events are stored in order, so the answer to this one shows that the one before is stored.
    fake.say('marker', { channel_id: DIRECT_CHANNEL });
    await expect.poll(() => fake.texts(DIRECT_CHANNEL)).toHaveLength(1);
    await second.kill();

    fake.say('live 2');
    start();
    const texts = ['hello', 'missed 1', 'missed 2', 'live 1', 'live 2'];
    await expect.poll(() => fake.texts()).toEqual(texts.map((text, n) => `#${n + 1}: ${text}`));
    expect(fake.sent(2)).toHaveLength(2);
  });
});
