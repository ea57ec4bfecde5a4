/** What a question needs of a platform's buttons: where a press arrives, and their removal. */
import { discord } from 'hawser/adapters/discord';
import { slack } from 'hawser/adapters/slack';
import { telegram } from 'hawser/adapters/telegram';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { CHANNEL, DIRECT_CHANNEL, startDiscord } from '../support/discord-server.ts';
import { startSlack } from '../support/slack-server.ts';
import { DIRECT, FORUM, GROUP, PERSON, startTelegram } from '../support/telegram-server.ts';
import { createUnstarted } from '../support/watched-bot.ts';

const VALUE = `hawser:${'k'.repeat(20)}:0`;
const buttons = [[{ label: 'Yes', value: VALUE }]];

/** A bot that answers what `say` posts with a question. */
async function ask(adapter, say: () => unknown, more = {}) {
  const payload = { text: 'Sure?', ...more, channelData: { buttons, ...more.channelData } };
  const receipts = [];
  const bot = await startChatBot(adapter, {
    onMessage: ({ text }, turn) => text === 'ask' && turn.reply(payload),
  });
  bot.runtime.events$.subscribe(
    ({ type, receipt }) => type === 'sender.sent' && receipts.push(receipt),
  );
  say();
  await expect.poll(() => receipts.length).toBe(1);
  const { conversation } = bot.heard[0]!;
  const target = {
    to: conversation.id,
    threadId: conversation.threadId,
    messageId: receipts[0].primaryPlatformMessageId,
  };
  const part = { kind: 'payload', text: payload.text, payload };
  return {
    ...bot,
    remove: () => bot.sender.buttons!.remove!({ ...target, part }),
    deleteQuestion: () => bot.sender.delete!(target),
    async expectPress(author: string) {
      const { kind, id, threadId } = conversation;
      const presses = () => bot.offered.filter(({ control }) => control);
      await expect.poll(presses).toMatchObject([{ text: VALUE, author: { id: author } }]);
      const { conversation: pressed } = presses()[0]!;
      expect([pressed.kind, pressed.id, pressed.threadId]).toEqual([kind, id, threadId]);
    },
  };
}

describe('a question on Telegram', () => {
  const places = {
    'a private chat': {},
    'a group': { chat: GROUP },
    'a topic': { chat: FORUM, is_topic_message: true, message_thread_id: 12 },
    "a channel's direct messages": { chat: DIRECT, direct_messages_topic: { topic_id: 7 } },
  };
  const ephemeral = { chat: FORUM, message_id: 0, ephemeral_message_id: 3 };

  it.each([...Object.entries(places), ['an ephemeral thread', ephemeral]])(
    'in %s hears its press, and loses only its buttons',
    async (_place, fields) => {
      const server = await startTelegram();
      const bot = await ask(telegram(server.config), () => server.post('ask', fields), {
        text: '<b>Sure</b>, @ada?',
        channelData: { parseMode: 'HTML' },
      });
      server.pressLabel('Yes');
      await bot.expectPress(String(PERSON.id));
      const before = structuredClone(server.sent[0]);
      await bot.remove();
      await bot.remove();
      expect(server.sent).toEqual([{ ...before, reply_markup: undefined }]);
      await bot.deleteQuestion();
      await bot.remove();
    },
  );

  it.each(Object.entries(places))(
    'in %s hears its press when Telegram no longer describes the message',
    async (_place, fields) => {
      const server = await startTelegram();
      const bot = await ask(telegram(server.config), () => server.post('ask', fields));
      server.pressLabel('Yes', { isOld: true });
      await bot.expectPress(String(PERSON.id));
    },
  );

  it('has no buttons if the config takes no presses', async () => {
    const { config } = await startTelegram();
    const { message } = await createUnstarted(telegram({ ...config, updates: ['message'] }));
    expect(message!.buttons).toBeUndefined();
  });
});

describe('a question on Discord', () => {
  it.each([
    ['a channel', CHANNEL],
    ['a thread', '600000000000000002'],
    ['a direct chat', DIRECT_CHANNEL],
  ])('in %s hears its press, and loses only its buttons', async (_place, channel_id) => {
    const server = await startDiscord();
    const bot = await ask(discord(server.config), () => server.say('ask', { channel_id }), {
      text: 'Sure, @everyone?',
      mediaUrls: ['https://example.org/a.png', 'data:text/plain;base64,aGk='],
    });
    server.press('Yes', channel_id);
    await bot.expectPress('800000000000000001');
    const { content, embeds, attachments } = server.posts(channel_id)[0]!;
    await bot.remove();
    await bot.remove();
    expect(server.posts(channel_id)).toMatchObject([
      { content, embeds, attachments, components: [] },
    ]);
    expect(server.pings).toEqual([]);
    await bot.deleteQuestion();
    await bot.remove();
  });
});

