import type { OutboundPayload } from 'hawser';
import { telegram } from 'hawser/adapters/telegram';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { freePort } from '../support/free-port.ts';
import { faults, FORUM, GROUP, startTelegram } from '../support/telegram-server.ts';
import { createUnstarted, startWatchedBot } from '../support/watched-bot.ts';

/** A bot that answers the first message with `replies`. */
async function replying(replies: (string | OutboundPayload)[], options = {}) {
  const server = await startTelegram();
  const bot = await startWatchedBot(
    telegram(server.config),
    (_message, turn) => replies.forEach((reply) => turn.reply(reply, { quote: true })),
    options,
  );
  const settled = () =>
    (['sender.sent', 'sender.failed', 'sender.parked'] as const).flatMap(bot.reports).length;
  async function ask(more = {}) {
    server.post('hello', more);
    await expect.poll(settled).toBe(replies.length);
    expect(bot.output()).not.toContain('made-up');
    return server.sent.map(({ params }) => params);
  }
  return { server, bot, ask };
}

async function direct() {
  const server = await startTelegram();
  const { message } = await createUnstarted(telegram(server.config));
  const place = { cfg: {}, to: '7', idempotencyKey: 'key' };
  const send = async (text: string, more = {}) =>
    (await message.send.text({ ...place, text, ...more })).receipt!.primaryPlatformMessageId!;
  return { server, message, place, send };
}

describe('text', () => {
  it('goes to the topic, quotes once, and is split at 4,096 units with nothing lost', async () => {
    const text = '😀'.repeat(3000);
    const { ask } = await replying([text]);
    const sent = await ask({ chat: FORUM, is_topic_message: true, message_thread_id: 3 });
    expect(sent.map((part) => part.text).join('')).toBe(text);
    expect(sent).toMatchObject(Array(2).fill({ chat_id: '-1009', message_thread_id: 3 }));
    expect(sent.map((part) => part.reply_parameters?.message_id)).toEqual([1, undefined]);
  });

  it('mentions nobody unless asked to, and leaves addresses and the text alone', async () => {
    const text = '😀 @alice, a@b.example https://example.org/@page x/@bobby';
    const { ask } = await replying([text, { text, channelData: { mentions: true } }]);
    const [inert, live] = await ask();
    expect([inert.text, inert.parse_mode, live.entities]).toEqual([text, undefined, undefined]);
    const covered = inert.entities.map(
      (e) => `${e.type} ${text.slice(e.offset, e.offset + e.length)}`,
    );
    expect(covered).toEqual(['code @alice', 'code @bobby']);
  });

  it('covers any number of mentions with the hundred entities that Telegram reads', async () => {
    const text = Array(150).fill('@alice').join(' ');
    const [{ entities }] = await (await replying([text])).ask();
    expect([entities.length, entities[99].offset + entities[99].length]).toEqual([
      100,
      text.length,
    ]);
  });

  it('breaks mentions in markup, and sends markup that is refused as plain text', async () => {
    const channelData = { parseMode: 'HTML' };
    const { ask } = await replying([
      { text: '<b>@alice</b> &#64;bobby <a href="tg://user?id=1">x</a>', channelData },
      { text: '<b>open', channelData },
    ]);
    const [marked, plain] = await ask();
    expect(marked).toMatchObject({
      parse_mode: 'HTML',
      text: '<b>@\u2060alice</b> &#64;\u2060bobby <a href="tg\u2060://user?id=1">x</a>',
    });
    expect([plain.text, plain.parse_mode]).toEqual(['<b>open', undefined]);
  });
});

