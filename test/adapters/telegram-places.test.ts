import type { MessageHandler } from 'hawser';
import { telegram } from 'hawser/adapters/telegram';
import { describe, expect, it } from 'vitest';
import { deferred } from '../endpoint/harness.ts';
import { DIRECT, FORUM, PERSON, startTelegram } from '../support/telegram-server.ts';
import { createUnstarted, startWatchedBot } from '../support/watched-bot.ts';

const OTHER = { id: 8, is_bot: false, first_name: 'Other' };
const buttons = [[{ label: 'Yes', value: 'yes' }]];

async function start(handler: MessageHandler) {
  const server = await startTelegram();
  const bot = await startWatchedBot(telegram(server.config), handler, {
    onControl: (_message, control) => control.forward(),
  });
  return { server, bot };
}

const count: MessageHandler = (message, turn) => {
  turn.state = (turn.state ?? 0) + 1;
  turn.reply(`${message.text} #${turn.state}`);
};

const ask: MessageHandler = async (_message, turn) => {
  await turn.send({ text: 'Sure?', channelData: { buttons } });
  turn.reply(`You chose ${(await turn.nextControl())?.text}`);
};

describe("a channel's direct messages", () => {
  const from = (user: typeof OTHER) => ({
    chat: DIRECT,
    from: user,
    direct_messages_topic: { topic_id: user.id, user },
  });

  it('give each person a thread, with its own state and replies', async () => {
    const { server, bot } = await start(count);
    server.post('a', from(PERSON));
    server.post('b', from(OTHER));
    await expect
      .poll(() => new Set(bot.heard.map(({ conversation }) => conversation.threadId)))
      .toEqual(new Set(['7', '8']));
    await expect
      .poll(
        () =>
          new Map(server.sent.map(({ text, params }) => [text, params.direct_messages_topic_id])),
      )
      .toEqual(
        new Map([
          ['a #1', 7],
          ['b #1', 8],
        ]),
      );
    expect(server.sent.filter(({ params }) => 'message_thread_id' in params)).toEqual([]);
  });

  it('bring a press to the turn that asked', async () => {
    const { server } = await start(ask);
    server.post('deploy', from(PERSON));
    await expect.poll(server.texts).toEqual(['Sure?']);
    server.press(server.sent[0], 'yes');
    await expect.poll(server.texts).toEqual(['Sure?', 'You chose yes']);
  });

  it("are known by the chat's id in a send that is no reply", async () => {
    const server = await startTelegram();
    const { message } = await createUnstarted(telegram(server.config));
    const place = { cfg: {}, to: '-2002147483700', threadId: '7', idempotencyKey: 'key' };
    await message.send.text({ ...place, text: 'News' });
    expect(server.sent[0].params).toEqual({
      chat_id: place.to,
      direct_messages_topic_id: 7,
      text: 'News',
    });
  });
});

it('shows no typing in direct messages, outside a chat, or to a group that cannot see the answer', async () => {
  const server = await startTelegram();
  const { message } = await createUnstarted(telegram(server.config));
  await message.actions!.typing!({ cfg: {}, to: '-2002147483700', threadId: '7' });
  await message.actions!.typing!({ cfg: {}, to: '-1009', threadId: 'ephemeral.7' });
  await message.actions!.typing!({ cfg: {}, to: 'poll.3' });
  expect(server.calls).toEqual([]);
});