describe('a question on Slack', () => {
  it.each([
    ['a channel', { channel: 'C1' }, {}],
    ['a direct chat', { channel: 'D1' }, {}],
    ['a thread', { channel: 'C1', thread_ts: '1.1' }, {}],
    ['a thread of a direct chat', { channel: 'D1', thread_ts: '1.1' }, {}],
    ['a channel that is answered in threads', { channel: 'C1' }, { replyInThread: true }],
  ])('in %s hears its press, and loses only its buttons', async (_place, fields, config) => {
    const server = await startSlack();
    const bot = await ask(slack({ ...server.config, ...config }), () => server.say('ask', fields), {
      text: `Sure, <!channel> & @here? ${'Very long. '.repeat(300)}`,
      mediaUrls: ['https://example.org/a.png', 'https://example.org/a.pdf'],
    });
    server.press('Yes', fields.channel);
    await bot.expectPress('UADA');
    const { text, blocks } = server.posts(fields.channel)[0]!;
    await bot.remove();
    await bot.remove();
    const [after] = server.posts(fields.channel);
    expect([after!.text, after!.blocks, server.pings]).toEqual([text, blocks.slice(0, -1), []]);
    await bot.deleteQuestion();
    await bot.remove();
  });

  it.each([false, true])(
    'hears its press after a thread has grown under it, with replyInThread %s',
    async (replyInThread) => {
      const server = await startSlack();
      const channel = replyInThread ? 'D1' : 'C1';
      const bot = await ask(slack({ ...server.config, replyInThread }), () =>
        server.say('ask', { channel }),
      );
      server.say('Why?', { channel, thread_ts: server.posts(channel)[0]!.ts });
      server.press('Yes', channel);
      await bot.expectPress('UADA');
    },
  );

  it('keeps the link that stood in for a picture that Slack could not fetch', async () => {
    const server = await startSlack();
    const mediaUrls = ['https://unreachable.example/a.png'];
    const bot = await ask(slack(server.config), () => server.say('ask'), { mediaUrls });
    const { blocks } = server.posts()[0]!;
    await bot.remove();
    expect(server.posts()[0]!.blocks).toEqual(blocks.slice(0, -1));
  });
});

describe('turn.ask', () => {
  const platforms = {
    async Telegram() {
      const server = await startTelegram();
      return {
        adapter: telegram(server.config),
        say: () =>
          server.post('ask', { chat: FORUM, is_topic_message: true, message_thread_id: 12 }),
        press: () => server.pressLabel('Yes', { isOld: true }),
        shown: () => server.sent.map(({ text, reply_markup }) => [text, Boolean(reply_markup)]),
      };
    },
    async Discord() {
      const server = await startDiscord();
      return {
        adapter: discord(server.config),
        say: () => server.say('ask'),
        press: () => server.press('Yes'),
        shown: () =>
          server.posts().map(({ content, components }) => [content, components.length > 0]),
      };
    },
    async Slack() {
      const server = await startSlack();
      const isRow = ({ type }) => type === 'actions';
      return {
        adapter: slack(server.config),
        say: () => server.say('ask'),
        press: () => server.press('Yes'),
        shown: () => server.posts().map(({ text = '', blocks = [] }) => [text, blocks.some(isRow)]),
      };
    },
  };

  it.each(Object.entries(platforms))(
    'on %s is answered by a press, and its buttons go, though it has an upload',
    async (_name, start) => {
      const { adapter, say, press, shown } = await start();
      const content = { text: 'Sure?', mediaUrls: ['data:image/png;base64,aGk='] };
      await startChatBot(adapter, {
        onMessage: (_message, turn) =>
          turn.ask('sure', content, { choices: [{ label: 'Yes', value: 'yes' }] }),
        onEvent: (event, turn) => turn.reply(`${event.kind} ${event.value}`),
      });
      const afterUpload = () => shown().slice(1);
      say();
      await expect.poll(afterUpload).toEqual([['Sure?', true]]);
      press();
      await expect.poll(afterUpload).toEqual([
        ['Sure?', false],
        ['answer yes', false],
      ]);
    },
  );
});