describe('payloads', () => {
  const buttons = [[{ label: 'Yes', value: 'yes' }]];
  const reply_markup = { inline_keyboard: [[{ text: 'Yes', callback_data: 'yes' }]] };

  it('sends attachments by address or by upload, each by the method for its kind', async () => {
    const { server, ask } = await replying([
      {
        text: '@alice look',
        mediaUrls: ['https://files.example/a.PNG?v=1', 'https://files.example/b.zip'],
      },
      {
        mediaUrls: [`data:text/csv;name=a%20b.csv;base64,${btoa('1,2')}`],
        channelData: { buttons },
      },
    ]);
    const [photo, , upload] = await ask();
    expect(server.sent.map(({ method }) => method)).toEqual([
      'sendPhoto',
      'sendDocument',
      'sendDocument',
    ]);
    expect(photo).toMatchObject({
      photo: 'https://files.example/a.PNG?v=1',
      caption: '@alice look',
      caption_entities: [{ type: 'code' }],
    });
    expect([upload.document.name, await upload.document.text()]).toEqual(['a b.csv', '1,2']);
    expect(upload.reply_markup).toEqual(reply_markup);
  });

  it('puts buttons under the end of a long text', async () => {
    const sent = await (
      await replying([{ text: 'x'.repeat(5000), channelData: { buttons } }])
    ).ask();
    expect(sent.map((part) => [part.text.length, part.reply_markup])).toEqual([
      [4096, undefined],
      [904, reply_markup],
    ]);
  });

  it.each([undefined, { buttons }])(
    'sends text too long for a caption first, with %j',
    async (channelData) => {
      const mediaUrls = ['https://files.example/a.png'];
      const replies = [1024, 1025].map((n) => ({ text: 'x'.repeat(n), mediaUrls, channelData }));
      const sent = await (await replying(replies)).ask();
      expect(sent.map(({ text, caption }) => [text?.length, caption?.length])).toEqual([
        [undefined, 1024],
        [1025, undefined],
        [undefined, 0],
      ]);
    },
  );

  it.each([
    [{ text: 'Vote', poll: { question: 'Which?' } }, 'its question'],
    [{ mediaUrls: ['report.pdf'] }, 'data:<type>'],
    [
      { text: 'x', channelData: { buttons: [[{ label: 'a', value: 'é'.repeat(33) }]] } },
      '64 bytes',
    ],
    [
      { text: 'x', channelData: { buttons: [{ label: 'a', value: 'b' }] } },
      'channelData.buttons[0]',
    ],
    [{ text: 'x', channelData: { parseMode: 'html' } }, '"HTML"'],
    [{ text: 'x', channelData: { parse_mode: 'HTML' } }, 'Did you mean "parseMode"'],
  ])('refuses %j for good, with the remedy', async (payload, advice) => {
    const { bot, ask } = await replying([payload]);
    expect(await ask()).toEqual([]);
    expect(bot.reports('sender.failed')[0].error.message).toContain(advice);
  });
});

describe('a reply without text', () => {
  it('is skipped if its rows of buttons are empty, and otherwise told to bring some', async () => {
    const server = await startTelegram();
    const { sender } = await startChatBot(telegram(server.config));
    const send = (buttons: unknown) =>
      sender.send!.payload!({
        cfg: {},
        to: '7',
        text: ' ',
        idempotencyKey: 'key',
        payload: { channelData: { buttons } },
      });
    expect(await send([[]])).toEqual({ outcome: 'not_sent' });
    await expect(send([[{ label: 'Yes', value: 'y' }]])).rejects.toThrow('Give the reply a text');
    expect(server.paramsOf('sendMessage')).toEqual([]);
  });
});