describe('ephemeral messages', () => {
  const from = (user: typeof OTHER, ephemeral_message_id: number, more = {}) => ({
    chat: FORUM,
    from: user,
    message_id: 0,
    ephemeral_message_id,
    ...more,
  });
  const receivers = (server) => server.sent.map(({ receiver_user }) => receiver_user?.id);

  it('keep their own ids and state, and are each answered to their sender', async () => {
    const { server, bot } = await start(count);
    server.post('a', from(PERSON, 41));
    server.post('b', from(OTHER, 42));
    server.post('public', { chat: FORUM });
    await expect.poll(() => new Set(bot.heard.map(({ id }) => id)).size).toBe(3);
    await expect
      .poll(() => Object.fromEntries(server.sent.map((m) => [m.text, m.receiver_user?.id])))
      .toStrictEqual({ 'a #1': 7, 'b #1': 8, 'public #1': undefined });
  });

  it('are heard once, and again when Telegram reuses an id', async () => {
    const { server, bot } = await start(() => {});
    const message = server.post('first', from(PERSON, 41, { date: 100 }));
    server.update({ message });
    server.post('later', from(PERSON, 41, { date: 900 }));
    await expect.poll(bot.texts).toEqual(['first', 'later']);
  });

  it('are answered in private by a send, a stream, long text, an attachment and each fallback', async () => {
    const shown = deferred();
    const { server } = await start(async (_message, turn) => {
      await turn.send('sent', { quote: true });
      await turn.stream(
        (async function* () {
          yield 'dra';
          await shown.promise;
          yield 'ft';
        })(),
      );
      turn.reply('x'.repeat(5000));
      turn.reply({ text: '<b>open', channelData: { parseMode: 'HTML' } });
      turn.reply({ mediaUrls: [`data:image/png;base64,${btoa('x')}`] });
      turn.reply({ mediaUrls: ['https://files.example/refused'] });
    });
    server.post('hello', from(PERSON, 41, { is_topic_message: true, message_thread_id: 3 }));
    await expect.poll(server.texts).toEqual(['sent', 'dra']);
    shown.resolve();
    await expect.poll(() => server.texts().at(-1)).toBe('https://files.example/refused');
    expect(receivers(server)).toEqual(Array(7).fill(7));
    expect(server.sent[1]).toMatchObject({ text: 'draft', message_thread_id: 3 });
  });

  it('get no poll, which everyone would see', async () => {
    const { server, bot } = await start((_message, turn) =>
      turn.reply({ text: 'Which?', poll: {} }),
    );
    server.post('hello', from(PERSON, 41));
    await expect.poll(() => bot.reports('sender.failed').length + server.sent.length).toBe(1);
    expect(server.sent).toEqual([]);
    expect(bot.reports('sender.failed')[0].error.message).toContain('no ephemeral polls');
  });

  it('are answered late by an administrator, and otherwise not at all', async () => {
    const { server, bot } = await start((message, turn) => {
      server.expirePrompts();
      turn.reply(message.text);
    });
    server.post('too late', from(PERSON, 41));
    await expect.poll(() => bot.reports('sender.failed').length + server.sent.length).toBe(1);
    expect(server.sent).toEqual([]);
    expect(bot.reports('sender.failed')[0].error.message).toContain('15 seconds');
    server.settings.isAdministrator = true;
    server.post('late', from(PERSON, 42));
    await expect.poll(server.texts).toEqual(['late']);
    expect(receivers(server)).toEqual([7]);
  });

  it('can be answered again after a press', async () => {
    const { server } = await start(ask);
    server.post('deploy', from(PERSON, 41));
    await expect.poll(server.texts).toEqual(['Sure?']);
    server.expirePrompts();
    server.press(server.sent[0], 'yes');
    await expect.poll(server.texts).toEqual(['Sure?', 'You chose yes']);
    expect(receivers(server)).toEqual([7, 7]);
  });

  it('keep their receiver in another process, and can be deleted there', async () => {
    const { server, bot } = await start(() => {});
    server.settings.isAdministrator = true;
    server.post('hello', from(PERSON, 41));
    await expect.poll(bot.texts).toEqual(['hello']);
    const { message } = await createUnstarted(telegram(server.config));
    const { id: to, threadId } = bot.heard[0].conversation;
    const place = { cfg: {}, to, threadId, idempotencyKey: 'key' };
    const { receipt } = await message.send.text({ ...place, text: 'secret' });
    expect(receivers(server)).toEqual([7]);
    await message.delete!({ ...place, messageId: receipt!.primaryPlatformMessageId! });
    expect(server.sent).toEqual([]);
  });
});