describe('failures', () => {
  it('waits out a 429 without spending an attempt', async () => {
    const { server, ask } = await replying(['one', 'two'], { sending: { maxAttempts: 1 } });
    server.fail('sendMessage', faults.rateLimit(1));
    await ask();
    const [refused, retried] = server.calls.filter(({ method }) => method === 'sendMessage');
    expect(retried.at - refused.at).toBeGreaterThanOrEqual(1000);
    expect(server.texts()).toEqual(['one', 'two']);
  });

  it.each([
    ['a lost answer', faults.loseAnswer, ['one', 'two'], 'no answer'],
    ["a proxy's 502 page", faults.proxyPage(502), ['two'], 'any proxy'],
    ["a proxy's 200 page", faults.proxyPage(200), ['two'], 'any proxy'],
    ['an internal error', faults.refuse(500, 'Internal Server Error'), ['two'], '500'],
  ])('parks a send after %s, never repeats it, and goes on', async (_, fault, arrived, said) => {
    const { server, bot, ask } = await replying(['one', 'two']);
    server.fail('sendMessage', fault);
    await ask();
    expect(server.texts()).toEqual(arrived);
    expect(bot.reports('sender.parked')).toMatchObject([
      { error: { message: expect.stringContaining(said) } },
    ]);
  });

  it('repeats an unknown send when the application prefers that', async () => {
    const { server, ask } = await replying(['one'], { onUnknown: 'resend' });
    server.fail('sendMessage', faults.loseAnswer);
    await ask();
    expect(server.texts()).toEqual(['one', 'one']);
  });

  it('tries again after a proxy turned the request away', async () => {
    const { server, ask } = await replying(['one']);
    server.fail('sendMessage', faults.proxyPage(403));
    expect(await ask()).toHaveLength(1);
  });

  it('fails at once when the user has blocked the bot', async () => {
    const { server, bot, ask } = await replying(['one']);
    server.fail('sendMessage', faults.refuse(403, 'Forbidden: bot was blocked by the user'));
    expect(await ask()).toEqual([]);
    expect(bot.reports('sender.failed')[0].error.message).toMatch(/blocked.*unblock the bot/);
  });

  it('knows that nothing left when it cannot connect', async () => {
    const { config } = await startTelegram();
    const baseUrl = `http://127.0.0.1:${await freePort()}`;
    const { message } = await createUnstarted(telegram({ ...config, baseUrl }));
    await expect(message.send.text({ to: '7', text: 'x' } as never)).rejects.toMatchObject({
      code: 'message_not_dispatched',
    });
  });

  it('follows a group to its new id, where it quotes nothing and can still edit', async () => {
    const { server, bot, ask } = await replying(['one', 'two'], { sending: { maxAttempts: 1 } });
    server.migrate(GROUP.id, -1055);
    const sent = await ask({ chat: GROUP });
    expect(sent).toEqual(['one', 'two'].map((text) => ({ chat_id: '-1055', text })));
    const messageId = bot.reports('sender.sent')[0].receipt.primaryPlatformMessageId;
    const { message } = await createUnstarted(telegram(server.config));
    await message.edit!({ cfg: {}, to: String(GROUP.id), messageId, text: 'changed' });
    expect(server.texts()).toEqual(['changed', 'two']);
  });
});

describe('actions', () => {
  it('edits without mentioning, and takes no change as success', async () => {
    const { server, message, place, send } = await direct();
    const edit = { ...place, messageId: await send('draft'), text: 'for @alice' };
    await message.edit!(edit);
    await message.edit!(edit);
    expect(server.texts()).toEqual(['for @alice']);
    expect(server.paramsOf('editMessageText')[0].entities).toMatchObject([
      { offset: 4, length: 6 },
    ]);
    await expect(message.edit!({ ...edit, messageId: '404' })).rejects.toThrow('not found');
  });

  it("edits an attachment's caption", async () => {
    const { server, message, place } = await direct();
    await message.send.media!({ ...place, text: 'old', mediaUrl: 'https://files.example/a.mp4' });
    await message.edit!({ ...place, messageId: '1', text: 'new' });
    expect(server.sent).toMatchObject([{ method: 'sendVideo', caption: 'new' }]);
  });

  it('deletes, and takes a message that is gone as success', async () => {
    const { server, message, place, send } = await direct();
    const target = { ...place, messageId: await send('oops') };
    await message.delete!(target);
    await message.delete!(target);
    expect(server.sent).toEqual([]);
  });

  it('reacts to the message under a press, and shows typing in a topic', async () => {
    const { server, message, place } = await direct();
    const actions = message.actions!;
    await actions.react!({ ...place, messageId: '5:99', emoji: '❤️' });
    await actions.typing!({ ...place, threadId: '3' });
    expect(server.calls.map(({ params }) => params)).toEqual([
      { chat_id: '7', message_id: 5, reaction: [{ type: 'emoji', emoji: '❤' }] },
      { chat_id: '7', message_thread_id: 3, action: 'typing' },
    ]);
    await actions.react!({ ...place, messageId: '5', emoji: '👍🏽' });
    expect(server.paramsOf('setMessageReaction').at(-1).reaction[0].emoji).toBe('👍');
    await expect(actions.react!({ ...place, messageId: '5', emoji: '🛶' })).rejects.toThrow(
      'chat allows',
    );
  });
});
